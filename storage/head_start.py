"""Writing the first part of a large transaction while the rest of it is being decided.

It changes only how long a commit takes. The writes follow a savepoint, and are taken back if the
transaction then reads, or changes one of those rows again, or if a constraint refuses them.
"""

import asyncio
from collections.abc import Sequence
from itertools import islice
from operator import is_

from onelane.bot.core.store import Changes, Conflict, TableChanges
from onelane.bot.core.tables import Row
from onelane.storage.driver import Driver, Write
from onelane.storage.writes import writes_for


class HeadStart:
    """One transaction's. Until something is sent, it costs nothing."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._sent = Changes()
        self._writing: asyncio.Task[bool] | None = None

    async def send(self, changes: Changes) -> None:
        """Start on whatever is new in them, and return while the database works."""
        writes = list(writes_for(self._unsent(changes)))  # while it works on the last lot
        if self._writing is None:
            await self._driver.execute("SAVEPOINT head_start")
        elif not await self._stands(changes):
            return
        self._sent = Changes((kind, _copy(it)) for kind, it in changes.items())
        self._writing = asyncio.create_task(self._write(writes))
        await asyncio.sleep(0)  # the task begins
        await asyncio.sleep(0)  # and the loop sends what it has put in a socket's buffer

    async def finish(self, changes: Changes) -> Changes:
        """Those that the commit has still to write."""
        if self._writing is not None and await self._stands(changes):
            changes = self._unsent(changes)
            self._sent, self._writing = Changes(), None
        return changes

    async def take_back(self) -> None:
        if (writing := self._writing) is not None:
            self._sent, self._writing = Changes(), None
            await writing
            await self._driver.execute("ROLLBACK TO head_start")

    async def _stands(self, changes: Changes) -> bool:
        """Whether all that was sent is written, and still true. If not, it is taken back."""
        is_true = all(_begins_with(changes[kind], it) for kind, it in self._sent.items())
        if is_true and self._writing and await self._writing:
            return True
        await self.take_back()
        return False

    async def _write(self, writes: Sequence[Write]) -> bool:
        try:
            await self._driver.write(writes)
            await self._driver.flush()
        except Conflict:
            return False  # if the fault is in the rows, the commit will meet it too
        return True

    def _unsent(self, changes: Changes) -> Changes:
        tails = {kind: _tail(changes[kind], it) for kind, it in self._sent.items()}
        return Changes(changes | tails)


# A table's changes are in the order in which its rows first changed, so later ones only follow.


def _begins_with(table: TableChanges, head: TableChanges) -> bool:
    rows, first = table.after.values(), head.after.values()
    return len(rows) >= len(first) and all(map(is_, rows, first))


def _tail(table: TableChanges, head: TableChanges) -> TableChanges:
    tail = TableChanges()
    tail.before, tail.after = _beyond(table.before, head.before), _beyond(table.after, head.after)
    tail.fields = set(table.fields)
    return tail


def _beyond(rows: dict[int, Row], first: dict[int, Row]) -> dict[int, Row]:
    return dict(islice(rows.items(), len(first), None)) if len(rows) > len(first) else {}


def _copy(table: TableChanges) -> TableChanges:
    copy = TableChanges()
    copy.before, copy.after = table.before.copy(), table.after.copy()
    return copy
