"""A seat's live state, in memory. The database can always rebuild it."""

import asyncio
from collections.abc import Sequence

from bot.access.rows import Access
from bot.allocator.state import Allocator
from bot.blockers.agenda import Agenda
from bot.blockers.rows import Blockers
from bot.bridge.rows import Bridge
from bot.github.rows import Watch
from bot.outbox import Outbox
from bot.store import Store
from bot.tables import Row, Tables

_ROWS_PER_SLICE = 5_000


class Model:
    def __init__(self) -> None:
        self.revision = 0
        self.last_ids: dict[str, int] = {}
        self.tables = Tables()
        self.outbox = Outbox(self.tables)
        self.bridge = Bridge(self.tables)
        self.blockers = Blockers(self.tables)
        self.agenda = Agenda(self.blockers)
        self.allocator = Allocator(self.tables)
        self.watch = Watch(self.tables)
        self.access = Access(self.tables)

    @classmethod
    async def load(cls, store: Store, revision: int) -> "Model":
        model = cls()
        for kind in model.tables:
            await model._put_all(await store.select(kind, f"resident_{kind.table}"))
        for commit in await store.commits_since(revision - 1):
            model.revision, model.last_ids = commit.revision, commit.last_ids
        return model

    async def _put_all(self, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), _ROWS_PER_SLICE):
            put = self.tables[type(rows[0])].put
            for row in rows[start : start + _ROWS_PER_SLICE]:
                put(row)
            await asyncio.sleep(0)
