"""A seat's live state, in memory. The database can always rebuild it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from onelane.bot.core.errors import StepIsAside
from onelane.bot.core.store import Store
from onelane.bot.core.tables import Row, Tables

P = TypeVar("P")

_ROWS_PER_SLICE = 5_000


class Model(dict[object, Any]):
    """Each feature's part, by its class: `model[Outbox]`."""

    def __init__(self, parts: Sequence["Part"]) -> None:
        self.revision = 0
        self.last_ids: dict[str, int] = {}
        self.tables = Tables()
        self.withheld: dict[object, tuple[object, str]] = {}  # each with the step that upholds it
        self.barred_until: str | None = None  # the step that is to end a bulk change
        for part in parts:
            self[part] = part(self)

    if TYPE_CHECKING:  # at run time it is the dictionary's own, which is faster

        def __getitem__(self, part: type[P]) -> P: ...  # type: ignore[override]

    def __missing__(self, part: object) -> NoReturn:
        raise StepIsAside(self.withheld[part][1])

    def withhold(self, parts: Mapping[object, str]) -> None:
        """Refuse to give out these parts, and no others."""
        self.update((part, state) for part, (state, _) in self.withheld.items())
        self.withheld = {part: (self.pop(part), step) for part, step in parts.items()}

    async def load(self, store: Store, revision: int) -> None:
        for kind in self.tables:
            await self._put_all(await store.select(kind, f"resident_{kind.table}"))
        for commit in await store.commits_since(revision - 1):
            self.revision, self.last_ids = commit.revision, commit.last_ids

    async def _put_all(self, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), _ROWS_PER_SLICE):
            put = self.tables[type(rows[0])].put
            for row in rows[start : start + _ROWS_PER_SLICE]:
                put(row)
            await asyncio.sleep(0)


Part = Callable[[Model], object]  # a class, which adds its tables and may read earlier parts
