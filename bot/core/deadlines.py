"""Finding the rows whose time has come, without looking at the others."""

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from typing import Generic

from onelane.bot.core.tables import R, Table

_SLACK = 1_000


class Deadlines(Generic[R]):
    def __init__(self, table: Table[R], deadline: Callable[[R], float | None]) -> None:
        self._rows = table.rows
        self._deadline = deadline
        self._heap: list[tuple[float, int]] = []
        table.watch(self._changed)

    def passed(self, due: Callable[[float], bool]) -> Iterator[R]:
        """Each row is given once, so the caller must move or clear its deadline."""
        while self._heap:
            at, id = self._heap[0]
            current = self._is_current(at, id)
            if current and not due(at):
                return
            heappop(self._heap)
            if current:
                yield self._rows[id]

    def _is_current(self, at: float, id: int) -> bool:
        return id in self._rows and self._deadline(self._rows[id]) == at

    def _changed(self, old: R | None, new: R | None) -> None:
        if new is None or (at := self._deadline(new)) is None:
            return
        if old is None or self._deadline(old) != at:
            heappush(self._heap, (at, new.id))
            if len(self._heap) > 2 * len(self._rows) + _SLACK:
                self._heap = [entry for entry in set(self._heap) if self._is_current(*entry)]
                heapify(self._heap)
