"""The verbs that change, or hand over, a whole backlog. Each answer's count is checked."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from benchmarks.doors import Doors
from benchmarks.hubs import watched
from benchmarks.tour import Call
from benchmarks.trials import Measures, timed
from benchmarks.workload import tangled_backlog
from handlers.commands.work.adding import MOST_IN_A_BATCH

TASKS = 100_000

_PROBE_SECONDS = 0.05


async def measure(doors: Doors) -> dict[str, Measures]:
    async def watch(label: str, work: Awaitable[Any]) -> Any:
        job, wait = asyncio.create_task(watched(work)), 0.0
        while not job.done():
            await asyncio.wait([job], timeout=_PROBE_SECONDS)
            wait = max(wait, (await timed(doors.hub.do("redmain status")))[1])
        answer, measures = job.result()
        found[label] = measures | {"wait": wait}
        return answer

    async def change(label: str, counted: str, **arguments: object) -> None:
        answer = await watch(label, doors.hub.do(f"task {label.split()[0]}", **arguments))
        assert getattr(answer, counted) == TASKS, answer

    found: dict[str, Measures] = {}
    records = tangled_backlog(TASKS)
    await change("import", "added", records=records)
    await change("import (unchanged)", "unchanged", records=records)
    records = [it | {"title": "Changed", "after": it["after"][1:]} for it in records]
    await change("import --update", "updated", records=records, update=True)
    for verb in ("hold", "resume", "cancel"):
        await change(f"{verb} --all", "count", all=True)
    await change("retry --state cancelled", "count", state="cancelled")
    await watch("export (CLI)", doors.cli(Call("task export", {})))
    tasks = [{"title": "More", "after": "t0"}] * MOST_IN_A_BATCH
    added = await watch(f"batch ({len(tasks):,})", doors.hub.do("task batch", tasks=tasks))
    assert len(added.tasks) == len(tasks)
    return found
