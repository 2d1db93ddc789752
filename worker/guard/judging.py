"""The guard's answer to git, or about a command."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from onelane.worker.guard import intents, options
from onelane.worker.guard.acts import Act, Intent
from onelane.worker.guard.options import GuardOptions
from onelane.worker.guard.script import ShellState


def answer(given: GuardOptions, payload: bytes) -> tuple[int, str]:
    """The exit code, and what to print."""
    match given.mode:
        case "help":
            return 0, options.USAGE
        case "command":
            line = shlex.join(given.command) if given.command[1:] else given.command[0]
            return _judge(given, intents.of_line(line, ShellState(Path())))
        case _:
            return _judge(given, _pushes(payload.decode(errors="replace"), given.command))


def _pushes(refs: str, remote: list[str]) -> list[Intent]:
    """git gives `LOCAL-REF LOCAL-SHA REMOTE-REF REMOTE-SHA` for each, and the remote's URL."""
    remote_refs = (ref for line in refs.splitlines() for ref in line.split()[-2:-1])
    prefix = "refs/heads/"
    branches = [ref.removeprefix(prefix) for ref in remote_refs if ref.startswith(prefix)]
    push = Intent(Act.PUSH, ShellState(Path()), branches, remote=next(reversed(remote), None))
    return [push] if branches else []


def _judge(given: GuardOptions, found: Iterable[Intent]) -> tuple[int, str]:
    code, message = 0, ""
    if found := list(found):
        from onelane.worker.guard.lane import GuardedLane

        code, message = GuardedLane(given).refusal(found) or (0, "")
    if given.as_json:
        verdict = {"allowed": code == 0, "message": message, "exit_code": code}
        return code, f"{json.dumps(verdict)}\n"
    if message:
        print(message, file=sys.stderr)
    return code, ""
