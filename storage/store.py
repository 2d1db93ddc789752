"""The writer's `Store`, on any driver."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from onelane.bot.core.store import Changes, Commit, StoreError
from onelane.bot.core.tables import R
from onelane.storage.codec import codec_for
from onelane.storage.driver import Driver, Write
from onelane.storage.head_start import HeadStart
from onelane.storage.sql import MIGRATIONS, QUERIES
from onelane.storage.writes import records_of, writes_for

S = TypeVar("S", bound=Struct)

_ROWS_PER_TRIP = 2_000  # between trips, the event loop serves others


class SqlStore:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.is_shared = driver.is_shared
        self._head_start = HeadStart(driver)

    def listen(self, listener: Callable[[], None]) -> None:
        self.driver.listen(listener)

    async def lock(self) -> tuple[int, float]:
        revision, now = await self.driver.lock(QUERIES["lock_seat"], [max(MIGRATIONS)])
        if revision is None:
            raise StoreError("a newer Onelane has upgraded it. Upgrade this replica too")
        return revision, now

    async def commits_since(self, revision: int) -> Sequence[Commit]:
        return await self.select(Commit, "commits_since", revision)

    async def rows(self, kind: type[R], ids: Sequence[int]) -> Sequence[R]:
        sql = f"SELECT * FROM {kind.table} WHERE id = ANY($1) ORDER BY id"
        await self._head_start.take_back()
        return codec_for(kind).decode(await self.driver.fetch(sql, [list(ids)]))

    async def select(self, kind: type[S], query: str, *parameters: object) -> list[S]:
        await self._head_start.take_back()
        return codec_for(kind).decode(await self.driver.fetch(QUERIES[query], parameters))

    async def execute(self, query: str, *parameters: object) -> int:
        await self._head_start.take_back()
        return await self.driver.execute(QUERIES[query], parameters)

    async def expect(self, changes: Changes) -> None:
        if sum(len(table.after) for table in changes.values()) <= _ROWS_PER_TRIP:
            await self._head_start.send(changes)

    async def commit(self, commit: Commit, changes: Changes) -> None:
        left = await self._head_start.finish(changes)
        trip: list[Write] = []
        rows = 0
        for write in chain(writes_for(left), records_of(commit)):
            if rows >= _ROWS_PER_TRIP:
                await self.driver.write(trip)
                trip, rows = [], 0
            trip.append(write)
            rows += write.rows
        await self.driver.write(trip)
        await self.driver.commit()

    async def rollback(self) -> None:
        try:
            await self._head_start.take_back()
        finally:
            await self.driver.rollback()
