"""The hub's background loops. Their state is in the database, so each can always start again."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable

import structlog

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.replicas import Deposed

Loop = Callable[[], Awaitable[None]]

_FAILURES_IN_A_ROW = 3
_RECOVERED_SECONDS = 15

log = structlog.get_logger()


class Loops:
    def __init__(self) -> None:
        self.failures = Counter[str]()
        self._streaks: dict[str, tuple[int, float]] = {}

    async def repeat(self, name: str, step: Loop) -> None:
        while True:
            try:
                await step()
            except Deposed:
                return
            except Exception as error:
                self.failed(name, error)
                await asyncio.sleep(1)

    def failed(self, name: str, error: Exception) -> None:
        if isinstance(error, Unavailable):
            log.warning("loop_waiting", loop=name, error=str(error))
            return
        log.error("loop_failed", loop=name, exc_info=error)
        self.failures[name] += 1
        self._streaks[name] = self._streak(name) + 1, time.monotonic()

    def stuck(self) -> list[str]:
        return [name for name in self._streaks if self._streak(name) >= _FAILURES_IN_A_ROW]

    def _streak(self, name: str) -> int:
        failures, last_at = self._streaks.get(name, (0, 0.0))
        return failures if time.monotonic() - last_at < _RECOVERED_SECONDS else 0


async def stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
