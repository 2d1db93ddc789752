"""The `up` command."""

import sys

import click

from onelane.handlers.cli import agent_options
from onelane.handlers.cli.durations import RUN_TIMEOUT, Duration
from onelane.handlers.cli.landing import mode_option, verify_line


@click.command(context_settings={"allow_interspersed_args": False}, params=agent_options.options())
@click.argument("command", nargs=-1)
@click.option(
    "--verify",
    metavar="LINE",
    callback=verify_line,
    help="A shell line that a commit must pass to land. [default: one is proposed]",
)
@click.option(
    "--setup",
    metavar="LINE",
    help="A shell line, such as 'npm ci', that readies a worktree for COMMAND and verify.",
)
@click.option(
    "--slots",
    type=click.IntRange(1, 64),
    default=2,
    show_default=True,
    help="How many changes are written, reviewed and verified at once.",
)
@click.option("--unattended", is_flag=True, help="Land without asking a person first.")
@click.option(
    "--timeout",
    type=Duration(),
    default=RUN_TIMEOUT,
    show_default=True,
    help="Stop a run or a verification, and fail it, after this long.",
)
@mode_option
def up(
    command: tuple[str, ...],
    agent: str | None,
    acp: str | None,
    idle_timeout: float,
    verify: str | None,
    setup: str | None,
    slots: int,
    unattended: bool,
    timeout: float,
    mode: str,
) -> None:
    """Take this repository's tasks through author, review and landing, until Ctrl-C.

    It starts a hub if none is running, the guard, an author, a reviewer and a lander. The --agent
    writes each change in a worktree, and reviews it in a separate conversation. A COMMAND does the
    same, told which by ONELANE_TASK_STAGE. Your own checkout is left as it is.

    For example: onelane up --agent claude

    Then, in another terminal here: onelane task add "Fix the login test"
    """
    from onelane.handlers.cli.up.pipeline import UpOptions, run

    choice = agent_options.chosen(agent, acp, idle_timeout, command)
    sys.exit(run(UpOptions(choice, verify, setup, slots, unattended, timeout, mode)))
