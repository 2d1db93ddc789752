"""A fetch's bare successes are completed together, to the same effect as one at a time."""

import pytest

from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Lease
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from tests.support.seat import agent
from tests.support.work import add, join

WORKER = agent("a")


def done(assignment):
    return {"lease_id": assignment.lease_id, "fence": assignment.fence, "outcome": "completed"}


async def rehearsed(seat, results):
    """The rows and events that a fetch would leave. Its transaction is thrown away."""
    seen = []

    async def fetch(txn):
        await Command(BY_SPELLING["agent fetch"], WORKER, {"results": results})(txn)
        await txn.finish()
        txn.as_commit()
        seen.extend((kind.table, it.before, it.after) for kind, it in txn.changes.items())
        raise InterruptedError

    with pytest.raises(InterruptedError):
        await seat.writer.run(fetch)
    return sorted(seen)


async def test_together_they_leave_the_same_rows_and_events(seat, monkeypatch):
    ids = [await add(seat) for _ in range(5)]
    await add(seat, exclusive="db")
    await add(seat, stage="review")
    await add(seat, after=ids[2])
    await join(seat, "a", slots=7)
    given = (await seat.do("agent fetch", WORKER)).assignments
    await seat.do("lease renew", WORKER, lease_id=given[3].lease_id, fence=given[3].fence, pr=7)
    await seat.do("lease log", WORKER, lease_id=given[4].lease_id, usage={"dollars": 1})
    alone = await seat.look(
        lambda model: [leases.stands_alone(model[Allocator], it) for it in model[Allocator].leases]
    )
    assert alone == [True, True, False, False, False, False, False]

    together = await rehearsed(seat, list(map(done, given)))
    monkeypatch.setattr(leases, "stands_alone", lambda state, lease: False)
    assert together == await rehearsed(seat, list(map(done, given)))


async def test_each_is_still_checked(seat):
    for name in "ab":
        await join(seat, name, slots=2)
    for _ in range(4):
        await add(seat)
    mine, other = (await seat.do("agent fetch", WORKER)).assignments
    theirs, _ = (await seat.do("agent fetch", agent("b"))).assignments

    async def accepted(*results):
        return [
            it.accepted for it in (await seat.do("agent fetch", WORKER, results=results)).results
        ]

    assert await accepted(done(theirs)) == [False]
    assert await accepted(done(other) | {"fence": other.fence + 1}) == [False]
    assert await accepted(done(mine), done(mine)) == [True, True]
    assert (await seat.do("task events", id=mine.task_id)).events[-1].kind == "completed"
    assert len((await seat.do("task events", id=mine.task_id)).events) == 3


async def test_a_large_batch_is_stored_whole_though_part_is_written_early(seat):
    await seat.do("task batch", tasks=[{"title": "t"}] * 150)
    await join(seat, "a", slots=100)
    results = list(map(done, (await seat.do("agent fetch", WORKER)).assignments))
    assert len((await seat.do("agent fetch", WORKER, results=results)).assignments) == 50

    stored = await seat.writer.run(lambda txn: txn.store.rows(Lease, range(1, 151)))
    assert [it.outcome for it in stored] == ["completed"] * 100 + [None] * 50
