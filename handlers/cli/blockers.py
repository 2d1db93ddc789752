"""The verbs that wait: for an election's outcome, or for a hold or a task to end."""

import math
import sys
import time
from collections.abc import Mapping
from typing import Any

import click

from onelane.handlers.cli import agent_options, output
from onelane.handlers.cli.durations import RUN_TIMEOUT, Duration
from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.base.declare import Awaited, Verb
from onelane.handlers.commands.remote import WAIT
from onelane.worker.client.endpoint import HubUnreachable

_POLL_SECONDS = 30  # under any reverse proxy's idle timeout
_OUTAGE_SECONDS = 60


class ElectionCommand(VerbCommand):
    """Waits by default: `pending` is of no use to a shell's `&&`, or to an agent."""

    def __init__(self, verb: Verb, *extra: click.Parameter) -> None:
        wait = click.Option(
            ["--wait/--no-wait"], default=True, help="Wait for the election's outcome. [default]"
        )
        super().__init__(verb, wait, *extra, without=(WAIT.name,))

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        with output.waiting("Checking with the other seats"):
            return super().answer(arguments | {WAIT.name: options["wait"]}, options)


class ReportCommand(ElectionCommand):
    def __init__(self, verb: Verb) -> None:
        run = click.Option(
            ["--run"],
            is_flag=True,
            help="If the red is yours, run the --agent, or the COMMAND after `--`, renewing the "
            "claim meanwhile.",
        )
        timeout = click.Option(
            ["--timeout"],
            type=Duration(),
            default=RUN_TIMEOUT,
            show_default=True,
            help="With --run, stop the command and release the red after this long.",
        )
        super().__init__(verb, run, *agent_options.options(), timeout)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        is_run = any(it.partition("=")[0] in ("--run", "--agent", "--acp") for it in args[:end])
        rest = super().parse_args(ctx, args[:end] if is_run else args)
        ctx.params |= {"run": is_run, "command": args[end + 1 :]}
        return rest

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        if not options["run"]:
            return super().answer(arguments, options)
        agent, acp, words = options["agent"], options["acp"], options["command"]
        if not (agent or acp or words) or "note" in arguments:
            raise click.UsageError(
                "Use `onelane redmain report [SHA] --run -- COMMAND`, or `--run --agent NAME`."
            )
        command = agent_options.chosen(agent, acp, options["idle_timeout"], words)
        if not arguments.get("lane"):
            raise click.UsageError("Say which lane this is: give --lane NAME, or set ONELANE_LANE.")
        from onelane.worker.client.hub import HubClient
        from onelane.worker.runner.claim import run_as_owner

        lane, sha, repo = arguments["lane"], arguments.get("sha"), arguments.get("repo")
        sys.exit(run_as_owner(HubClient.find(), lane, sha, repo, command, options["timeout"]))


class WaitCommand(VerbCommand):
    def __init__(self, verb: Verb) -> None:
        timeout = click.Option(
            ["--timeout"],
            type=click.FloatRange(min=0),
            metavar="SECONDS",
            help="Give up, with exit code 3, after this long. [default: never]",
        )
        super().__init__(verb, timeout, without=(WAIT.name,))

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        with output.waiting("Holding" if self.verb.awaits is Awaited.END_OF_HOLD else "Waiting"):
            return _until_over(self.verb, arguments, options["timeout"])


def _until_over(
    verb: Verb, arguments: Mapping[str, object], timeout: float | None
) -> Mapping[str, Any]:
    """A wait may last hours, so once the hub has answered it is allowed a restart."""
    from onelane.worker.client.hub import HubClient

    assert verb.awaits is not None
    client = HubClient.find()
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    answer = client.send(verb.name, arguments)
    give_up_at = math.inf
    while not verb.awaits.is_over(answer) and (left := deadline - time.monotonic()) > 0:
        try:
            answer = client.send(verb.name, {**arguments, "wait": min(left, _POLL_SECONDS)})
            give_up_at = math.inf
        except HubUnreachable:
            give_up_at = min(give_up_at, deadline, time.monotonic() + _OUTAGE_SECONDS)
            time.sleep(1)
            if give_up_at <= time.monotonic():
                raise
            deadline = max(deadline, time.monotonic() + 1)  # so that it never ends on old news
    return answer
