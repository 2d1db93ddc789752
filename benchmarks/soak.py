"""A million tasks through one real hub, watching its memory and the size of its database.

Run it from the repository's root: `python -m benchmarks.soak`. It uses PostgreSQL if
TEST_POSTGRES_URL is set, and exits 1 if either figure is still growing. It needs Linux.
"""

import argparse
import asyncio
import math
import os
import re
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from onelane.sandbox.slack import Slack
from onelane.worker.client import endpoint
from tests.support.databases import empty_postgres, query
from tests.support.world import World

_WORKERS = 50
_SLOTS = 20
_BATCH = 500
_BACKLOG = 5_000
_RETENTION_SECONDS = 10
_MOST_GROWTH = 1.25
_POSTGRES_SIZE = """
SELECT sum(pg_total_relation_size(oid)) FROM pg_class
WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
"""


class Sample(NamedTuple):
    finished: int
    memory: float
    database: float


class Soak:
    def __init__(self, session: aiohttp.ClientSession, world: World, total: int) -> None:
        self._session = session
        self._world = world
        self._total = total
        self._finished = 0

    async def run(self, rate: float) -> list[Sample]:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._add(rate))
            for number in range(_WORKERS):
                group.create_task(self._work(f"worker-{number}"))
            samples = []
            while self._finished < self._total:
                await asyncio.sleep(0.5)
                samples.append(Sample(self._finished, await self._memory(), await self._size()))
        return samples

    async def _add(self, rate: float) -> None:
        """Retention is a time, so only a steady rate should give a steady size."""
        for added in range(0, self._total, _BATCH):
            while added - self._finished > _BACKLOG:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            numbers = range(added, min(added + _BATCH, self._total))
            tasks = [{"title": f"Task {n}", "needs": [f"skill-{n % 5}"]} for n in numbers]
            await asyncio.gather(self._post("/v1/tasks", tasks=tasks), asyncio.sleep(_BATCH / rate))

    async def _work(self, name: str) -> None:
        skills = [f"skill-{n}" for n in range(5)]
        await self._post(f"/v1/agents/{name}/heartbeat", slots=_SLOTS, capabilities=skills)
        results: list[dict[str, Any]] = []
        while self._finished < self._total:
            answer = await self._post(f"/v1/agents/{name}/fetch", results=results, wait=2)
            self._finished += sum(receipt["accepted"] for receipt in answer["results"])
            results = [
                {"lease_id": it["lease_id"], "fence": it["fence"], "outcome": "completed"}
                for it in answer["assignments"]
            ]

    async def _post(self, path: str, **body: object) -> Any:
        async with self._session.post(path, json=body) as response:
            return await response.json()

    async def _memory(self) -> float:
        async with self._session.get("/metrics") as response:
            [size] = re.findall(r"(?m)^process_resident_memory_bytes (.+)", await response.text())
        return float(size)

    async def _size(self) -> float:
        if self._world.postgres:
            return float((await query(self._world.postgres, _POSTGRES_SIZE))[0][0])
        return sum(path.stat().st_size for path in self._world.folder.glob("smith.db*"))


def _report(samples: list[Sample], total: int) -> bool:
    """Print each tenth's peaks. Steady means that the second half's stay near the first half's."""
    print("   finished  memory MB  database MB")
    for tenth in range(1, 11):
        if some := [it for it in samples if tenth - 1 < 10 * it.finished / total <= tenth]:
            finished, memory, database = map(max, zip(*some, strict=True))
            print(f"{finished:11,} {memory / 1e6:10.1f} {database / 1e6:12.1f}")
    early = [it for it in samples if it.finished <= total / 2]
    growth: dict[str, float] = {
        name: max(getattr(it, name) for it in samples) / max(getattr(it, name) for it in early)
        for name in ("memory", "database")
    }
    for name, ratio in growth.items():
        print(f"Peak {name}: {ratio:.2f} times that of the first half")
    return max(growth.values()) <= _MOST_GROWTH


async def _main(folder: Path, total: int, rate: float) -> bool:
    async with AsyncExitStack() as stack:
        server = os.environ.get("TEST_POSTGRES_URL")
        postgres = await stack.enter_async_context(empty_postgres(server)) if server else None
        world = World(await stack.enter_async_context(Slack(speedup=math.inf)), folder, postgres)
        stack.push_async_callback(world.stop)
        retention = f"{_RETENTION_SECONDS / 86_400}"
        hub = await world.spawn(CLAIM_TTL_MS="900000", ONELANE_RETENTION_DAYS=retention)
        token = endpoint.read(str(next(folder.rglob("smith.hub")))).token  # noqa: ASYNC240
        headers = {"Authorization": f"Bearer {token}"}
        session = aiohttp.ClientSession(hub.url, headers=headers, raise_for_status=True)
        started = time.monotonic()
        samples = await Soak(await stack.enter_async_context(session), world, total).run(rate)
        seconds = time.monotonic() - started
    print(f"{total:,} tasks on {'PostgreSQL' if server else 'SQLite'} in {seconds:.0f} s")
    return _report(samples, total)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--tasks", type=int, default=1_000_000)
    parser.add_argument("--rate", type=float, default=3_000, help="tasks added each second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(_main(Path(scratch), options.tasks, options.rate)))
