"""The SQLite driver: write-ahead log, and every commit synced to disk.

A trip to the connection's thread costs more than most statements, so a transaction makes as few as
it can. Taking and dropping the lock touch one cached page and wait for nothing: they stay on the
event loop. Writes are held until the next trip, which is usually the commit's.
"""

import asyncio
import re
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
import msgspec

from onelane.bot.core.store import Conflict, StoreError
from onelane.storage.driver import Insert, Statement, Values, Write, check

T = TypeVar("T")
Errand = Callable[[sqlite3.Connection], T]

_BUSY_SECONDS = 2
_RETRY_SECONDS = 0.002
_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 67108864;
PRAGMA busy_timeout = 0;
"""


class SqliteDriver:
    is_shared = False

    def __init__(self, connection: aiosqlite.Connection, clock: Callable[[], float]) -> None:
        # aiosqlite has no public way to reach its connection, or to run a function on its thread.
        self._thread: Any = connection
        self._connection: sqlite3.Connection = self._thread._conn
        self._clock = clock
        self._held: Sequence[Write] = ()
        self._is_away = False  # until a trip comes back: one that is cancelled still runs

    @classmethod
    async def connect(cls, path: Path, clock: Callable[[], float] = time.time) -> "SqliteDriver":
        connection = await _open(path, isolation_level="IMMEDIATE")  # a write begins a transaction
        try:
            with _Translated():
                await connection.executescript(_PRAGMAS)
        except StoreError:
            await connection.close()
            raise
        return cls(connection, clock)

    @classmethod
    async def read_only(cls, path: Path) -> "SqliteDriver":
        return cls(await _open(f"{path.as_uri()}?mode=ro", uri=True), time.time)

    def listen(self, listener: Callable[[], None]) -> None:
        """A file has one hub, so there is nobody to hear from."""

    async def lock(self, sql: str, parameters: Values) -> tuple[Any, float]:
        await self._begin()
        with _Translated():
            [(value,)] = _run(self._connection, sql, parameters)
        return value, self._clock()

    async def lock_schema(self) -> None:
        await self._begin()

    async def snapshot(self) -> None:
        await self.execute("BEGIN")

    async def define(self, sql: str) -> None:
        await self.execute(sql)

    async def tables(self) -> list[str]:
        rows = await self.fetch(
            "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid"
        )
        return [name for (name,) in rows]

    async def columns(self, table: str) -> Mapping[str, str]:
        rows = await self.fetch("SELECT name, lower(type) FROM pragma_table_info($1)", [table])
        return {row[0]: row[1] for row in rows}

    async def fetch(self, sql: str, parameters: Values = ()) -> Sequence[Values]:
        return await self._trip(lambda it: _run(it, sql, parameters).fetchall())

    async def execute(self, sql: str, parameters: Values = ()) -> int:
        return await self._trip(lambda it: _run(it, sql, parameters).rowcount)

    async def write(self, writes: Sequence[Write]) -> None:
        if self._held:
            await self._trip(lambda it: None)
        self._held = writes

    async def commit(self) -> None:
        await self._trip(sqlite3.Connection.commit)

    async def rollback(self) -> None:
        self._held = ()
        with _Translated():
            await self._nearby(sqlite3.Connection.rollback)

    async def close(self) -> None:
        await self._thread.close()

    async def _begin(self) -> None:
        """Another process may hold the lock, such as `onelane token create`."""
        deadline = time.monotonic() + _BUSY_SECONDS
        with _Translated():
            while not await self._nearby(_try_to_begin):
                if time.monotonic() > deadline:
                    raise StoreError("database is locked")
                await asyncio.sleep(_RETRY_SECONDS)

    async def _nearby(self, errand: Errand[T]) -> T:
        return await self._trip(errand) if self._is_away or self._held else errand(self._connection)

    async def _trip(self, errand: Errand[T]) -> T:
        def on_the_thread() -> T:
            for write in writes:
                check(write, _make(self._connection, write))
            return errand(self._connection)

        writes, self._held, self._is_away = self._held, (), True
        with _Translated():
            answer: T = await self._thread._execute(on_the_thread)
        self._is_away = False
        return answer


async def _open(where: Path | str, **options: Any) -> aiosqlite.Connection:
    with _Translated():
        return await aiosqlite.connect(
            where, timeout=_BUSY_SECONDS, check_same_thread=False, **options
        )


def _try_to_begin(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if "SQLITE_BUSY" not in error.sqlite_errorname:
            raise
        return False
    return True


def _run(connection: sqlite3.Connection, sql: str, parameters: Values) -> sqlite3.Cursor:
    bound = [msgspec.json.encode(p).decode() if isinstance(p, list) else p for p in parameters]
    return connection.execute(_dialect(sql), bound)


def _make(connection: sqlite3.Connection, write: Write) -> int:
    if isinstance(write, Statement):
        return _run(connection, write.sql, write.parameters).rowcount
    if isinstance(write, Insert):
        rows = list(zip(*write.own.values(), strict=True))
        marks = ",".join([f"({','.join('?' * len(write.own))})"] * len(rows))
        values = [*write.shared.values(), *chain.from_iterable(rows)]
        return connection.execute(_dialect(write.sql(f"(VALUES {marks})")), values).rowcount
    sql = f"UPDATE {write.table} SET {' = ?, '.join(write.columns)} = ? WHERE id = ?"
    return connection.executemany(
        sql, zip(*write.columns.values(), write.ids, strict=True)
    ).rowcount


class _Translated:
    """SQLite's errors leave it as ours."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, sqlite3.Error):
            is_conflict = isinstance(error, sqlite3.IntegrityError)
            raise (Conflict if is_conflict else StoreError)(str(error)) from error


@lru_cache(512)
def _dialect(sql: str) -> str:
    sql = re.sub(r"= ANY\((\$\d+)\)", r"IN (SELECT value FROM json_each(\1))", sql)
    sql = sql.removesuffix(" FOR UPDATE")  # the transaction has locked the whole file
    # Only a key declared as INTEGER becomes the row id.
    return re.sub(r"\$(\d+)", r"?\1", sql).replace("BIGINT", "INTEGER")
