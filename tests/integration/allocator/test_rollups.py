"""Totals are the same whether they come from summed periods, or from tasks and rounds."""

import asyncio

from onelane.bot.scheduling import retention
from onelane.bot.tasks import rollups
from onelane.bot.tasks.rollups import Rollup
from onelane.handlers.commands.base.results import as_json
from tests.support.work import add, join, report

WINDOWS = ("5m", "47m", "2h", "1d", "7d")


async def summarise(seat):
    while await seat.writer.run(retention.prune):
        pass


async def stored(seat):
    async def select(txn):
        return await txn.store.rows(Rollup, list(range(1_000)))

    return await seat.writer.run(select)


async def figures(seat):
    return [
        as_json(await seat.do(verb, since=since, tenant=tenant))
        for verb in ("allocate throughput", "allocate stats")
        for since in WINDOWS
        for tenant in ("default", "other")
    ]


async def run_one(seat, verb="complete", **fields):
    await join(seat, "a")
    id = await add(seat, attempts=1, **fields)
    await seat.wait(4)
    await report(seat, "a", verb)
    return id


async def test_summing_changes_no_figure(seat):
    for n in range(30):
        await run_one(seat, "fail" if n % 4 == 0 else "complete")
        if n % 5 == 0:
            await seat.do("task done", id=await add(seat, tenant="other"), tenant="other")
        await seat.wait(5_000 if n == 10 else 230)
    before = await figures(seat)
    await summarise(seat)

    assert len(await stored(seat)) > 10
    assert await figures(seat) == before
    day = await seat.do("allocate throughput")
    assert (day.completed, day.failed, day.leases, day.end_to_end_mean) == (22, 8, 30, 4)


async def test_summed_work_is_not_read_again(seat):
    await run_one(seat)
    await seat.wait(3 * rollups.SECONDS)
    await summarise(seat)
    await seat.writer.run(lambda txn: txn.execute("forget_rounds", txn.now, 10))

    assert (await seat.do("allocate throughput")).leases == 1


async def test_a_retried_task_no_longer_counts_as_failed(seat):
    first, _ = await run_one(seat, "fail"), await run_one(seat, "fail")
    await seat.wait(3 * rollups.SECONDS)
    await summarise(seat)
    await seat.do("task retry", ids=first)

    assert (await seat.do("allocate throughput")).failed == 1


async def test_a_retry_in_the_transaction_that_sums_is_counted_once(seat):
    async def sum_one():
        await seat.writer.run(retention.prune)

    for order in (1, -1):
        id = await run_one(seat, "fail")
        await seat.do("agent leave", agent="a")
        await summarise(seat)
        await seat.wait(3 * rollups.SECONDS)
        await asyncio.gather(*[sum_one(), seat.do("task retry", ids=id)][::order])
        await seat.do("task cancel", ids=id)
        await summarise(seat)

        assert (await seat.do("allocate throughput")).failed == 0


async def test_periods_are_forgotten_and_imported_work_is_not_summed_again(open_seat):
    seat = await open_seat(retention_seconds=7200)
    await seat.do("task import", records=[{"title": "Old", "state": "done"}])
    await seat.wait(3600)
    await summarise(seat)
    assert [it.completed for it in await stored(seat)] == [1]

    await seat.wait(7200)
    await summarise(seat)
    assert not await stored(seat)
