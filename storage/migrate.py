"""Bringing a database to this version's schema: all of the way, or not at all."""

from collections.abc import Set

from onelane.bot.core.store import StoreError
from onelane.storage.driver import Driver
from onelane.storage.sql import MIGRATIONS


async def migrate(driver: Driver) -> None:
    await driver.lock_schema()
    try:
        await apply(driver, MIGRATIONS.keys() - await versions_of(driver))
    except StoreError:
        await driver.rollback()
        raise
    await driver.commit()


async def versions_of(driver: Driver) -> set[int]:
    """The migrations that a database has had. One from a newer Onelane is refused."""
    if not await driver.columns("migrations"):
        return set()
    applied = {version for (version,) in await driver.fetch("SELECT version FROM migrations")}
    if unknown := applied - MIGRATIONS.keys():
        raise StoreError(
            f"it was written by a newer Onelane (schema {max(unknown)}; this one knows "
            f"{max(MIGRATIONS)}). Upgrade Onelane, or restore a backup"
        )
    return applied


async def apply(driver: Driver, versions: Set[int]) -> None:
    """Run these migrations, in the caller's transaction."""
    await driver.define("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
    for version in sorted(versions):
        for statement in MIGRATIONS[version]:
            await driver.define(statement)
        await driver.execute("INSERT INTO migrations VALUES ($1)", [version])
