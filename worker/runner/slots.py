"""A worker's slots, each of which keeps its worktree from one run to the next."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from onelane.worker.runner.permits import QuickClient

_TASKS_REMEMBERED = 10_000


class Slot(NamedTuple):
    """What one attempt at a time may use."""

    number: int
    client: QuickClient


class SlotPool:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self._size = len(slots)
        self._free = [*reversed(slots)]  # the last one used is the warmest
        self._last_used: dict[str, Slot] = {}
        self._freed = threading.Condition()

    @property
    def is_idle(self) -> bool:
        return len(self._free) == self._size

    @contextmanager
    def taken_for(self, task_id: str) -> Iterator[Slot]:
        """Its last one if that is free, since some agents resume only in the same folder."""
        with self._freed:
            self._freed.wait_for(lambda: self._free)
            last = self._last_used.pop(task_id, None)
            slot = self._free.pop(self._free.index(last) if last in self._free else -1)
            self._last_used[task_id] = slot
            if len(self._last_used) > _TASKS_REMEMBERED:
                del self._last_used[next(iter(self._last_used))]
        try:
            yield slot
        finally:
            with self._freed:
                self._free.append(slot)
                self._freed.notify()
