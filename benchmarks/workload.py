"""What Onelane and its peers are given alike."""

import asyncio
import random
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from benchmarks.trials import Measures, percentiles

TASKS = 10_000
SLOTS = 50
MANY_SLOTS = 500

WARM_UP = 20
SAMPLES = 1_000
IDLE_SECONDS = 0.01  # between one sample and the next


class Stopwatch:
    """From the call that adds a task to the task's first line."""

    def __init__(self) -> None:
        self._stops = asyncio.Queue[float]()

    def stop(self) -> None:
        self._stops.put_nowait(time.perf_counter())

    async def time(self, add: Callable[[], Awaitable[object]]) -> Measures:
        seconds = []
        for _ in range(WARM_UP + SAMPLES):
            await asyncio.sleep(IDLE_SECONDS)
            started = time.perf_counter()
            await add()
            seconds.append(await self._stops.get() - started)
        return percentiles(seconds[WARM_UP:])


@asynccontextmanager
async def empty_database(server: str) -> AsyncIterator[str]:
    name, connection = f"bench_{secrets.token_hex(4)}", await asyncpg.connect(server)
    await connection.execute(f"CREATE DATABASE {name}")
    try:
        yield f"{server.rpartition('/')[0]}/{name}"
    finally:
        await connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
        await connection.close()


def tangled_backlog(tasks: int) -> list[dict[str, Any]]:
    """Each task waits for three earlier ones, chosen at random."""
    dice = random.Random(1)
    earlier = (dice.sample(range(n), min(n, 3)) for n in range(tasks))
    return [
        {"id": f"t{n}", "title": f"Task {n}", "after": [f"t{it}" for it in some]}
        for n, some in enumerate(earlier)
    ]
