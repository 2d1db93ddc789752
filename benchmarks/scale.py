"""The allocator with a large backlog, against a small one or against bare SQL."""

import asyncio
import random
import sqlite3
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.figures import alone, at_most, versus
from benchmarks.hubs import ADMIN, Local, counts, local_hub, over_http, watched, watched_beside
from benchmarks.trials import Measures, interleaved, timed
from benchmarks.workload import tangled_backlog
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.slack.home import view as home
from onelane.handlers.slack.kit import Kit
from onelane.storage.database import sqlite_path

_LARGE = 100_000
_WIDE = 50_000
_REPEATS = 51
_CAPABILITIES = [f"c{n}" for n in range(21)]
_KINDS = [[a, b] for a in _CAPABILITIES for b in _CAPABILITIES if a < b][:200]
_ROUND = "One round"
_STALL = at_most(250)


def backlog(rounds: int) -> Iterator[str]:
    large, small = interleaved(rounds, *(partial(beside_a_backlog, n) for n in (_LARGE, 1_000)))
    for name in large:
        work, goal = f"{name}, {_LARGE:,} waiting", at_most(2 if name == _ROUND else 3)
        yield versus(work, "ms", large[name], "1,000", small[name], goal)


def cold(rounds: int) -> Iterator[str]:
    large, small = interleaved(rounds, *(partial(cold_round, n) for n in (_LARGE, 10_000)))
    work = f"Cold round, {_LARGE:,} tasks"
    yield alone(work, "ms", large["seconds"], at_most(1_000))
    yield versus(work, "ms", large["seconds"], "10,000", small["seconds"], at_most(12))
    yield alone("Cold round: longest stall", "ms", large["stall"], _STALL)


def imports(rounds: int) -> Iterator[str]:
    [ours] = interleaved(rounds, import_and_copy)
    work = f"Import {_LARGE:,} tasks, {3 * _LARGE:,} edges"
    yield versus(work, "ms", ours["seconds"], "`executemany`", ours["bare"], at_most(5))
    yield alone("Import: longest stall", "ms", ours["stall"], _STALL)
    yield alone("Import: longest wait of a heartbeat", "ms", ours["wait"])


def shapes(rounds: int) -> Iterator[str]:
    unlike, fan, chain = interleaved(rounds, all_unlike, fan_out, deep_chain)
    yield alone(f"One round, {_WIDE:,} waiting, no two alike", "ms", unlike["round"])
    yield alone("Importing those: longest stall", "ms", unlike["stall"], _STALL)
    yield alone("Auditing those, every 30 s: longest stall", "ms", unlike["audit"], _STALL)
    yield alone(f"Finishing a task that {_WIDE:,} wait for", "ms", fan["seconds"])
    yield alone("Finishing it: longest stall", "ms", fan["stall"], _STALL)
    yield alone(f"`why` at the end of a chain of {_LARGE:,}", "ms", chain["seconds"])
    yield alone("That `why`: longest stall", "ms", chain["stall"], _STALL)


async def _median(call: Callable[[], Awaitable[object]]) -> float:
    return statistics.median([(await timed(call()))[1] for _ in range(_REPEATS)])


async def _round(hub: Local) -> float:
    """Adding a task that fits, from the command to the commit of its lease."""
    seconds = await _median(lambda: hub.do("task add", title="Fits"))
    assert (await hub.do("task ready")).leased == _REPEATS
    return seconds


async def beside_a_backlog(tasks: int) -> Measures:
    """Half of it is blocked, and no agent can run the rest."""
    records = [
        {"id": f"t{n}", "title": "t", "needs": _KINDS[n // 2 % 200], "after": "t0" * (n % 2)}
        for n in range(tasks)
    ]
    async with local_hub() as hub:
        await hub.do("agent heartbeat", agent="w", slots=100)
        await hub.do("task import", records=records)
        draw = partial(home.draw, Kit(hub.hub.slack.voice), ADMIN)
        return {
            _ROUND: await _round(hub),
            "`why`": await _median(lambda: hub.do("task why", id="t1")),
            "`ready`": await _median(lambda: hub.do("task ready")),
            "`status`": await _median(lambda: hub.do("redmain status")),
            "App Home": await _median(lambda: hub.hub.writer.run(draw)),
        }


async def cold_round(tasks: int) -> Measures:
    """1,000 agents and 200 kinds, with no match cached: from the command to its commit."""
    dice = random.Random(1)
    offers = [
        {"capabilities": dice.sample(_CAPABILITIES, dice.randint(2, 9)), "slots": 1 + n % 7}
        for n in range(1_000)
    ]
    records = [
        {"id": n, "title": "t", "needs": dice.choice(_KINDS), "priority": dice.randrange(5)}
        for n in range(tasks)
    ]
    async with local_hub() as hub:
        await hub.do("project pause", name="default")
        await asyncio.gather(
            *(hub.do("agent heartbeat", agent=f"w{n}", **it) for n, it in enumerate(offers))
        )
        await hub.do("task import", records=records)
        await hub.hub.writer.decide(_forget_who_fits)
        _, measures = await watched(hub.do("project resume", name="default"))
        assert not (await hub.do("allocate capacity")).unused_slots
        assert (await counts(hub.hub.settings.database, "leases"))[0] > 3_000
    return measures


def _forget_who_fits(txn: Transaction) -> None:
    pool = txn.model[Allocator].pools["default"]
    pool.fleet._fits.clear()
    pool.fleet.unclassified.update(pool.lines)


async def import_and_copy() -> Measures:
    """Through the HTTP door, so that reading the body counts too. Each heartbeat needs a commit."""
    records, slots = tangled_backlog(_LARGE), cycle((0, 1))
    async with local_hub() as hub, over_http() as door:
        _, measures = await watched_beside(
            door.do("task import", records=records),
            lambda: door.do("agent heartbeat", agent="w", slots=next(slots), healthy=False),
        )
        url, edges = hub.hub.settings.database, sum(len(it["after"]) for it in records)
        assert await counts(url, "tasks", "edges") == [_LARGE, edges]
        return measures | {"bare": _copy_seconds(sqlite_path(url))}


def _copy_seconds(path: Path) -> float:
    """The rows that the import wrote, into the same schema, as durably, in one transaction."""
    with closing(sqlite3.connect(path)) as source:
        schema = [sql for (sql,) in source.execute("SELECT sql FROM sqlite_schema") if sql]
        tables = {it: source.execute(f"SELECT * FROM {it}").fetchall() for it in ("tasks", "edges")}
    pragmas = ["PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON"]
    with closing(sqlite3.connect(path.with_name("copy.db"))) as copy:
        copy.executescript(";".join(pragmas + schema))
        started = time.perf_counter()
        for table, rows in tables.items():
            copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        copy.commit()
        return time.perf_counter() - started


async def all_unlike() -> Measures:
    records = [{"id": n, "title": "t", "needs": [f"c{n}"]} for n in range(_WIDE)]
    async with local_hub() as hub:
        await hub.do("agent heartbeat", agent="w", slots=100)
        _, measures = await watched(hub.do("task import", records=records))
        _, audit = await watched(hub.hub.writer.decide(_bring_the_audit_forward))
        return measures | {"round": await _round(hub), "audit": audit["stall"]}


def _bring_the_audit_forward(txn: Transaction) -> None:
    txn.model[Allocator].next_tick = txn.now


async def fan_out() -> Measures:
    records = [{"id": f"t{n}", "title": "t", "after": "t0" * (n > 0)} for n in range(_WIDE + 1)]
    async with local_hub() as hub:
        await hub.do("task import", records=records)
        _, measures = await watched(hub.do("task done", id="t0"))
        assert (await hub.do("task ready")).total == _WIDE
    return measures


async def deep_chain() -> Measures:
    records = [{"id": f"t{n}", "title": "t", "after": f"t{n + 1}"} for n in range(_LARGE)]
    records[-1]["after"] = ""
    async with local_hub() as hub:
        await hub.do("task import", records=records)
        why, measures = await watched(hub.do("task why", id="t0"))
        assert why.reasons[-1].code == "no_agents"
    return measures
