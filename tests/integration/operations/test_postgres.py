"""What only a server can do to a hub: hang up, restart, and keep a frozen client's lock."""

import asyncio
import time

import pytest

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.store import Conflict, StoreError
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.messaging.outbox import Alarm, Outbox
from onelane.bot.seat.assembly import writer_for
from onelane.storage.database import open_store
from tests.support.cluster import Cluster
from tests.support.seat import POLICY

pytestmark = pytest.mark.postgres


def sound(txn, name):
    alarms.sound(txn, name, "", say("test"))


def names(txn):
    return [alarm.name for alarm in txn.model[Outbox].alarms]


async def test_a_commit_wakes_another_replica(open_seat):
    one, two = await open_seat(), await open_seat()
    await two.writer.decide(names)
    changed = two.writer.signal(Alarm)
    await one.writer.decide(sound, "a")
    await asyncio.wait_for(changed.wait(), 30)


async def test_time_comes_from_the_database(postgres, monkeypatch):
    now = time.time()
    async with open_store(postgres) as store:
        monkeypatch.setattr(time, "time", lambda: 0.0)
        assert (await store.lock())[1] == pytest.approx(now, abs=3600)


@pytest.mark.parametrize("server_notices", [True, False])
async def test_a_frozen_replica_loses_the_lock_and_commits_nothing(postgres, server_notices):
    async with open_store(postgres, 0.3) as frozen, open_store(postgres, 0.5) as live:
        if not server_notices:
            await frozen.driver.execute("SET idle_in_transaction_session_timeout = 0")
        revision, _ = await frozen.lock()
        assert (await live.lock())[0] == revision
        await live.rollback()
        with pytest.raises(StoreError):
            await frozen.driver.commit()
        assert (await frozen.lock())[0] == revision


async def test_a_value_that_postgres_refuses_spares_its_batch(seat):
    batch = [seat.writer.decide(sound, name) for name in ("a", "nul\0", "b")]
    _, refused, _ = await asyncio.gather(*batch, return_exceptions=True)
    assert isinstance(refused, Conflict)
    assert await seat.writer.decide(names) == ["a", "b"]


async def test_a_hub_holds_while_the_server_is_down_and_resumes_after_its_crash(postgres):
    with Cluster() as cluster:
        async with open_store(cluster.url) as store:
            writer = writer_for(store, POLICY)
            await writer.decide(sound, "before")
            cluster.stop("immediate")
            with pytest.raises(Unavailable):
                await writer.decide(sound, "during")
            cluster.start()
            await writer.decide(sound, "after")
            cluster.stop()
            cluster.start()
            assert await writer.decide(names) == ["before", "after"]
            await writer.close()


@pytest.mark.parametrize("password", ["hunter2", "hunter2/x", "[hunter2"])
async def test_a_wrong_password_is_never_repeated(postgres, password):
    with pytest.raises(StoreError) as refusal:
        async with open_store(f"postgres://nobody:{password}@{postgres.rpartition('@')[2]}"):
            pass
    assert "password" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
