"""Which tests run on which database, and an empty one for each."""

import os
import secrets
from contextlib import asynccontextmanager

import asyncpg
import pytest

from onelane.storage.database import reading

# Tests under these paths run on PostgreSQL as well. `pytest --all-on-postgres` adds the rest.
ON_BOTH = (
    "tests/acceptance/test_red_main.py",
    "tests/integration/test_writer.py",
    "tests/integration/test_writes.py",
    "tests/integration/allocator/test_staged_imports.py",
    "tests/integration/allocator/test_bulk_changes.py",
    "tests/integration/allocator/test_leases.py",
    "tests/integration/allocator/test_rollups.py",
    "tests/integration/allocator/test_events.py",
    "tests/integration/allocator/test_records.py",
    "tests/integration/blockers/test_other_blockers.py",
    "tests/integration/github/test_upgrade.py",
    "tests/integration/operations/test_released_data.py",
    "tests/integration/operations/test_retention.py",
    "tests/integration/operations/test_schemas.py",
    "tests/integration/operations/test_token_store.py",
    "tests/integration/operations/test_transfer.py",
)


def server_url():
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        stop = pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip
        stop("no PostgreSQL server: set TEST_POSTGRES_URL, or run .ci/run")
    return url


@asynccontextmanager
async def empty_postgres(server):
    """The URL of a new schema, which is far quicker to make than a database."""
    schema = f"test_{secrets.token_hex(8)}"
    await execute(server, f"CREATE SCHEMA {schema}")
    try:
        yield f"{server}{'&' if '?' in server else '?'}search_path={schema}"
    finally:
        await execute(server, f"DROP SCHEMA {schema} CASCADE")


async def query(url, sql):
    """Read a database, even while a hub is using it."""
    async with reading(url) as driver:
        return [tuple(row) for row in await driver.fetch(sql)]


async def execute(url, sql):
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(sql)
    finally:
        await connection.close()
