"""Timers. Deadlines live in the database, so a late or missed run loses nothing.

Every replica runs them. The work is found and done under the seat's lock, so none is done twice.
"""

from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from onelane.bot.access import credentials
from onelane.bot.core.operations import Operation
from onelane.bot.core.writer import Writer
from onelane.bot.logs import keeping
from onelane.bot.scheduling import retention as work_retention
from onelane.bot.seat import retention
from onelane.handlers.hub.loops import Loops

_TICK_SECONDS = 5
_PRUNE_SECONDS = 600
_FIRST_PRUNE = timedelta(seconds=10)
_PRUNERS: dict[str, Operation[bool]] = {
    "prune_work": work_retention.prune,
    "prune_records": retention.prune,
    "prune_credentials": credentials.prune,
    "prune_logs": keeping.prune,
}


def prune_seconds(retention: float) -> float:
    """Often enough that a short retention, and not this interval, decides the database's size."""
    return min(max(retention / 2, _TICK_SECONDS), _PRUNE_SECONDS)


@contextmanager
def scheduled(writer: Writer, loops: Loops) -> Iterator[None]:
    async def tick() -> None:
        writer.tick()

    async def prune(name: str) -> None:
        try:
            while await writer.run(_PRUNERS[name]):
                pass
        except CancelledError:
            return  # the hub is stopping, which APScheduler would log as this job's failure
        except Exception as error:
            loops.failed(name, error)

    # With a grace time, APScheduler drops a job that is late, as after a laptop's sleep.
    defaults = {"misfire_grace_time": None, "coalesce": True}
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults=defaults)
    scheduler.add_job(tick, "interval", seconds=_TICK_SECONDS)
    soon = datetime.now(UTC) + _FIRST_PRUNE
    every = prune_seconds(writer.policy.retention_seconds)
    for name in _PRUNERS:
        scheduler.add_job(prune, "interval", [name], seconds=every, next_run_time=soon)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)
