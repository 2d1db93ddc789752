"""The verbs that change, or hand over, a whole backlog. Each answer's count is checked."""

import gc
import time
from collections.abc import Awaitable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

from benchmarks.doors import Doors
from benchmarks.figures import alone, at_most
from benchmarks.hubs import local_hub, over_http, watched_beside
from benchmarks.tour import Call
from benchmarks.trials import Measures, interleaved
from benchmarks.workload import empty_database, tangled_backlog
from onelane.handlers.commands.tasks.adding import MOST_IN_A_BATCH
from tests.support.cluster import Cluster

TASKS = 100_000

_CHANGES: dict[str, tuple[str, dict[str, object]]] = {
    "hold --all": ("task hold", {"all": True}),
    "resume --all": ("task resume", {"all": True}),
    "cancel --all": ("task cancel", {"all": True}),
    "retry --state cancelled": ("task retry", {"state": "cancelled"}),
}


def changes(rounds: int) -> Iterator[str]:
    with Cluster() as cluster:
        both = interleaved(rounds, beside_heartbeats, partial(_on_postgres, cluster.url))
    for database, found in zip(("SQLite", "PostgreSQL"), both, strict=True):
        for name in ("import", "import --update", *_CHANGES):
            work = f"`{name}`, {TASKS:,} tasks, {database}"
            yield alone(work, "ms", found[f"{name}: seconds"])
            yield alone(
                "Meanwhile: longest wait of a heartbeat", "ms", found[f"{name}: wait"], at_most(250)
            )
            yield alone("Meanwhile: most CPU time in one wait", "ms", found[f"{name}: cpu"])


async def _on_postgres(server: str) -> Measures:
    async with empty_database(server) as url:
        return await beside_heartbeats(url)


async def beside_heartbeats(postgres: str | None = None) -> Measures:
    """Heartbeats come over HTTP, and each needs a commit. CPU time leaves out the host's load."""

    async def beat() -> None:
        started = time.process_time()
        await door.do("agent heartbeat", agent="w", slots=next(slots), healthy=False)
        spent.append(time.process_time() - started)

    async def watch(name: str, counted: str, work: Awaitable[Any]) -> None:
        spent.clear()
        answer, measures = await watched_beside(work, beat)
        assert getattr(answer, counted) == TASKS, answer
        found.update({f"{name}: {it}": measures[it] for it in measures})
        found[f"{name}: cpu"] = max(spent)

    records, slots = tangled_backlog(TASKS), cycle((0, 1))
    found, spent = Measures(), list[float]()
    changed = [it | {"title": "Changed", "after": it["after"][1:]} for it in records]
    async with local_hub(postgres) as hub, over_http() as door:
        gc.freeze()  # as `onelane serve` does
        await watch("import", "added", hub.do("task import", records=records))
        await watch(
            "import --update", "updated", hub.do("task import", records=changed, update=True)
        )
        for name, (verb, arguments) in _CHANGES.items():
            await watch(name, "count", hub.do(verb, **arguments))
    return found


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
