"""Short-lived processes, from their start to their exit."""

import asyncio
import json
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import at_most, versus
from benchmarks.hubs import hub_process
from benchmarks.trials import Measures, interleaved
from onelane.sandbox.hubs import HubProcess

_REPEATS = 5
_ONELANE = str(Path(sys.executable).with_name("onelane"))
_UNRELATED = {
    "hook_event_name": "PreToolUse",
    "session_id": "1",
    "tool_name": "Bash",
    "tool_input": {"command": "git status --short && npm test -- --watch=false | tail -20"},
}
_BARE = "python -c pass"
_GUARD = "onelane guard claude"
_CALLS = (
    "onelane task add Nothing",
    "onelane task list",
    "onelane redmain status",
    "onelane task import tasks.csv",
    "onelane open --print",
    "onelane token list",
    "onelane token create ci",
    "onelane token revoke ci",
    "onelane backup backups/",
    "onelane doctor",
)


def commands(rounds: int) -> Iterator[str]:
    [seconds] = interleaved(rounds, run_each)
    for line in (_GUARD, *_CALLS):
        goal = at_most(5 if line == _GUARD else 20)
        yield versus(f"`{line}`", "ms", seconds[line], f"`{_BARE}`", seconds[_BARE], goal)


async def run_each() -> Measures:
    seconds = defaultdict(list)
    async with hub_process() as hub:
        (hub.folder / "tasks.csv").write_text("id,title\nt1,Nothing\n")
        # `doctor` would run any coding agent that it found.
        (programs := hub.folder / "bin").mkdir()
        (programs / "git").symlink_to(str(shutil.which("git")))
        hub.environment["PATH"] = str(programs)
        for line in (_BARE, _GUARD, *_CALLS) * _REPEATS:
            seconds[line].append(await _time(line, hub))
    return {line: statistics.median(taken) for line, taken in seconds.items()}


async def _time(line: str, hub: HubProcess) -> float:
    program, *arguments = line.split()
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable if program == "python" else _ONELANE, *arguments),
        env=hub.environment,
        cwd=hub.folder,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    await process.communicate(json.dumps(_UNRELATED).encode() if line == _GUARD else b"")
    assert process.returncode == 0, line
    return time.perf_counter() - started
