"""The verbs that change, or hand over, a whole backlog. Each answer's count is checked."""

from collections.abc import Awaitable
from typing import Any

from benchmarks.doors import Doors
from benchmarks.hubs import watched_beside
from benchmarks.tour import Call
from benchmarks.trials import Measures
from benchmarks.workload import tangled_backlog
from onelane.handlers.commands.tasks.adding import MOST_IN_A_BATCH

TASKS = 100_000


async def measure(doors: Doors) -> dict[str, Measures]:
    async def watch(label: str, work: Awaitable[Any]) -> Any:
        answer, found[label] = await watched_beside(work, lambda: doors.hub.do("redmain status"))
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
