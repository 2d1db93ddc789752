"""What the first release stored opens whole, by each road to today's hub."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest

from onelane.bot.core.errors import NotFound, Refusal
from onelane.storage import transfer
from onelane.storage.database import open_store, reading
from onelane.storage.migrate import versions_of
from tests.support import databases, released
from tests.support.databases import query
from tests.support.released import call
from tests.support.seat import person


@pytest.fixture(params=["in place", "restored", "backed up by today's code"])
async def old(request, database_url, open_seat, tmp_path):
    """Today's seat on the release's data, at the moment when the release stopped."""
    if request.param == "in place":
        facts = await released.install(database_url)
    else:
        backup, facts = tmp_path / "backup.db", released.facts_of("sqlite")
        if request.param == "restored":
            released.unpack("backup", backup)
        else:
            await transfer.back_up(f"sqlite:///{released.unpack('sqlite', tmp_path / 'a')}", backup)
        await transfer.restore(backup, database_url, ["admin", "swarm"])
    seat = await open_seat()
    seat.clock.now = facts["now"]
    return seat, facts


def known_part(today, then):
    """Today's answers may have more fields."""
    if isinstance(then, dict) and isinstance(today, dict):
        return {key: known_part(today[key], then[key]) for key in then if key in today}
    if isinstance(then, list) and isinstance(today, list) and len(then) == len(today):
        return list(map(known_part, today, then))
    return today


async def check_answers(seat, facts):
    for it in facts["answers"]:
        today = await call(seat, it["verb"], it["token"], **it["arguments"])
        it["answer"].pop("rounds", None)  # a hub that starts holds one more
        assert known_part(today, it["answer"]) == it["answer"], (it["verb"], it["arguments"])


async def test_it_answers_as_the_release_did(old):
    seat, facts = old
    await check_answers(seat, facts)
    assert await seat.told("UADMIN") == facts["told"]
    assert "won the election" in (await call(seat, "redmain timeline"))["markdown"]
    with pytest.raises(Refusal, match="revoked"):
        await call(seat, "task list", "leaked")


async def test_its_work_carries_on(old):
    seat, facts = old
    lease, tasks = facts["leases"]["leased"], facts["tasks"]
    await call(seat, "lease renew", **lease)
    with pytest.raises(Refusal):
        await call(seat, "lease complete", **lease | {"fence": lease["fence"] + 1})
    await call(seat, "lease complete", **lease)
    [fresh] = (await call(seat, "agent fetch", agent="lane-1"))["assignments"]
    assert fresh["task_id"] == tasks["waiting"]
    assert fresh["fence"] > facts["leases"]["fix"]["fence"]

    [review] = (await call(seat, "task mine", agent="lane-2"))["assignments"]
    assert [it["evidence"]["branch"] for it in review["history"]] == ["chain-work"]

    await call(seat, "task approve", ids=[tasks["unapproved"], tasks["held"]])
    assert (await call(seat, "task show", id=tasks["unapproved"]))["hold"] is None
    assert (await call(seat, "task show", id=tasks["held"]))["hold"] == "Ask legal first"
    await call(seat, "task retry", "admin", ids=[tasks["failed"]])
    assert (await call(seat, "allocate throughput"))["failed"] == 0  # it was in a rollup

    await call(seat, "blocker clear", key="npm", lane="lane-1", fence=1)
    assert "npm" in (await seat.told("UBOB"))[0]
    assert (await seat.do("blocker report", person("UADA"), key="npm")).fence > 2


async def test_its_unfinished_import_is_undone(old):
    seat, _ = old
    await seat.wait(60)
    with pytest.raises(NotFound):
        await call(seat, "task show", id="U-1")
    records = [{"id": id, "title": id} for id in ("T-1", "U-1", "U-2")]
    async with asyncio.timeout(30):
        assert (await call(seat, "task import", records=records))["added"] == 2


async def test_no_id_is_counted_from_below_a_stored_one(old):
    seat, _ = old
    last_ids = (await seat.store.commits_since(0))[-1].last_ids
    uncounted = {"seat", "commits", "migrations", "boards"}  # a board takes its branch's id
    for table in set(await seat.store.driver.tables()) - uncounted:
        [(highest,)] = await seat.store.driver.fetch(f"SELECT coalesce(max(id), 0) FROM {table}")
        assert highest <= last_ids.get(table, 0), table


@pytest.mark.postgres
async def test_its_file_moves_to_postgres(postgres, open_seat, tmp_path):
    facts = await released.install(source := f"sqlite:///{tmp_path}/old.db")
    await transfer.move(source, postgres)
    seat = await open_seat()
    seat.clock.now = facts["now"]
    await check_answers(seat, facts)


async def test_a_backup_taken_before_the_upgrade_is_one_that_the_release_can_open(
    database_url, tmp_path
):
    await released.install(database_url)
    await transfer.back_up(database_url, tmp_path / "ours.db")
    theirs = released.unpack("backup", tmp_path / "theirs.db")
    assert sqlite_schema(tmp_path / "ours.db") == sqlite_schema(theirs)
    async with reading(database_url) as driver:
        assert await versions_of(driver) == {9}


async def test_once_migrated_it_has_the_schema_of_a_new_database(database_url, postgres, tmp_path):
    async def migrated(url):
        async with open_store(url):
            pass
        return await postgres_schema(url) if postgres else sqlite_schema(url[len("sqlite:///") :])

    await released.install(database_url)
    if postgres:
        async with databases.empty_postgres(databases.server_url()) as url:
            new = await migrated(url)
    else:
        new = await migrated(f"sqlite:///{tmp_path}/new.db")
    assert len(new) > 50
    assert await migrated(database_url) == new


def sqlite_schema(path):
    with closing(sqlite3.connect(path)) as database:
        found = database.execute(
            "SELECT name, coalesce(sql, '') FROM sqlite_master "
            "UNION SELECT version, '' FROM migrations"
        )
        return {name: re.sub(r"--.*|\s", "", sql) for name, sql in found}


async def postgres_schema(url):
    described = """
    SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default,
        collation_name, rank() OVER (PARTITION BY table_name ORDER BY ordinal_position))
    FROM information_schema.columns WHERE table_schema = current_schema()
    UNION SELECT replace(indexdef, schemaname, '') FROM pg_indexes
    WHERE schemaname = current_schema()
    UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = current_schema()::regnamespace
    """
    return set(await query(url, described))
