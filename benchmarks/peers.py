"""Other queues, tuned. Each drain is timed until its database shows that every task is done."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg
import huey
import pgqueuer
import procrastinate

from benchmarks.trials import Measures
from benchmarks.workload import MANY_SLOTS, SLOTS, TASKS, Stopwatch, empty_database


class _Countdown:
    """The database is asked only after the last task has run, so that asking slows nobody."""

    def __init__(self) -> None:
        self._runs = count(1)
        self._all_ran = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    def note_run(self) -> None:
        if next(self._runs) == TASKS:
            self._loop.call_soon_threadsafe(self._all_ran.set)

    async def rate(self, finished: Callable[[], Awaitable[int]]) -> Measures:
        started = time.perf_counter()
        await self._all_ran.wait()
        while await finished() != TASKS:  # noqa: ASYNC110
            await asyncio.sleep(0.002)
        return {"rate": TASKS / (time.perf_counter() - started)}


@asynccontextmanager
async def _connection(url: str) -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


@asynccontextmanager
async def _pgqueuer_working(url: str, task: Callable[[], None]) -> AsyncIterator[None]:
    async def run(job: pgqueuer.Job) -> None:
        task()

    async with _connection(url) as connection:
        manager = pgqueuer.QueueManager(pgqueuer.Queries(pgqueuer.AsyncpgDriver(connection)))
        manager.entrypoint("task")(run)
        working = asyncio.create_task(manager.run(batch_size=25, max_concurrent_tasks=SLOTS))
        yield
        manager.shutdown.set()
        await working


async def pgqueuer_drain(server: str) -> Measures:
    countdown = _Countdown()
    async with empty_database(server) as url, _connection(url) as connection:
        queries = pgqueuer.Queries(pgqueuer.AsyncpgDriver(connection))
        await queries.install()
        await queries.enqueue(["task"] * TASKS, [None] * TASKS, [0] * TASKS)
        await connection.execute("ANALYZE")
        finished = "SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'"
        async with _pgqueuer_working(url, countdown.note_run):
            return await countdown.rate(lambda: connection.fetchval(finished))


async def pgqueuer_latency(server: str) -> Measures:
    stopwatch = Stopwatch()
    async with empty_database(server) as url, _connection(url) as connection:
        queries = pgqueuer.Queries(pgqueuer.AsyncpgDriver(connection))
        await queries.install()
        async with _pgqueuer_working(url, stopwatch.stop):
            return await stopwatch.time(lambda: queries.enqueue("task", None))


async def procrastinate_drain(server: str) -> Measures:
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    countdown = _Countdown()
    async with empty_database(server) as url, _connection(url) as connection:
        app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url, max_size=4))

        @app.task(name="task")
        async def task() -> None:
            countdown.note_run()

        async with app.open_async():
            await app.schema_manager.apply_schema_async()
            await task.batch_defer_async(*[{}] * TASKS)
            await connection.execute("ANALYZE")
            worker = app.run_worker_async(concurrency=SLOTS, install_signal_handlers=False)
            working = asyncio.create_task(worker)
            finished = "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'"
            measures = await countdown.rate(lambda: connection.fetchval(finished))
            working.cancel()
            await asyncio.wait([working])
    return measures


async def huey_drain() -> Measures:
    countdown = _Countdown()
    with TemporaryDirectory() as folder:
        queue = huey.SqliteHuey(filename=f"{folder}/huey.db", fsync=True, results=False)

        @queue.task()
        def task() -> None:
            countdown.note_run()

        async def finished() -> int:
            return TASKS - queue.pending_count()

        for _ in range(TASKS):
            task()
        consumer = queue.create_consumer(workers=SLOTS, periodic=False)
        measuring = asyncio.create_task(countdown.rate(finished))
        await asyncio.sleep(0)  # its clock is running before the first thread starts
        consumer.start()
        measures = await measuring
        consumer.stop(graceful=True)
    return measures


async def graphile_drain(server: str) -> Measures:
    async with empty_database(server) as url:
        node = await asyncio.create_subprocess_exec(
            *("node", "drain.js", url, str(TASKS), str(MANY_SLOTS), str(SLOTS)),
            cwd=Path(__file__).with_name("graphile"),
            env={"PATH": os.environ["PATH"], "NODE_ENV": "production", "NO_LOG_SUCCESS": "1"},
            stdout=asyncio.subprocess.PIPE,
        )
        seconds, _ = await node.communicate()
    assert node.returncode == 0, "graphile-worker failed. `make bench` installs it"
    return {"rate": TASKS / float(seconds)}
