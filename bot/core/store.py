"""What the hub needs from a database."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar, cast

from msgspec import Struct

from onelane.bot.core.tables import R, Row

S = TypeVar("S", bound=Struct)


class StoreError(Exception):
    """The database failed. If it was committing, the outcome is unknown."""


class Conflict(StoreError):
    """A constraint or a guarded write refused the transaction, which changed nothing."""


class TableChanges:
    """What one transaction did to one table. An insert has no `before`; a delete has no `after`."""

    __slots__ = ("after", "before", "fields")

    def __init__(self) -> None:
        self.before: dict[int, Row] = {}
        self.after: dict[int, Row] = {}
        self.fields: set[str] = set()  # no others differ between a row's `before` and `after`


class Changes(dict[type[Row], TableChanges]):
    """What one transaction did. It has a key only for the tables that it changed."""

    def __missing__(self, kind: type[Row]) -> TableChanges:
        table = self[kind] = TableChanges()
        return table

    def before(self, kind: type[R]) -> Mapping[int, R]:
        return cast("Mapping[int, R]", self[kind].before if kind in self else {})

    def after(self, kind: type[R]) -> Mapping[int, R]:
        return cast("Mapping[int, R]", self[kind].after if kind in self else {})


class Commit(Struct, frozen=True):
    """What a model needs in order to catch up with one revision."""

    revision: int
    last_ids: dict[str, int]
    touched: dict[str, list[int]] | None  # None when there were too many to list


class Store(Protocol):
    is_shared: bool  # whether several replicas may use it at once

    def listen(self, listener: Callable[[], None]) -> None:
        """Call this when another replica has committed. A call can be missed."""

    async def lock(self) -> tuple[int, float]:
        """Begin a transaction that excludes every other. Return its revision and the time."""

    async def commits_since(self, revision: int) -> Sequence[Commit]:
        """Later commits, oldest first. Only recent ones are kept, but the newest always is."""

    async def rows(self, kind: type[R], ids: Sequence[int]) -> Sequence[R]: ...

    async def select(self, kind: type[S], query: str, *parameters: object) -> list[S]:
        """Run a named query. It does not see the open transaction's changes."""

    async def execute(self, query: str, *parameters: object) -> int:
        """Run a named statement on rows that are not resident. Return how many it changed."""

    async def expect(self, changes: Changes) -> None:
        """A hint that the commit will begin with these. Queries still do not see them."""

    async def commit(self, commit: Commit, changes: Changes) -> None: ...

    async def rollback(self) -> None: ...
