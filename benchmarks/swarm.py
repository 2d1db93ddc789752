"""A hub whose agents all stream their logs, while people watch on the fleet page."""

import asyncio
import random
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import psutil
import uvloop

from benchmarks import page
from benchmarks.figures import alone, at_most, versus
from benchmarks.hubs import Remote, counts, hub_process, over_http
from benchmarks.trials import Measures, interleaved
from benchmarks.workload import Stopwatch
from onelane.handlers.cli import token_store

_AGENTS = 200
_LINES_PER_SECOND = 10
_LINE = "Read src/shop/checkout/totals.py, lines 120 to 180, and found the rounding of a tax.\n"
_PAGES = 20
_CPU_SECONDS = 5
_POLL_SECONDS = 25
_MOST_ROUNDS = 3  # each takes 40 s


def swarm(rounds: int) -> Iterator[str]:
    [ours] = interleaved(min(rounds, _MOST_ROUNDS), idle_then_busy)
    work = f"{_AGENTS} agents, each streaming {_LINES_PER_SECOND} lines a second, {_PAGES} pages"
    yield alone(f"{work}: the hub's CPU", "%", ours["cpu"], at_most(50))
    yield versus(f"{work}: add to lease, p99", "ms", ours["busy"], "idle", ours["idle"], at_most(2))


async def idle_then_busy() -> Measures:
    async with hub_process() as process, over_http() as hub:
        [serving] = psutil.Process().children()
        viewers = await _new_tokens(process.environment["DATABASE_URL"])
        idle = await _add_to_lease(hub)
        async with _crowd(viewers):
            serving.cpu_percent()
            await asyncio.sleep(_CPU_SECONDS)
            cpu = serving.cpu_percent() / 100
            busy = await _add_to_lease(hub)
        streamed = "(SELECT 1 FROM log_chunks GROUP BY lease HAVING count(*) > 4)"
        assert await counts(process.environment["DATABASE_URL"], streamed) == [_AGENTS]
    return {"cpu": cpu, "idle": idle["p99"], "busy": busy["p99"]}


async def _new_tokens(database: str) -> list[str]:
    """One for each page, so that no two share their personal answers."""
    with patch.dict("os.environ", DATABASE_URL=database, ONELANE_SEAT="smith"):
        bounds = dict.fromkeys(("tenant", "trust", "confinement", "names"))
        make = partial(token_store.create, is_admin=False, bounds=bounds)
        return [await asyncio.to_thread(make, f"viewer-{n}") for n in range(_PAGES)]


async def _add_to_lease(hub: Remote) -> Measures:
    async def work() -> None:
        results: list[object] = []
        while True:
            fetched = await hub.do("agent fetch", agent="idle", results=results, wait=_POLL_SECONDS)
            if given := fetched["assignments"]:
                stopwatch.stop()
            results = [_held(it) | {"outcome": "completed"} for it in given]

    stopwatch = Stopwatch()
    await hub.do("agent heartbeat", agent="idle", capabilities="timing")
    async with asyncio.TaskGroup() as group:
        working = group.create_task(work())
        measures = await stopwatch.time(lambda: hub.do("task add", title="Nothing", needs="timing"))
        await asyncio.sleep(0.1)  # for the last result
        working.cancel()
    return measures


@asynccontextmanager
async def _crowd(viewers: list[str]) -> AsyncIterator[None]:
    """In a process of its own, so that it does not hold up the stopwatch."""
    crowd = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, *viewers, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert crowd.stdout
        assert await crowd.stdout.readline()
        yield
        assert crowd.returncode is None
    finally:
        crowd.kill()
        await crowd.wait()


async def _be_the_crowd(viewers: list[str]) -> None:
    async with over_http() as hub, asyncio.timeout(300), asyncio.TaskGroup() as group:
        for number in range(_AGENTS):
            name = f"agent-{number}"
            await hub.do("agent heartbeat", agent=name, capabilities="streaming")
            await hub.do("task add", title=f"Task {number}", needs="streaming")
            [task] = (await hub.do("agent fetch", agent=name))["assignments"]
            group.create_task(_work(name, task))
            if number < _PAGES:
                parts = page.a_task(task["task_id"]) if number % 2 else page.THE_FLEET
                group.create_task(_watch(viewers[number], parts))
        await asyncio.sleep(3)
        print("Under way", flush=True)


async def _work(name: str, task: dict[str, Any]) -> None:
    """What a worker sends while its command runs."""

    async def poll() -> None:
        while True:
            await hub.do("agent fetch", agent=name, known=[task["lease_id"]], wait=_POLL_SECONDS)

    async def beat() -> None:
        while True:
            agent = await hub.do("agent heartbeat", agent=name, capabilities="streaming")
            await hub.do("lease renew", **_held(task))
            await asyncio.sleep(agent["silence_seconds"] / 3)

    async def stream() -> None:
        began, sent, pause = time.monotonic(), 0, 0.5
        while True:
            await asyncio.sleep(pause)
            lines = int((time.monotonic() - began) * _LINES_PER_SECOND)
            text = _LINE * lines
            chunk = {"starts": sent, "ends": len(text), "text": text[sent:]}
            activity = f"Reading line {lines}"
            answer = await hub.do(
                "lease log", lease_id=task["lease_id"], activity=activity, **chunk
            )
            sent, pause = len(text), answer["pause"]

    await asyncio.sleep(random.Random(name).uniform(0, 2.5))  # agents do not start in step
    async with over_http() as hub:
        await asyncio.gather(poll(), beat(), stream())


async def _watch(token: str, parts: page.Parts) -> None:
    async with page.signed_in(token) as opened:
        await opened.stay_open(parts)


def _held(task: dict[str, Any]) -> dict[str, Any]:
    return {"lease_id": task["lease_id"], "fence": task["fence"]}


if __name__ == "__main__":
    uvloop.run(_be_the_crowd(sys.argv[1:]))
