import asyncio

import pytest

from onelane.bot.core.errors import Invalid, Unavailable
from onelane.bot.core.model import Model
from onelane.bot.core.operations import Later
from onelane.bot.core.steps import Routine, Step
from onelane.bot.core.store import Conflict, StoreError
from onelane.bot.core.text import say
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import alarms
from onelane.bot.messaging.outbox import Alarm, Outbox
from onelane.bot.seat.assembly import PARTS
from onelane.storage.database import open_store, reading
from onelane.storage.sql import MIGRATIONS, QUERIES
from tests.support.databases import query


def sound(txn, name):
    alarms.sound(txn, name, "", say("test"))


async def open_alarms(seat):
    return await seat.look(lambda model: sorted(alarm.name for alarm in model[Outbox].alarms))


async def test_operations_that_arrive_together_share_one_commit(seat):
    await seat.writer.decide(sound, "first")
    before = await seat.look(lambda model: model.revision)
    await asyncio.gather(*(seat.writer.decide(sound, f"a{n}") for n in range(50)))
    assert await seat.look(lambda model: model.revision) == before + 1


async def test_a_later_answer_sees_the_whole_batch(seat):
    async def count(txn):
        return Later(lambda: len(txn.model[Outbox].alarms.rows))

    counted, _ = await asyncio.gather(seat.writer.run(count), seat.writer.decide(sound, "a"))
    assert counted == 1


def refuse_halfway(txn):
    sound(txn, "bad")
    raise Invalid("no")


def crash_halfway(txn):
    sound(txn, "bad")
    raise ZeroDivisionError


def break_a_constraint(txn):
    for _ in range(2):
        txn.insert(Alarm(txn.next_id(Alarm), "bad", "", say("twice"), txn.now))


def change_a_missing_row(txn):
    txn.update(Alarm(999, "bad", "", say("never stored"), 0.0), raised_at=1.0)


@pytest.mark.parametrize(
    ("culprit", "error"),
    [
        (refuse_halfway, Invalid),
        (crash_halfway, ZeroDivisionError),
        (break_a_constraint, Conflict),
        (change_a_missing_row, Conflict),
    ],
)
async def test_a_failing_operation_leaves_nothing_and_spares_its_batch(seat, culprit, error):
    decide = seat.writer.decide
    batch = [decide(sound, "a"), decide(culprit), decide(sound, "b")]
    first, failed, last = await asyncio.gather(*batch, return_exceptions=True)
    assert (first, type(failed), last) == (None, error, None)
    assert await open_alarms(seat) == ["a", "b"]


@pytest.mark.parametrize(("landed", "expected"), [(True, ["a"]), (False, [])])
async def test_an_uncertain_commit_is_not_acknowledged_and_the_database_decides(
    seat, monkeypatch, landed, expected
):
    real_commit = seat.store.driver.commit

    async def commit():
        if landed:
            await real_commit()
        raise StoreError("connection lost")

    with monkeypatch.context() as patch:
        patch.setattr(seat.store.driver, "commit", commit)
        with pytest.raises(Unavailable):
            await seat.writer.decide(sound, "a")
    assert await open_alarms(seat) == expected


@pytest.mark.parametrize("commits", [3, 300])
async def test_a_second_model_catches_up_however_far_behind(open_seat, commits):
    one, two = await open_seat(), await open_seat()
    await two.writer.decide(sound, "cleared")
    for n in range(commits):
        await one.writer.decide(sound, f"a{n}")
    await one.writer.decide(alarms.clear, "cleared", "", say("fine"))
    await two.writer.decide(sound, "last")
    expected = sorted([*(f"a{n}" for n in range(commits)), "last"])
    assert await open_alarms(one) == await open_alarms(two) == expected


async def test_each_resident_table_has_its_rows_fields_as_columns(seat):
    for kind in Model(PARTS).tables:
        assert tuple(await seat.store.driver.columns(kind.table)) == kind.__struct_fields__
        assert f"resident_{kind.table}" in QUERIES


async def test_a_second_hub_on_one_file_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path}/hub.db"
    async with open_store(url):
        with pytest.raises(StoreError, match="another hub is already using"):
            async with open_store(url):
                pass


async def test_a_database_from_a_newer_version_is_refused_untouched(database_url):
    async with open_store(database_url) as store:
        await store.driver.lock_schema()
        await store.driver.execute("DELETE FROM migrations WHERE version = 9")
        await store.driver.execute("INSERT INTO migrations VALUES (9999)")
        await store.driver.commit()
    with pytest.raises(StoreError, match="newer Onelane"):
        async with open_store(database_url):
            pass
    assert await query(database_url, "SELECT version FROM migrations WHERE version = 9") == []


async def test_a_running_hub_holds_once_a_newer_one_has_migrated(open_seat, monkeypatch):
    old = await open_seat()
    with monkeypatch.context() as patch:
        patch.setitem(MIGRATIONS, 9999, ["CREATE TABLE newer (id BIGINT)"])
        await open_seat()
    with pytest.raises(Unavailable, match="Upgrade this replica"):
        await old.writer.decide(sound, "a")


async def test_a_migration_that_fails_leaves_nothing(database_url, monkeypatch):
    monkeypatch.setitem(MIGRATIONS, 9999, ["CREATE TABLE half (id BIGINT)", "NOT SQL"])
    with pytest.raises(StoreError, match="syntax"):
        async with open_store(database_url):
            pass
    async with reading(database_url) as driver:
        assert [await driver.columns(it) for it in ("migrations", "seat", "half")] == [{}] * 3


@pytest.mark.postgres
async def test_replicas_that_start_together_migrate_once(open_seat):
    seats = await asyncio.gather(*(open_seat() for _ in range(4)))
    await asyncio.gather(*(it.writer.decide(sound, f"a{n}") for n, it in enumerate(seats)))
    assert await open_alarms(seats[0]) == ["a0", "a1", "a2", "a3"]


@pytest.mark.postgres
async def test_every_query_is_valid_on_postgres(seat):
    for sql in QUERIES.values():
        assert await seat.store.driver.execute(f"PREPARE it AS {sql}; DEALLOCATE it") == 0


@pytest.mark.parametrize("commits", [1, 300])
async def test_subscribers_hear_what_another_model_committed(open_seat, commits):
    one, two = await open_seat(), await open_seat()
    await open_alarms(two)
    heard = set()
    two.writer.subscribe(
        lambda changes: heard.update(a.name for a in changes[Alarm].after.values())
    )
    for n in range(commits):
        await one.writer.decide(sound, f"a{n}")
    await open_alarms(two)
    assert heard == {f"a{n}" for n in range(commits)}


async def test_a_failing_subscriber_spares_the_others(seat):
    seat.writer.subscribe(lambda changes: 1 / 0)
    changed = seat.writer.signal(Alarm)
    await seat.writer.decide(sound, "a")
    assert changed.is_set()


async def test_a_batch_is_answered_before_the_next_is_decided(seat):
    order = []

    def first(txn):
        later.append(seat.writer.decide(lambda txn: order.append("decided")))

    later = []
    await seat.writer.decide(first)
    order.append("answered")
    await later[0]
    assert order == ["answered", "decided"]


async def test_a_timer_that_rang_early_is_set_again(seat):
    deadline, rang = seat.clock.now + 0.001, asyncio.Queue()

    async def wait_for_it(txn):
        rang.put_nowait(txn.due(deadline))

    writer = Writer(
        seat.store, seat.writer.policy, PARTS, Routine([Step("waiting", wait_for_it)], [])
    )
    writer.tick()
    assert [await rang.get() for _ in range(3)] == [False] * 3
    await writer.close()
