"""The PostgreSQL driver: one connection, opened again whenever it is lost."""

import re
import ssl
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import zip_longest
from typing import Any, TypeVar

import asyncpg
import structlog

from onelane.bot.core.store import Conflict, StoreError
from onelane.storage.driver import Insert, Statement, Values, Write, check
from onelane.storage.postgres_url import CONNECT_SECONDS, NO_CHANNEL_BINDING, Dsn, translate

T = TypeVar("T")

_MIGRATION_SECONDS = 3600
_OUR_LOCKS = 0x4F4E454C
_FAULTS_OF_THE_DATA = ("22", "23", "54")  # SQLSTATE classes: bad value, constraint, too large
_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second stores whatever bytes it is given
_UNTRUSTED = (
    "Use the host name on the certificate, and add sslrootcert=FILE to the URL if your host has "
    "a certificate authority of its own"
)

# Every query has an index made for it. Left free, the planner scans a table that is nearly
# empty, and keeps that plan while an import fills it.
_SESSION = """
SET application_name = onelane;
SET synchronous_commit = on;
SET default_transaction_isolation = 'read committed';
SET jit = off;
SET enable_seqscan = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET idle_in_transaction_session_timeout = {idle:.0f};
SET lock_timeout = {lock:.0f};
SELECT set_config(name, 'lz4', false) FROM pg_settings
WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);
"""

# The server's own timeout misses a client that froze in the middle of a statement.
_EVICT = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = 'onelane' AND usename = current_user AND datname = current_database()
AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $1)
AND pid IN (
    SELECT pid FROM pg_locks WHERE relation = 'seat'::regclass AND mode <> 'AccessShareLock'
)
"""

_TABLES = "SELECT relname FROM pg_class WHERE relnamespace = $1 AND relkind = 'r' ORDER BY oid"

_COLUMNS = """
SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""

log = structlog.get_logger()


class PostgresDriver:
    is_shared = True

    def __init__(self, url: str, idle_seconds: float, clock: Callable[[], float] | None) -> None:
        self._url = url
        self._idle_seconds = idle_seconds
        self._clock = clock
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None
        self._is_closed = False
        self._schema = 0  # its oid, so that seats in other schemas share no lock and no channel
        self._columns: dict[str, Mapping[str, str]] = {}
        self._listener: Callable[[], None] = lambda: None

    @classmethod
    async def connect(
        cls, url: str, idle_seconds: float, clock: Callable[[], float] | None = None
    ) -> "PostgresDriver":
        """A transaction that is silent for `idle_seconds` is taken for frozen, and ended."""
        driver = cls(url, idle_seconds, clock)
        await driver._open()
        return driver

    def listen(self, listener: Callable[[], None]) -> None:
        self._listener = listener

    async def lock(self, sql: str, parameters: Values) -> tuple[Any, float]:
        await self._begin("BEGIN")
        try:
            [(value, now)] = await self.fetch(_timed(sql), parameters)
        except StoreError as error:
            if not isinstance(error.__cause__, asyncpg.LockNotAvailableError):
                raise
            await self.rollback()
            if await self.fetch(_EVICT, [self._idle_seconds]):
                log.warning("frozen_replica_disconnected")
            await self._begin("BEGIN")
            [(value, now)] = await self.fetch(_timed(sql), parameters)
        return value, now if self._clock is None else self._clock()

    async def check_encoding(self) -> None:
        [(encoding,)] = await self.fetch("SHOW server_encoding")
        if encoding not in _ENCODINGS:
            raise StoreError(
                f"its encoding is {encoding}, which cannot hold all text. Make one with `createdb "
                "--encoding=UTF8 --locale=C --template=template0 NAME`. If this one has Onelane's "
                "data, move it with `onelane backup` and `onelane restore`"
            )

    async def lock_schema(self) -> None:
        await self._begin("BEGIN; SET LOCAL lock_timeout = 0")
        lock = f"SELECT pg_advisory_xact_lock({_OUR_LOCKS}, {self._schema % 2**31})"
        await self._checked(self._live.execute(lock, timeout=_MIGRATION_SECONDS))

    async def snapshot(self) -> None:
        await self._begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    async def define(self, sql: str) -> None:
        self._columns.clear()
        if sql.startswith(("CREATE", "ALTER", "DROP")):
            # Text then sorts by code point, as in SQLite and Python, whatever the server's locale.
            sql = re.sub(r"(?<!AS )\bTEXT\b", 'TEXT COLLATE "C"', sql)
            # A table cannot be altered while checks of its foreign keys are waiting.
            sql = f"SET CONSTRAINTS ALL IMMEDIATE; {sql}; SET CONSTRAINTS ALL DEFERRED"
        await self._checked(self._live.execute(sql, timeout=_MIGRATION_SECONDS))

    async def tables(self) -> list[str]:
        return [name for (name,) in await self.fetch(_TABLES, [self._schema])]

    async def columns(self, table: str) -> Mapping[str, str]:
        if not self._columns.get(table):
            self._columns[table] = {row[0]: row[1] for row in await self.fetch(_COLUMNS, [table])}
        return self._columns[table]

    async def fetch(self, sql: str, parameters: Values = ()) -> Sequence[Values]:
        return await self._checked(self._live.fetch(sql, *parameters))  # type: ignore[arg-type]

    async def execute(self, sql: str, parameters: Values = ()) -> int:
        count = (await self._checked(self._live.execute(sql, *parameters))).rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    async def write(self, writes: Sequence[Write]) -> None:
        """Only one table's writes need an order, so a statement takes the next of each table's."""
        by_table = defaultdict[str, list[Write]](list)
        for write in writes:
            by_table[write.table].append(write)
        for layer in zip_longest(*by_table.values()):
            together = list(filter(None, layer))
            parts = [await self._statement(write) for write in together]
            sql = _as_one(*((sql, len(parameters)) for sql, parameters in parts))
            [counts] = await self.fetch(sql, [it for _, parameters in parts for it in parameters])
            for write, changed in zip(together, counts, strict=True):
                check(write, changed)

    async def flush(self) -> None:
        """No write is ever held."""

    async def commit(self) -> None:
        await self.execute(f"NOTIFY {self._channel}; COMMIT")

    async def rollback(self) -> None:
        if self._connection is not None and not self._connection.is_closed():
            await self.execute("ROLLBACK")

    async def close(self) -> None:
        self._is_closed = True
        connection, self._connection = self._connection, None
        if connection is not None:
            try:
                await self._checked(connection.close(timeout=CONNECT_SECONDS))
            except StoreError as error:
                log.warning("database_close_failed", error=str(error))

    @property
    def _channel(self) -> str:
        return f"onelane_{self._schema}"

    @property
    def _live(self) -> "asyncpg.Connection[asyncpg.Record]":
        """Only `_begin` reconnects: the rest of a lost transaction must not run without it."""
        if self._connection is None:
            raise StoreError("the connection to PostgreSQL was lost")
        return self._connection

    async def _begin(self, sql: str) -> None:
        try:
            await self.execute(sql)
        except StoreError:
            if self._is_closed:
                raise
            await self._open()
            await self.execute(sql)

    async def _open(self) -> None:
        self._hang_up()
        try:
            self._connection = await self._dial(translate(self._url))
        except (ValueError, IndexError):
            # The parser's words can quote part of a password.
            raise StoreError(
                "the URL must look like postgresql://user:password@host:5432/name, "
                "with any punctuation in the password percent-encoded"
            ) from None
        try:
            await self._prepare()
        except StoreError:
            self._hang_up()
            raise

    async def _dial(self, dsn: Dsn) -> "asyncpg.Connection[asyncpg.Record]":
        answer_seconds = max(3 * self._idle_seconds, 10)
        try:
            connection = await self._checked(
                asyncpg.connect(
                    dsn.url, timeout=dsn.connect_seconds, command_timeout=answer_seconds
                )
            )
        except StoreError as error:
            problem = [str(error)]
            if dsn.wanted_channel_binding and isinstance(error.__cause__, OSError):
                problem.append(NO_CHANNEL_BINDING)
            if isinstance(error.__cause__, ssl.SSLCertVerificationError):
                problem.append(_UNTRUSTED)
            raise StoreError(". ".join(problem)) from error
        if dsn.wanted_channel_binding and not self._schema:  # once, not at each reconnection
            log.warning("channel_binding_replaced", detail=NO_CHANNEL_BINDING)
        return connection

    async def _prepare(self) -> None:
        await self.execute(
            _SESSION.format(idle=self._idle_seconds * 1e3, lock=self._idle_seconds * 1.2e3)
        )
        found = await self.fetch("SELECT oid FROM pg_namespace WHERE nspname = current_schema()")
        if not found:
            raise StoreError("no schema in its search_path exists. Create one")
        self._schema = found[0][0]
        await self._checked(self._live.add_listener(self._channel, self._notified))

    def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None and not connection.is_closed():
            connection.terminate()

    def _notified(self, connection: object, pid: int, channel: str, payload: object) -> None:
        if self._connection is not None and pid != self._connection.get_server_pid():
            self._listener()

    async def _statement(self, write: Write) -> tuple[str, Values]:
        if isinstance(write, Statement):
            return write.sql, write.parameters
        table = write.table
        if isinstance(write, Insert):
            source = await self._unnest(table, list(write.own), after=len(write.shared))
            return write.sql(source), [*write.shared.values(), *write.own.values()]
        source = await self._unnest(table, ["id", *write.columns])
        assignments = ", ".join(f"{name} = given.{name}" for name in write.columns)
        sql = f"UPDATE {table} SET {assignments} FROM {source} WHERE {table}.id = given.id"
        return sql, [write.ids, *write.columns.values()]

    async def _unnest(self, table: str, columns: Sequence[str], after: int = 0) -> str:
        """Any number of rows in one statement, as an array for each column."""
        types = await self.columns(table)
        arrays = ", ".join(f"${n}::{types[name]}[]" for n, name in enumerate(columns, after + 1))
        return f"unnest({arrays}) AS given ({', '.join(columns)})"

    async def _checked(self, call: Awaitable[T]) -> T:
        try:
            return await call
        except asyncpg.PostgresError as error:
            # The error's detail quotes rows, which whoever is told of it may have no right to see.
            is_ours = str(getattr(error, "sqlstate", "")).startswith(_FAULTS_OF_THE_DATA)
            raise (Conflict if is_ours else StoreError)(error.args[0]) from error
        except (asyncpg.InterfaceError, asyncpg.InternalClientError, OSError) as error:
            self._hang_up()
            raise StoreError(str(error) or "PostgreSQL did not answer") from error


@lru_cache(512)
def _as_one(*parts: tuple[str, int]) -> str:
    """Each part is a statement and its number of parameters. The whole gives their row counts."""
    steps, taken = [], 0
    for number, (sql, parameters) in enumerate(parts):
        pieces = re.split(r"(?<=\$)(\d+)", sql)
        pieces[1::2] = (str(int(mark) + taken) for mark in pieces[1::2])
        steps.append(f"w{number} AS ({''.join(pieces)} RETURNING 1)")
        taken += parameters
    counts = (f"(SELECT count(*) FROM w{number})" for number in range(len(parts)))
    return f"WITH {', '.join(steps)} SELECT {', '.join(counts)}"


@cache
def _timed(sql: str) -> str:
    now = "CAST(extract(epoch FROM clock_timestamp()) AS DOUBLE PRECISION)"
    return f"WITH locked AS ({sql}) SELECT *, {now} FROM locked"
