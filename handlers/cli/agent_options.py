"""Saying what does the work, in the same way wherever a command is run."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from onelane.handlers.cli.durations import Duration
from onelane.worker.agents.registry import ACP, ADAPTERS

if TYPE_CHECKING:
    from onelane.worker.runner.command import CommandChoice


def options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--agent"],
            type=click.Choice(list(ADAPTERS), case_sensitive=False),
            help="The coding agent that does the work. Words after -- are added to its arguments.",
        ),
        click.Option(
            ["--acp"],
            metavar="LINE",
            help="The same, for any program that speaks the Agent Client Protocol.",
        ),
        click.Option(
            ["--idle-timeout"],
            type=Duration(),
            default="15m",
            show_default=True,
            help="Stop an --agent or --acp run, and fail it, once it is silent for this long.",
        ),
    ]


def chosen(
    agent: str | None, acp: str | None, idle_timeout: float, words: Sequence[str]
) -> "CommandChoice":
    from onelane.worker.runner.command import CommandChoice

    if agent and acp is not None:
        raise click.UsageError("Give --agent or --acp, not both.")
    if agent and words and not words[0].startswith("-"):
        raise click.UsageError(
            f"With --agent, the words after -- are options for {agent}, as in `--agent {agent} -- "
            f"--model NAME`, but these begin with {words[0]!r}."
        )
    if agent:
        return CommandChoice([agent, *words], agent, idle_timeout)
    if acp is not None:
        return CommandChoice([*_split(acp), *words], ACP, idle_timeout)
    if not words:
        raise click.UsageError(
            f"Say what does the work: --agent {'|'.join(ADAPTERS)}, or a command after --, as in "
            "`-- ./agent.sh`."
        )
    return CommandChoice(words, None, idle_timeout)


def as_arguments(choice: "CommandChoice") -> list[str]:
    """What `chosen` would read back. They go last."""
    program, *rest = choice.words
    if choice.adapter is None:
        return ["--", *choice.words]
    named = f"--acp={shlex.quote(program)}" if choice.adapter == ACP else f"--agent={program}"
    return [named, f"--idle-timeout={choice.idle_timeout}", "--", *rest]


def _split(line: str) -> list[str]:
    try:
        if words := shlex.split(line):
            return words
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--acp") from None
    raise click.BadParameter("Give the command that starts the agent.", param_hint="--acp")
