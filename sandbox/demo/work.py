"""The allocator leases a few dependent tasks to real workers, and explains one that waits."""

import asyncio
from collections.abc import Callable
from typing import Any

from onelane.sandbox.demo.narrator import Narrator, WrongOutcome
from onelane.sandbox.stage import Stage

_MOST_LOOKS = 60


async def play_work(stage: Stage, narrator: Narrator) -> None:
    async def add(words: str) -> str:
        return (await narrator.command(f"/allocate add {words}")).split("`")[1]

    narrator.scene("A worker that can write Python joins, and three tasks are added in a chain")
    await stage.add_worker("smith", "coder-1", "python", seconds_per_task=0.3)
    await _until(stage, "agent list", lambda listed: listed["agents"])
    design = await add("Design gift cards --needs design")
    build = await add(f"Build gift cards --after {design[:6]} --needs python")
    train = await add(f"Train the fraud model --after {build[:6]} --needs gpu")
    await narrator.command("/allocate join --can design")
    why = await narrator.command(f"/allocate why {train[:6]}")
    narrator.check("`why` walks to the task at the root, which is leased", design in why)

    narrator.scene("The driver finishes the first, and the worker takes the second")
    await narrator.command(f"/allocate done {design[:6]}")
    await _until(stage, f"task show {build}", lambda shown: shown["state"] == "done")
    shown = await narrator.command(f"/allocate show {build[:6]}")
    narrator.check("coder-1 completed it", "coder-1" in shown and "completed" in shown)
    why = await narrator.command(f"/allocate why {train[:6]}")
    narrator.check("the third waits for an agent with a gpu", "Nobody can run it" in why)


async def _until(stage: Stage, command: str, holds: Callable[[dict[str, Any]], object]) -> None:
    for _ in range(_MOST_LOOKS):
        if holds(await stage.ask("smith", *command.split())):
            return
        await asyncio.sleep(0.25)
    raise WrongOutcome(f"a change in `onelane {command}`")
