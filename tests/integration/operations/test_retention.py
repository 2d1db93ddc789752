import asyncio
from datetime import timedelta

from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.seat import retention
from onelane.handlers.hub import periodic_jobs
from onelane.handlers.hub.loops import Loops
from tests.support.databases import query
from tests.support.schemas import populate
from tests.support.watching import soon

LEDGER = ("episodes", "tenures", "timeline")


async def test_old_records_go_and_the_ledger_stays(seat, database_url, monkeypatch):
    async def count(table):
        return (await query(database_url, f"SELECT count(*) FROM {table}"))[0][0]

    async def is_pruned():
        finished = await count("tasks WHERE title = 'Finished'")
        return not (finished or await count("receipts") or await count("alarms WHERE name = 'old'"))

    await populate(seat)
    await seat.writer.decide(alarms.sound, "old", "", say("trouble"))
    await seat.writer.decide(alarms.clear, "old", "", say("over"))
    await seat.do("blocker clear", key="npm")
    await seat.writer.run(retention.prune)
    assert await count("receipts") == await count("alarms WHERE name = 'old'") == 1
    ledger = [await count(table) for table in LEDGER]

    await seat.wait(31 * 86400)
    monkeypatch.setattr(periodic_jobs, "_FIRST_PRUNE", timedelta(0))
    with periodic_jobs.scheduled(seat.writer, Loops()):
        await soon(is_pruned)
    assert [await count(table) for table in LEDGER] == ledger
    assert all(ledger)
    assert await count("alarms WHERE name = 'kept'") == 1


async def test_a_failing_chore_blocks_no_other(seat, monkeypatch):
    ran, loops = asyncio.Event(), Loops()

    async def broken(txn):
        raise ZeroDivisionError

    async def sound(txn):
        ran.set()

    monkeypatch.setattr(periodic_jobs, "_FIRST_PRUNE", timedelta(0))
    monkeypatch.setattr(periodic_jobs, "_PRUNERS", {"broken": broken, "sound": sound})
    with periodic_jobs.scheduled(seat.writer, loops):
        await ran.wait()
        await seat.wait(0)
    assert loops.failures == {"broken": 1}
