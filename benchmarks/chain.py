"""One change from `task add` to main, through `onelane up`, with commands that take no time."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.figures import alone, at_most
from benchmarks.trials import Measures, interleaved
from tests.support.machine import Machine

_CHAINS = 4
# An author that changed nothing would have nothing to land.
_COMMAND = ("sh", "-c", '[ "$ONELANE_TASK_STAGE" = review ] || : > "$ONELANE_TASK_TITLE"')


def chain(rounds: int) -> Iterator[str]:
    [ours] = interleaved(rounds, add_to_main)
    for which, seconds in ours.items():
        yield alone(f"From `add` to main, {which}", "s", seconds, at_most(2))


async def add_to_main() -> Measures:
    titles = [f"change-{n}" for n in range(_CHAINS)]
    with TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        machine.environment["ONELANE_LISTEN"] = "127.0.0.1:0"
        with patch.dict(os.environ, machine.environment, clear=True):
            options = "--unattended", "--verify", "true"
            up = await machine.start("up", *options, "--", *_COMMAND, cwd=machine.clone())
            try:
                await up.says("Onelane is up")
                first, *later = [await _land(machine, title) for title in titles]
            finally:
                await machine.stop()
        on_main = machine.git(machine.folder / "origin.git", "ls-tree", "--name-only", "main")
    assert on_main.split() == titles
    return {"the first after `up`": first, "later ones": statistics.median(later)}


async def _land(machine: Machine, title: str) -> float:
    started = time.perf_counter()
    ended = await machine.call("task wait", id=await machine.add(title), wait=25)
    assert ended["verdict"] == "done", ended
    return time.perf_counter() - started
