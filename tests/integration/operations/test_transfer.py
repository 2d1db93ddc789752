import asyncio
import json

import pytest
from click.testing import CliRunner

from onelane.bot.core.errors import Refusal
from onelane.bot.core.store import StoreError
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.handlers.cli.main import cli
from onelane.storage import transfer
from onelane.storage.database import open_store, reading
from tests.support import released, work
from tests.support.databases import execute, query
from tests.support.released import call
from tests.support.schemas import populate
from tests.support.seat import Clock, Seat, person


async def contents(url):
    async with reading(url) as driver:
        tables = set(await driver.tables()) - set(transfer.NOT_COPIED)
    return {table: await query(url, f"SELECT * FROM {table} ORDER BY 1") for table in tables}


@pytest.fixture
async def other_seat(tmp_path):
    seat = await Seat.open(tmp_path / "other.db", Clock())
    await populate(seat)
    yield seat
    await seat.close()


async def test_a_backup_holds_every_row_in_one_private_file(seat, database_url, tmp_path):
    await populate(seat)
    backup = tmp_path / "100% sure?/backup.db"
    await transfer.back_up(database_url, backup)
    assert await contents(f"sqlite:///{backup}") == await contents(database_url)
    assert list(backup.parent.iterdir()) == [backup]
    assert backup.stat().st_mode & 0o077 == 0


async def test_a_backup_taken_during_writes_is_of_one_moment(seat, database_url, tmp_path):
    await work.join(seat, "lane", slots=1000)
    copying = asyncio.create_task(transfer.back_up(database_url, tmp_path / "backup.db"))
    while not copying.done():
        await work.add(seat)
    rows = await copying
    [(revision,)] = await query(f"sqlite:///{tmp_path}/backup.db", "SELECT revision FROM seat")
    assert rows["tasks"] == rows["leases"] == revision - 1 < await seat.look(lambda it: it.revision)


async def test_a_restored_seat_keeps_its_leases_and_reissues_no_fence(
    other_seat, database_url, open_seat, tmp_path
):
    [kept] = await work.held(other_seat, "lane-1")
    await transfer.back_up(f"sqlite:///{tmp_path}/other.db", tmp_path / "backup.db")
    await work.report(other_seat, "lane-1")
    [lost] = await work.held(other_seat, "lane-1")

    await transfer.restore(tmp_path / "backup.db", database_url, ["swarm"])
    seat = await open_seat()
    await work.report(seat, "lane-1", lease=kept)
    [fresh] = await work.held(seat, "lane-1")
    assert fresh.fence > lost.fence
    with pytest.raises(Refusal):
        await work.report(seat, "lane-1", lease=lost)
    await work.report(seat, "lane-1", lease=fresh)

    for each in (other_seat, seat):
        await each.do("blocker report", person("UADA"), key="pypi")
    newest = [await it.look(lambda m: max(m[Blockers].tenures.rows)) for it in (other_seat, seat)]
    assert newest[0] < newest[1]


@pytest.mark.postgres
async def test_a_move_copies_every_row(other_seat, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_ROWS_PER_PAGE", 2)
    await transfer.move(f"sqlite:///{tmp_path}/other.db", postgres)
    assert await contents(postgres) == await contents(f"sqlite:///{tmp_path}/other.db")


@pytest.mark.postgres
async def test_a_running_hub_is_not_moved(postgres, tmp_path):
    async with open_store(url := f"sqlite:///{tmp_path}/hub.db"):
        with pytest.raises(StoreError, match="another hub is already using"):
            await transfer.move(url, postgres)


async def test_nothing_is_overwritten(seat, other_seat, database_url, tmp_path):
    before = await contents(database_url)
    with pytest.raises(StoreError, match="never overwritten"):
        await transfer.restore(tmp_path / "other.db", database_url)
    with pytest.raises(StoreError, match="already exists"):
        await transfer.back_up(database_url, tmp_path / "other.db")
    assert await contents(database_url) == before


@pytest.mark.parametrize("kept", [0, 0.5])
async def test_a_damaged_backup_restores_nothing(other_seat, database_url, tmp_path, kept):
    whole, damaged = tmp_path / "whole.db", tmp_path / "damaged.db"
    await transfer.back_up(f"sqlite:///{tmp_path}/other.db", whole)
    damaged.write_bytes(whole.read_bytes()[: int(whole.stat().st_size * kept)])
    with pytest.raises(StoreError, match=r"malformed|no Onelane data"):
        await transfer.restore(damaged, database_url)
    assert (await transfer.restore(whole, database_url)).rows["tasks"] == 3


@pytest.fixture
def restore(database_url, tmp_path, monkeypatch):
    """The command, on a backup with the live tokens `admin` and `swarm`."""
    monkeypatch.chdir(tmp_path)
    command = ["restore", str(released.unpack("backup", tmp_path / "backup.db"))]
    runner = CliRunner(env={"DATABASE_URL": database_url})
    return lambda *options: asyncio.to_thread(runner.invoke, cli, [*command, *options])


@pytest.mark.parametrize(
    ("options", "working"),
    [
        ([], []),
        (["--keep-token", "Swarm"], ["swarm"]),
        (["--keep-token", "swarm, admin"], ["admin", "swarm"]),
        (["--keep-all-tokens"], ["admin", "swarm"]),
    ],
)
async def test_only_the_tokens_that_are_kept_work_after_a_restore(
    restore, open_seat, options, working
):
    said = json.loads((await restore("--json", *options)).stdout)
    assert said["kept_tokens"] == working
    assert sorted(said["revoked_tokens"] + working) == ["admin", "swarm"]
    seat = await open_seat()
    for token in working:
        assert (await call(seat, "task list", token))["tasks"]
    for token in {"admin", "swarm", "leaked"} - set(working):
        with pytest.raises(Refusal, match="revoked"):
            await call(seat, "task list", token)


async def test_a_restore_names_the_rights_in_the_backup_and_refuses_to_keep_others(restore):
    refused = await restore("--keep-token", "leaked")
    assert refused.exit_code == 1
    assert "no live token named leaked. It has admin, swarm" in refused.output
    said = (await restore()).output
    assert "revoked since: admin, swarm. Replace each with `onelane token create NAME`" in said
    assert "trust that they had then: lane-2." in said


@pytest.mark.postgres
async def test_another_programs_tables_are_not_backed_up(seat, postgres, tmp_path):
    await execute(postgres, "CREATE TABLE guests (name TEXT)")
    assert "guests" not in await transfer.back_up(postgres, tmp_path / "backup.db")


async def test_a_cursor_from_after_the_backup_misses_nothing_new(
    other_seat, database_url, open_seat, tmp_path
):
    await transfer.back_up(f"sqlite:///{tmp_path}/other.db", tmp_path / "backup.db")
    await work.add(other_seat, "Forgotten")
    cursor = (await other_seat.do("task events", cursor=0)).cursor

    await transfer.restore(tmp_path / "backup.db", database_url)
    seat = await open_seat()
    added = await work.add(seat, "New")
    news = await seat.do("task events", cursor=cursor)
    assert added in repr(news.events)
    assert (await seat.do("task events", cursor=news.cursor)).events == []
