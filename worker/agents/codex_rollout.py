"""Codex's own record of a thread. Its events leave out a command that its sandbox refused."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_FAILED = re.compile(r"Process exited with code [1-9]")


def failed_commands(thread: str, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Those of the latest turn, each with its output."""
    home = Path(variables.get("CODEX_HOME") or Path(variables.get("HOME", ""), ".codex"))
    for file in home.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"):
        with file.open("rb") as lines:
            yield from _failures(lines)


def _failures(lines: Iterator[bytes]) -> list[tuple[str, str]]:
    commands: dict[str, str] = {}
    failures: list[tuple[str, str]] = []
    for line in lines:
        with suppress(ValueError, KeyError):  # its last line may be half written
            match json.loads(line)["payload"]:
                case {"type": "task_started"}:
                    failures.clear()
                case {"name": "exec_command", "call_id": id, "arguments": arguments}:
                    commands[id] = json.loads(arguments)["cmd"]
                case {"call_id": id, "output": str(output)} if _FAILED.search(output):
                    failures.append((commands[id], output))
    return failures
