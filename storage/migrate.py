"""Bringing a database to this version's schema: all of the way, or not at all.

Rows have today's shape only after that. Until then, only what this module offers may be read.
"""

from collections.abc import Set
from typing import NamedTuple

import msgspec

from onelane.bot.core.store import StoreError
from onelane.storage.driver import Driver
from onelane.storage.sql import MIGRATIONS, QUERIES
from onelane.storage.store import SqlStore

BASELINE = min(MIGRATIONS)


class Pulse(NamedTuple):
    """When one of a seat's hubs last said that it was running."""

    seat: str
    seen_at: float


async def migrate(driver: Driver) -> None:
    await driver.lock_schema()
    try:
        await upgrade(driver)
    except StoreError:
        await driver.rollback()
        raise
    await driver.commit()


async def upgrade(driver: Driver) -> None:
    """Run the migrations that it lacks, in the caller's transaction."""
    if missing := MIGRATIONS.keys() - await versions_of(driver):
        await _advance_ids(driver, await apply(driver, missing))


async def versions_of(driver: Driver) -> set[int]:
    """The migrations that a database has had. One that this version cannot open is refused."""
    if not await driver.columns("migrations"):
        return set()
    listed = {version for (version,) in await driver.fetch("SELECT version FROM migrations")}
    applied = {version for version in listed if version >= BASELINE}
    if unknown := applied - MIGRATIONS.keys():
        raise StoreError(
            f"it was written by a newer Onelane (schema {max(unknown)}; this one knows "
            f"{max(MIGRATIONS)}). Upgrade Onelane, or restore a backup"
        )
    if listed and BASELINE not in applied:
        raise StoreError(
            f"it has schema {max(listed)}, from before Onelane's first release, and was left as it "
            f"is. Start commit 5cbb57d on it once, which brings it to schema {BASELINE}, or name "
            "a new database in DATABASE_URL"
        )
    return applied


async def pulses_of(driver: Driver) -> list[Pulse]:
    return [Pulse(*row) for row in await driver.fetch(QUERIES["replica_pulses"])]


async def apply(driver: Driver, versions: Set[int]) -> list[str]:
    """Run these migrations, in the caller's transaction. Return the tables that have new names."""
    await driver.define("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
    before = await driver.tables()
    for version in sorted(versions):
        for statement in MIGRATIONS[version]:
            await driver.define(statement)
        await driver.execute("INSERT INTO migrations VALUES ($1)", [version])
    return [table for table in await driver.tables() if table not in before]


async def _advance_ids(driver: Driver, tables: list[str]) -> None:
    """Ids are counted by table name, so a table with a new name would repeat its old ones."""
    [(revision,)] = await driver.fetch(QUERIES["lock_seat"], [max(MIGRATIONS)])
    for commit in await SqlStore(driver).commits_since(revision - 1):
        last_ids = dict(commit.last_ids)
        for table in tables:
            if "id" in await driver.columns(table):
                [(highest,)] = await driver.fetch(f"SELECT coalesce(max(id), 0) FROM {table}")
                last_ids[table] = max(highest, last_ids.get(table, 0))
        encoded = msgspec.json.encode(last_ids).decode()
        await driver.execute(QUERIES["renumber_commit"], [commit.revision, encoded])
