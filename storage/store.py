"""The writer's `Store`, on any driver."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from onelane.bot.core.store import Changes, Commit, StoreError
from onelane.bot.core.tables import R
from onelane.storage.codec import codec_for
from onelane.storage.driver import Driver, Write
from onelane.storage.sql import MIGRATIONS, QUERIES
from onelane.storage.writes import writes_for

S = TypeVar("S", bound=Struct)

_ROWS_PER_TRIP = 2_000  # between trips, the event loop serves others


class SqlStore:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.is_shared = driver.is_shared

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
        return codec_for(kind).decode(await self.driver.fetch(sql, [list(ids)]))

    async def select(self, kind: type[S], query: str, *parameters: object) -> list[S]:
        return codec_for(kind).decode(await self.driver.fetch(QUERIES[query], parameters))

    async def execute(self, query: str, *parameters: object) -> int:
        return await self.driver.execute(QUERIES[query], parameters)

    async def commit(self, commit: Commit, changes: Changes) -> None:
        trip: list[Write] = []
        rows = 0
        for write in writes_for(commit, changes):
            if rows >= _ROWS_PER_TRIP:
                await self.driver.write(trip)
                trip, rows = [], 0
            trip.append(write)
            rows += write.rows
        await self.driver.write(trip)
        await self.driver.commit()

    async def rollback(self) -> None:
        await self.driver.rollback()
