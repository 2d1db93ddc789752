"""Finding the rows whose time has come, without looking at the others."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Generic

from onelane.bot.core.tables import R, Table

_SLACK = 1_000


class Deadlines(Generic[R]):
    def __init__(self, table: Table[R], deadline: Callable[[R], float | None]) -> None:
        self._rows = table.rows
        self._deadline = deadline
        self._times: list[float] = []  # a heap
        self._ids: dict[float, list[int]] = {}  # by time: a round's leases share theirs
        self._added = 0  # since the ids that are out of date were last dropped
        table.watch(self._changed, leavers=False)

    def passed(self, due: Callable[[float], bool]) -> Iterator[R]:
        """Each row is given once, so the caller must move or clear its deadline."""
        rows = self._rows
        while self._times:
            ids = self._ids[at := self._times[0]]
            while ids and (ids[-1] not in rows or self._deadline(rows[ids[-1]]) != at):
                ids.pop()
            if ids and not due(at):
                return
            del self._ids[heappop(self._times)]
            for id in sorted(ids):
                if id in rows and self._deadline(rows[id]) == at:
                    yield rows[id]

    def _changed(self, old: R | None, new: R | None) -> None:
        if new is None or (at := self._deadline(new)) is None:
            return
        if old is None or self._deadline(old) != at:
            if (ids := self._ids.get(at)) is None:
                ids = self._ids[at] = []
                heappush(self._times, at)
            ids.append(new.id)
            self._added += 1
            if self._added > 2 * len(self._rows) + _SLACK:
                self._start_afresh()

    def _start_afresh(self) -> None:
        self._times, self._ids, self._added = [], {}, 0
        for row in self._rows.values():
            self._changed(None, row)
