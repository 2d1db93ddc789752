"""The little that differs between databases.

SQL is written once, in PostgreSQL's dialect: `$1` placeholders, and `= ANY($1)` for a list.
A driver raises only `StoreError`, or `Conflict` for a broken constraint.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

from onelane.bot.core.store import Conflict

Values = Sequence[Any]


class Statement(NamedTuple):
    table: str
    rows: int
    sql: str
    parameters: Values


class Insert(NamedTuple):
    """Rows, by column. A value that they all have is sent once, and costs next to nothing."""

    table: str
    rows: int
    shared: Mapping[str, Any]
    own: Mapping[str, Values]  # never empty

    def sql(self, source: str) -> str:
        """`source` yields the rows' own values. Its parameters follow the shared ones."""
        names = ", ".join((*self.shared, *self.own))
        return (
            f"INSERT INTO {self.table} ({names}) SELECT {_marks(len(self.shared))}* FROM {source}"
        )


class Update(NamedTuple):
    """New values for each row, by column. Rows change in this order."""

    table: str
    rows: int
    ids: Values
    columns: Mapping[str, Values]


Write = Statement | Insert | Update  # each must change exactly its `rows`

MOST_ROWS = 500  # in one write: SQLite allows a statement 32,766 parameters


class Driver(Protocol):
    is_shared: bool

    def listen(self, listener: Callable[[], None]) -> None: ...

    async def lock(self, sql: str, parameters: Values) -> tuple[Any, float]:
        """Begin a transaction with this statement. Return its one value, and the time after it."""

    async def check_encoding(self) -> None:
        """Refuse a database that cannot hold all text. It can still be read."""

    async def lock_schema(self) -> None:
        """Begin a transaction that excludes every other migration."""

    async def snapshot(self) -> None:
        """Begin a transaction that sees one moment, and holds up no writer."""

    async def define(self, sql: str) -> None:
        """Run a statement of a migration."""

    async def tables(self) -> list[str]:
        """Their names, oldest first. A PostgreSQL schema may also hold tables that are not ours."""

    async def columns(self, table: str) -> Mapping[str, str]:
        """Names and lowercase types, in order. A table that does not exist has none."""

    async def fetch(self, sql: str, parameters: Values = ()) -> Sequence[Values]: ...

    async def execute(self, sql: str, parameters: Values = ()) -> int:
        """Return the number of rows changed."""

    async def write(self, writes: Sequence[Write]) -> None:
        """Make them in order, and `check` each. The next call may be the one that fails."""

    async def flush(self) -> None:
        """Make now any writes that are being held for the next call."""

    async def commit(self) -> None: ...

    async def rollback(self) -> None: ...

    async def close(self) -> None: ...


def check(write: Write, changed: int) -> None:
    if changed != write.rows:
        raise Conflict(
            f"expected to change {write.rows} rows of {write.table}, and found {changed}"
        )


@cache
def _marks(count: int) -> str:
    return "".join(f"${n}, " for n in range(1, count + 1))
