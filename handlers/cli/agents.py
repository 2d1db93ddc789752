"""Commands for the machines that agents work on."""

import platform
import sys
from collections.abc import Callable
from typing import Any

import click

from onelane.handlers.cli import agent_options, output
from onelane.handlers.cli.durations import RUN_TIMEOUT, Duration
from onelane.handlers.cli.hooks import hooks
from onelane.worker.client import endpoint

_ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}


def _list_option(name: str, help: str, metavar: str = "A,B") -> Callable[[Any], Any]:
    return click.option(
        name, multiple=True, metavar=metavar, help=help, callback=lambda _, __, it: ",".join(it)
    )


@click.command(context_settings={"allow_interspersed_args": False}, params=agent_options.options())
@click.argument("command", nargs=-1)
@click.option("--name", "--lane", help="This agent's name. [default: ONELANE_LANE, or the host's]")
@_list_option("--can", "Its capabilities.")
@click.option("--slots", type=click.IntRange(1, 500), default=1, help="Tasks to run at once.")
@_list_option("--stages", "The stages that it does. [default: all]", "author,review")
@click.option(
    "--worktree/--no-worktree",
    default=None,
    help="Run tasks in git worktrees of this checkout. "
    "[default: all with --agent or --acp, and otherwise those that hand work over]",
)
@click.option("--setup", metavar="LINE", help="A shell line that runs before the command.")
@click.option("--verify", metavar="LINE", help="A shell line that must pass too, for success.")
@click.option(
    "--precheck",
    metavar="LINE",
    help="A shell line that tests a commit which is next to land. Its result decides nothing, "
    "but is shown to whoever approves the landing.",
)
@click.option(
    "--timeout",
    type=Duration(),
    default=RUN_TIMEOUT,
    show_default=True,
    help="Stop a run, and fail it, after this long.",
)
@click.option("--once", is_flag=True, help="Exit after one task: 0 if it was completed.")
@_list_option("--hardware", "Its devices, such as gpu.")
@_list_option("--resources", "Its amounts, such as cpus=4,memory_gb=16.", "KEY=N,..")
@_list_option("--projects", "Projects that it prefers. It may still be given others.")
@_list_option("--only-projects", "The only projects that it works on. [default: all]")
@_list_option("--repositories", "Repositories that it has checked out, as owner/name.")
@click.option("--strength", metavar="N", default="0", help="Its model's strength.")
@click.option("--platform", default=sys.platform, help="[default: this one, linux or darwin]")
@click.option("--arch", help="[default: this machine's, such as arm64 or amd64]")
@click.option("--json", "as_json", is_flag=True, help="Print a failure to start as JSON.")
def work(
    command: tuple[str, ...],
    agent: str | None,
    acp: str | None,
    idle_timeout: float,
    name: str | None,
    can: str,
    slots: int,
    worktree: bool | None,
    setup: str | None,
    verify: str | None,
    precheck: str | None,
    timeout: float,
    once: bool,
    as_json: bool,
    **offer: object,
) -> None:
    """Run a coding agent, or COMMAND, once for each task that the hub leases to this worker.

    For example: onelane work --agent claude -- --model opus

    COMMAND has the task on its standard input, in ONELANE_TASK_* and in the JSON file
    ONELANE_TASK_FILE. It may state its outcome in ONELANE_RESULT_FILE. Otherwise exit 0 completes
    the task, 75 hands it back unspent, a reviewer's 1 asks for changes, and anything else fails
    the attempt.
    """
    from onelane.worker.runner import worker
    from onelane.worker.runner.attempt import RunRules
    from onelane.worker.runner.home import CannotWork

    choice = agent_options.chosen(agent, acp, idle_timeout, command)
    machine = platform.machine().lower()
    offer |= {"capabilities": can, "arch": offer["arch"] or _ARCHITECTURES.get(machine, machine)}
    name = name or endpoint.setting("ONELANE_LANE") or platform.node().partition(".")[0]
    rules = RunRules(setup, verify, precheck, timeout)
    options = worker.WorkOptions(name, choice, 1 if once else slots, offer, rules, worktree, once)
    try:
        sys.exit(worker.work(endpoint.find(), options))
    except CannotWork as error:
        raise output.Failure("cannot_work", str(error)) from None


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1)
def guard(arguments: tuple[str, ...]) -> None:
    """Refuse what a red main forbids this lane."""
    from onelane.worker.guard.main import main

    sys.exit(main(list(arguments)))


@click.command()
@click.option("--ignore-own", is_flag=True, help="Pass over claims that this token's app posted.")
@output.json_option
def scan(ignore_own: bool, as_json: bool) -> None:
    """Read the board with no hub. Exit 0 is free, 3 held, 6 could not check.

    It needs SLACK_BOT_TOKEN and SLACK_BRIDGE_CHANNEL, and writes nothing.
    """
    import asyncio

    import msgspec

    from onelane.handlers.slack.blockers.scan import scan

    found = asyncio.run(scan(ignore_own=ignore_own))
    output.finish(msgspec.to_builtins(found) | {"exit_code": int(found.outcome)}, as_json)


COMMANDS = (work, guard, hooks, scan)
