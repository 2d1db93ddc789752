import pytest

from onelane.bot.core.store import StoreError
from onelane.storage import transfer
from onelane.storage.database import connected, open_store, reading
from onelane.storage.sql import MIGRATIONS
from tests.support import work
from tests.support.databases import query
from tests.support.schemas import populate


async def test_a_database_lists_every_version_that_the_first_release_expects(seat, database_url):
    listed = await query(database_url, "SELECT version FROM migrations ORDER BY version")
    assert [version for (version,) in listed] == [*range(1, 9), *MIGRATIONS]


async def test_a_database_from_before_the_first_release_is_refused_untouched(database_url):
    async with connected(database_url, 10) as driver:
        await driver.lock_schema()
        await driver.define("CREATE TABLE migrations (version BIGINT PRIMARY KEY)")
        await driver.define("INSERT INTO migrations VALUES (1), (2), (3)")
        await driver.commit()
    with pytest.raises(StoreError, match="schema 3, from before Onelane's first release"):
        async with open_store(database_url):
            pass
    async with reading(database_url) as driver:
        assert await driver.tables() == ["migrations"]
    assert len(await query(database_url, "SELECT * FROM migrations")) == 3


async def test_a_renamed_table_is_backed_up_and_repeats_no_id(
    seat, open_seat, database_url, tmp_path, monkeypatch
):
    await populate(seat)
    monkeypatch.setitem(MIGRATIONS, 9998, ["ALTER TABLE tasks RENAME TO jobs"])
    await open_seat()
    rows = await transfer.back_up(database_url, tmp_path / "backup.db")
    assert (rows["jobs"], "tasks" in rows) == (3, False)

    forget = """UPDATE commits SET last_ids = replace(last_ids, '"tasks"', '"gone"')"""
    monkeypatch.setitem(MIGRATIONS, 9999, [forget, "ALTER TABLE jobs RENAME TO tasks"])
    await work.add(await open_seat(), "New")
    assert await query(database_url, "SELECT count(*) FROM tasks") == [(4,)]
