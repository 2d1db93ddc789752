"""Backlogs of awkward shapes. Each has a task t0, at which it is most awkward."""

import asyncio
import json
import time
from typing import Any

from benchmarks.hubs import Local
from onelane.bot.core.events import NEIGHBOURS
from onelane.bot.scheduling import retention
from onelane.bot.scheduling.state import Allocator
from onelane.storage.database import COPY_IDLE_SECONDS, connected, is_postgres
from tests.support.world import World

_TASKS_PER_TENANT = 50
_HISTORY_SECONDS = 6 * 86400  # all of it inside the week that `stats` looks at
_ITS_EVENTS = json.dumps(
    [
        {"kind": "added", "subject": "N", "by": "early"},
        *(
            {"kind": it, "subject": "N", "by": "early", "lease": "N"}
            for it in ("leased", "completed")
        ),
    ]
)


async def chain(world: World, tasks: int) -> Local:
    records = [_record(n, after=f"t{n + 1}") for n in range(tasks - 1)]
    return await _holding(world, [*records, _record(tasks - 1, needs="gpu")])


async def fan_in(world: World, tasks: int) -> Local:
    """t0 waits for all of the rest, through one task for each 500."""
    groups = [range(n, min(n + 500, tasks)) for n in range(1, tasks, 500)]
    records = [_record(0, after=[f"t{it[0]}" for it in groups])]
    for first, *rest in groups:
        records.append(_record(first, after=[f"t{n}" for n in rest]))
        records += (_record(n, needs="cpu") for n in rest)
    hub = await _holding(world, records)
    await hub.do("agent join", agent="busy", can="cpu")
    return hub


async def unlike(world: World, tasks: int) -> Local:
    return await _holding(world, [_record(n, needs=f"c{n}") for n in range(tasks)])


async def tenants(world: World, tasks: int) -> Local:
    records = [_record(n, needs="gpu") for n in range(_TASKS_PER_TENANT)]
    hub = await _holding(world, records)
    for n in range(1, tasks // _TASKS_PER_TENANT):
        await hub.do("task import", records=records, tenant=f"team-{n}")
    return hub


async def finished(world: World, tasks: int) -> Local:
    """One task is run, and copied in SQL, each time with a lease, a round and events."""
    hub = await Local.start(world)
    await hub.do("agent join", agent="early")
    await hub.do("task add", title="Finished")
    [it] = (await hub.do("task mine", agent="early")).assignments
    await hub.do("lease complete", lease_id=it.lease_id, fence=it.fence)
    await hub.do("agent leave", agent="early")
    await world.stop()
    await _multiply(hub.hub.settings.database, tasks)
    hub = await _holding(world, [_record(0, needs="gpu")])
    while await hub.hub.writer.run(retention.prune):  # as the hub would have, day by day
        pass
    return hub


async def blockers(world: World, keys: int) -> Local:
    """Each has an owner, and stops the ten tasks that need what it names."""
    hub = await _holding(world, [_record(n, needs=f"c{n % keys}") for n in range(10 * keys)])
    await asyncio.gather(
        *(hub.do("blocker report", key=f"k{n}", stops=f"c{n}", lane=f"l{n}") for n in range(keys))
    )
    return hub


async def agents(world: World, count: int) -> Local:
    """Each holds two leases, and as many tasks again are waiting."""
    hub = await Local.start(world)
    await asyncio.gather(
        *(hub.do("agent join", agent=f"a{n}", slots=2, can=f"cpu,c{n % 50}") for n in range(count))
    )
    waiting = _record(0, needs="cpu", priority=-1)
    records = [waiting, *(_record(n, needs="cpu") for n in range(1, 4 * count))]
    await hub.do("task import", records=records)
    await World.eventually(hub.hub, lambda model: len(model[Allocator].leases.rows) == 2 * count)
    return hub


async def _multiply(url: str, rows: int) -> None:
    at = f"{time.time() - _HISTORY_SECONDS} + n * {_HISTORY_SECONDS / rows}"
    began = f"{at} - 60"
    differences = {
        "tasks": {"key": "CAST(10000000000000 + n AS TEXT)", "finished_at": at}
        | dict.fromkeys(("created_at", "ready_at"), began),
        "leases": {"task": "n", "ready_at": began, "started_at": began, "ended_at": at},
        "rounds": {"first_lease": "n", "started_at": began},
        "events": {
            "id": "3 * n",
            "neighbourhood": f"n / {NEIGHBOURS}",
            "at": at,
            "events": f"""replace('{_ITS_EVENTS}', '"N"', CAST(n AS TEXT))""",
        },
    }
    async with connected(url, COPY_IDLE_SECONDS) as database:
        await database.lock_schema()
        for table, differing in differences.items():
            names = await database.columns(table)
            values = ", ".join(({"id": "n"} | differing).get(name, name) for name in names)
            await database.define(
                "WITH RECURSIVE ids(n) AS"
                f" (SELECT 2 UNION ALL SELECT n + 1 FROM ids WHERE n < {rows})"
                f" INSERT INTO {table} SELECT {values} FROM ids, {table}"
                f" WHERE id = (SELECT min(id) FROM {table})"
            )
        [(last,)] = await database.fetch(
            "SELECT last_ids FROM commits ORDER BY revision DESC LIMIT 1"
        )
        last_ids = json.loads(last) | dict.fromkeys(differences, rows) | {"events": 3 * rows}
        await database.execute("UPDATE commits SET last_ids = $1", [json.dumps(last_ids)])
        if is_postgres(url):  # the checks would outlast a commit's patience
            await database.define("SET CONSTRAINTS ALL IMMEDIATE; ANALYZE")
        await database.commit()


def _record(n: int, **fields: object) -> dict[str, Any]:
    return {"id": f"t{n}", "title": f"Task {n}", **fields}


async def _holding(world: World, records: list[dict[str, Any]]) -> Local:
    hub = await Local.start(world)
    await hub.do("task import", records=records)
    return hub
