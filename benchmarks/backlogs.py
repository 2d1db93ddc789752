"""Backlogs of awkward shapes. Each has a task t0, at which it is most awkward."""

import asyncio
import json
import time
from functools import partial
from itertools import product
from typing import Any

from benchmarks.hubs import ADMIN, Local
from onelane.bot.core.events import NEIGHBOURS
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import retention
from onelane.bot.scheduling.ledger import DAY, CostTotal, Series
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.asking.deliveries import Delivery
from onelane.storage.database import COPY_IDLE_SECONDS, connected, is_postgres
from tests.support.world import World

_TASKS_PER_TENANT = 50
_AT_ONCE = 200
_DAYS_OF_COSTS = 90
_LINES_PER_RUN = 2_500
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


async def stages(world: World, chains: int) -> Local:
    """Every other chain waits for t0, which no agent can start."""
    plan = {"stages": "author,review,integrate", "needs": "gpu"}
    return await _holding(
        world, [_record(n, after=["t0"] * (n % 2), **plan) for n in range(chains)]
    )


async def decisions(world: World, count: int) -> Local:
    """Nine in ten are questions, and the rest have failed."""
    hub = await _holding(world, [_record(n, needs="doubt") for n in range(count)])
    await hub.do("agent join", agent="unsure", can="doubt", slots=_AT_ONCE)
    while leases := await _leases(hub, "unsure"):
        await asyncio.gather(
            *(
                hub.do("lease ask", **it, notes="Which one?")
                if it["lease_id"] % 10
                else hub.do("lease fail", **it, final=True)
                for it in leases
            )
        )
    await hub.do("agent leave", agent="unsure")
    return hub


async def costs(world: World, landings: int) -> Local:
    """Only what outlasts the tasks. Each project has spent in every quarter of an hour."""

    async def store(txn: Transaction, day: int) -> None:
        start = Series.AGENT_BY_DAY.start_of(txn.now) - day * DAY
        for n in range(daily := landings // _DAYS_OF_COSTS):
            at = start + DAY * n / daily
            txn.insert(Delivery(txn.next_id(Delivery), ADMIN.tenant, at, 1, 900, 500, 200, 0, 60))
        by_project = product(range(max(landings // 5_000, 1)), range(0, DAY, 900))
        totals = [
            *((Series.PROJECT_BY_QUARTER_HOUR, f"p{n}", start + at) for n, at in by_project),
            *((Series.AGENT_BY_DAY, f"a{n}", start) for n in range(landings // 500)),
        ]
        for it in totals:
            txn.insert(CostTotal(txn.next_id(CostTotal), ADMIN.tenant, *it, False, 9, 9, 9, 0.5, 1))

    hub = await _holding(world, [_record(0, needs="gpu")])
    for day in range(1, _DAYS_OF_COSTS + 1):
        await hub.hub.writer.run(partial(store, day=day))
    return hub


async def logs(world: World, chunks: int) -> Local:
    """t0 has had a run for each 2,500 lines, and sent each line by itself."""
    hub = await _holding(world, [_record(0, needs="ink")])
    line = "tests/test_cart.py::test_total PASSED\n"
    for first in range(0, chunks, _LINES_PER_RUN):
        await hub.do("agent join", agent=(agent := f"wordy-{first}"), can="ink")
        [lease] = await _leases(hub, agent)
        send = partial(hub.do, "lease log", lease_id=lease["lease_id"], text=line)
        starts = range(0, min(chunks - first, _LINES_PER_RUN) * len(line), len(line))
        for n in range(0, len(starts), 50):
            await asyncio.gather(
                *(send(starts=it, ends=it + len(line)) for it in starts[n : n + 50])
            )
        await hub.do("lease fail", **lease, final=True)
        await hub.do("agent leave", agent=agent)
        await hub.do("task retry", ids="t0")
    return hub


async def events(world: World, count: int) -> Local:
    """They are all of t0's neighbours, whose events are stored with its own."""
    hub = await _holding(world, [_record(n, needs=f"c{min(n, 1)}") for n in range(201)])
    for _ in range(count // 400):
        for verb in ("task hold", "task resume"):
            await hub.do(verb, needs="c1")
    return hub


async def schedules(world: World, count: int) -> Local:
    monthly = (
        _record(n, every=f"{n % 60} {n % 24} 1 * *", state="scheduled") for n in range(1, count + 1)
    )
    return await _holding(world, [_record(0, needs="gpu"), *monthly])


async def _leases(hub: Local, agent: str) -> list[dict[str, int]]:
    mine = await hub.do("task mine", agent=agent, limit=_AT_ONCE)
    return [{"lease_id": it.lease_id, "fence": it.fence} for it in mine.assignments]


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
