"""The SQLite driver: write-ahead log, and every commit synced to disk.

A trip to the connection's thread costs more than most statements, so a transaction makes as few as
it can. Taking and dropping the lock touch one cached page and wait for nothing: they stay on the
event loop. Writes are held until the next trip, which is usually the commit's.
"""

import asyncio
import re
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import aiosqlite
import msgspec

from onelane.bot.core.store import Conflict, StoreError
from onelane.storage.driver import Insert, Statement, Values, Write, check

T = TypeVar("T")

_BUSY_SECONDS = 2
_RETRY_SECONDS = 0.002
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid"
_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 67108864;
PRAGMA temp_store = MEMORY;
PRAGMA busy_timeout = 0;
"""


class _BatchingConnection(sqlite3.Connection):
    """It holds writes until its next statement or commit, which aiosqlite runs on its thread."""

    held: Sequence[Write] = ()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if self.held:
            self._write_held()
        return super().execute(sql, parameters)

    def commit(self) -> None:
        self._write_held()
        super().commit()

    def rollback(self) -> None:
        self.held = ()
        super().rollback()

    def _write_held(self) -> None:
        writes, self.held = self.held, ()
        cursor = self.cursor()
        for write in writes:
            check(write, _make(cursor, write).rowcount)


class SqliteDriver:
    is_shared = False

    def __init__(
        self,
        threaded: aiosqlite.Connection,
        direct: _BatchingConnection,
        clock: Callable[[], float],
    ) -> None:
        """One connection: through its thread, and directly for when that thread is idle."""
        self._threaded = threaded
        self._direct = direct
        self._clock = clock
        self._is_away = False  # until a trip comes back: one that is cancelled still runs

    @classmethod
    async def connect(cls, path: Path, clock: Callable[[], float] = time.time) -> "SqliteDriver":
        threaded, direct = await _open(path, "rwc")
        try:
            with _translated:
                await threaded.executescript(_PRAGMAS)
        except StoreError:
            await threaded.close()
            raise
        return cls(threaded, direct, clock)

    @classmethod
    async def read_only(cls, path: Path) -> "SqliteDriver":
        return cls(*await _open(path, "ro"), time.time)

    def listen(self, listener: Callable[[], None]) -> None:
        """A file has one hub, so there is nobody to hear from."""

    async def lock(self, sql: str, parameters: Values) -> tuple[Any, float]:
        await self.lock_schema()
        with _translated:
            [(value,)] = self._direct.cursor().execute(_dialect(sql), parameters)
        return value, self._clock()

    async def check_encoding(self) -> None:
        """SQLite's text is always Unicode."""

    async def lock_schema(self) -> None:
        """Any transaction locks the whole file. So may another process, such as `onelane token`."""
        if self._is_away or self._direct.held:
            await self.flush()
        deadline = time.monotonic() + _BUSY_SECONDS
        while not _try_to_begin(self._direct):
            if time.monotonic() > deadline:
                raise StoreError("database is locked")
            await asyncio.sleep(_RETRY_SECONDS)

    async def snapshot(self) -> None:
        await self.execute("BEGIN")

    async def define(self, sql: str) -> None:
        if " DROP CONSTRAINT " not in sql:  # SQLite cannot, and so it keeps them all
            await self.execute(sql)

    async def tables(self) -> list[str]:
        return [name for (name,) in await self.fetch(_TABLES)]

    async def columns(self, table: str) -> Mapping[str, str]:
        rows = await self.fetch("SELECT name, lower(type) FROM pragma_table_info($1)", [table])
        return {row[0]: row[1] for row in rows}

    async def fetch(self, sql: str, parameters: Values = ()) -> Sequence[Values]:
        rows = await self._trip(self._threaded.execute_fetchall(_dialect(sql), _bound(parameters)))
        return cast("Sequence[Values]", rows)

    async def execute(self, sql: str, parameters: Values = ()) -> int:
        cursor = await self._trip(self._threaded.execute(_dialect(sql), _bound(parameters)))
        return cursor.rowcount

    async def write(self, writes: Sequence[Write]) -> None:
        if self._is_away or self._direct.held:
            await self.flush()
        self._direct.held = writes

    async def commit(self) -> None:
        await self._trip(self._threaded.commit())

    async def rollback(self) -> None:
        if self._is_away:
            await self._trip(self._threaded.rollback())
        else:
            with _translated:
                self._direct.rollback()

    async def close(self) -> None:
        await self._threaded.close()

    async def flush(self) -> None:
        """An empty statement waits for earlier trips, and makes the writes that are held."""
        await self.fetch("")

    async def _trip(self, call: Awaitable[T]) -> T:
        self._is_away = True
        with _translated:
            answer = await call
        self._is_away = False
        return answer


async def _open(path: Path, mode: str) -> tuple[aiosqlite.Connection, _BatchingConnection]:
    opened = []

    class Remembered(_BatchingConnection):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            opened.append(self)

    with _translated:
        threaded = await aiosqlite.connect(
            f"{path.as_uri()}?mode={mode}",
            uri=True,
            factory=Remembered,
            timeout=_BUSY_SECONDS,
            check_same_thread=False,
            isolation_level="IMMEDIATE",  # a write begins a transaction
        )
    return threaded, opened.pop()


def _try_to_begin(connection: sqlite3.Connection) -> bool:
    try:
        connection.cursor().execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        if "SQLITE_BUSY" not in getattr(error, "sqlite_errorname", ""):
            raise StoreError(str(error)) from error
        return False
    return True


def _bound(parameters: Values) -> Values:
    return [msgspec.json.encode(p).decode() if isinstance(p, list) else p for p in parameters]


def _make(cursor: sqlite3.Cursor, write: Write) -> sqlite3.Cursor:
    if isinstance(write, Statement):
        return cursor.execute(_unjournalled(write.sql), _bound(write.parameters))
    if isinstance(write, Insert):
        rows = list(zip(*write.own.values(), strict=True))
        marks = ",".join([f"({','.join('?' * len(write.own))})"] * len(rows))
        values = [*write.shared.values(), *chain.from_iterable(rows)]
        return cursor.execute(_unjournalled(write.sql(f"(VALUES {marks})")), values)
    sql = f"UPDATE {write.table} SET {' = ?, '.join(write.columns)} = ? WHERE id = ?"
    return cursor.executemany(sql, zip(*write.columns.values(), write.ids, strict=True))


class _Translated:
    """SQLite's errors leave it as ours."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, sqlite3.Error):
            is_conflict = isinstance(error, sqlite3.IntegrityError)
            raise (Conflict if is_conflict else StoreError)(str(error)) from error


_translated = _Translated()


@lru_cache(512)
def _unjournalled(sql: str) -> str:
    """A write that fails is always rolled back with others, so it needs no journal of its own."""
    return re.sub(r"^(INSERT|UPDATE) ", r"\1 OR FAIL ", _dialect(sql))


@lru_cache(512)
def _dialect(sql: str) -> str:
    sql = re.sub(r"= ANY\((\$\d+)\)", r"IN (SELECT value FROM json_each(\1))", sql)
    sql = sql.removesuffix(" FOR UPDATE")  # the transaction has locked the whole file
    # Only a key declared as INTEGER becomes the row id.
    return re.sub(r"\$(\d+)", r"?\1", sql).replace("BIGINT", "INTEGER")
