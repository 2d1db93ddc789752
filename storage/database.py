"""Opening the database that `DATABASE_URL` names."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.util import find_spec
from pathlib import Path

from onelane.bot.core.store import StoreError
from onelane.storage.driver import Driver
from onelane.storage.migrate import migrate, pulses_of, versions_of
from onelane.storage.sql import MIGRATIONS
from onelane.storage.sqlite import SqliteDriver
from onelane.storage.store import SqlStore

_SQLITE = "sqlite:///"
_POSTGRES = ("postgresql://", "postgres://")
_IDLE_SECONDS = 10.0
COPY_IDLE_SECONDS = 3600.0  # a copy holds up no hub
_GONE_SECONDS = 30  # several times the longest gap between a running replica's pulses
_OLDER_HUB = "an older Onelane is running on it. Restart the hub, which upgrades it, and try again"


class FileInUse(StoreError):
    """A hub has the SQLite file."""


def is_postgres(url: str) -> bool:
    return url.startswith(_POSTGRES)


def sqlite_path(url: str) -> Path:
    if not url.startswith(_SQLITE) or url == _SQLITE:
        raise StoreError(
            "DATABASE_URL must look like sqlite:///relative, sqlite:////absolute or "
            "postgresql://user:password@host/name"
        )
    return Path(url.removeprefix(_SQLITE)).expanduser().resolve()


@asynccontextmanager
async def open_store(url: str, idle_seconds: float = _IDLE_SECONDS) -> AsyncIterator[SqlStore]:
    """Open and migrate a hub's database."""
    async with connected(url, idle_seconds) as driver:
        await migrate(driver)
        yield SqlStore(driver)


@asynccontextmanager
async def beside_the_hub(url: str) -> AsyncIterator[SqlStore]:
    """For a command that changes what a hub may be using. Migrating would stop an older hub."""
    if is_postgres(url):
        driver = await _connect_postgres(url, _IDLE_SECONDS)
    elif (path := sqlite_path(url)).exists():
        driver = await SqliteDriver.connect(path)
    else:
        async with open_store(url) as store:
            yield store
        return
    try:
        if (versions := await versions_of(driver)) != MIGRATIONS.keys():
            if versions and driver.is_shared and await _has_running_replica(driver):
                raise StoreError(_OLDER_HUB)
            await _migrate_alone(url)
        yield SqlStore(driver)
    finally:
        await driver.close()


async def _has_running_replica(driver: Driver) -> bool:
    return any(time.time() - it.seen_at < _GONE_SECONDS for it in await pulses_of(driver))


async def _migrate_alone(url: str) -> None:
    try:
        async with open_store(url):
            pass
    except FileInUse:
        raise StoreError(_OLDER_HUB) from None


@asynccontextmanager
async def connected(url: str, idle_seconds: float) -> AsyncIterator[Driver]:
    """A connection that may write. It may be silent in a transaction for `idle_seconds`."""
    async with AsyncExitStack() as stack:
        if is_postgres(url):
            driver = await _connect_postgres(url, idle_seconds)
        else:
            stack.enter_context(sole_hub(sqlite_path(url)))
            driver = await SqliteDriver.connect(sqlite_path(url))
        stack.push_async_callback(driver.close)
        await driver.check_encoding()
        yield driver


@asynccontextmanager
async def reading(url: str) -> AsyncIterator[Driver]:
    """One moment of a database, which a hub may be using. Nothing is migrated or changed."""
    if is_postgres(url):
        driver = await _connect_postgres(url, COPY_IDLE_SECONDS)
    elif (path := sqlite_path(url)).is_file():
        driver = await SqliteDriver.read_only(path)
    else:
        raise StoreError(f"{path} does not exist")
    try:
        await driver.snapshot()
        yield driver
    finally:
        await driver.close()


async def _connect_postgres(url: str, idle_seconds: float) -> Driver:
    if find_spec("asyncpg") is None:
        raise StoreError("PostgreSQL needs asyncpg. Install `onelane[postgres]`")
    from onelane.storage.postgres import PostgresDriver

    return await PostgresDriver.connect(url, idle_seconds)


@contextmanager
def sole_hub(path: Path) -> Iterator[None]:
    """The kernel holds this lock, so a hub that was killed leaves nothing stale behind."""
    import filelock  # slow to import, and commands that run beside a hub take no lock

    lock = filelock.FileLock(f"{path}.lock", blocking=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock.acquire()
        if not path.exists():
            path.touch(mode=0o600)
    except filelock.Timeout:
        raise FileInUse(
            f"another hub is already using {path}. Stop it, or give this one its own DATABASE_URL"
        ) from None
    except OSError as error:
        raise StoreError(f"{error}. Set DATABASE_URL to a place that can be written") from error
    try:
        yield
    finally:
        lock.release()
