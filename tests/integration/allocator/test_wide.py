"""Work that is cut into slices, or passed over, ends as it would have otherwise."""

import asyncio

import pytest

from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import graph, lifecycle
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Cancelled
from onelane.bot.tasks.rows import Wait
from tests.support.work import add, join, titles

WIDTH = 7


@pytest.fixture
async def root(seat, monkeypatch):
    """A task with more dependents than one slice holds."""
    monkeypatch.setattr(graph, "SLICE", 2)
    id = await add(seat, "root")
    await seat.do("task batch", tasks=[{"title": "leaf", "after": id}] * WIDTH)
    return id


async def waits(seat):
    return await seat.look(lambda model: [edge.wait for edge in model[Backlog].edges])


async def test_the_next_operation_in_the_batch_sees_every_dependent_freed(seat, root):
    _, left = await asyncio.gather(seat.do("task done", id=root), waits(seat))
    assert left == []
    assert (await seat.do("task ready")).total == WIDTH


async def test_dependents_that_are_cancelled_with_their_prerequisite_wait_for_nothing(seat, root):
    assert (await seat.do("task cancel", all=True)).count == WIDTH + 1
    assert await waits(seat) == []


async def test_a_task_that_reopens_in_the_operation_that_cancelled_it_parks_nothing(seat, root):
    async def cancel_and_reopen(txn):
        task = txn.model[Allocator].tasks[1]
        await lifecycle.retry(txn, [lifecycle.close(txn, task, Cancelled(task.id, "a"))], "a")

    await seat.writer.run(cancel_and_reopen)
    assert await waits(seat) == [Wait.PENDING] * WIDTH


async def test_a_demand_is_served_again_after_its_only_agent_has_come_and_gone(seat):
    await join(seat, "other")
    for name in ("first", "second"):
        await add(seat, name, needs="gpu")
    await join(seat, "a", capabilities="gpu")
    await join(seat, "a", capabilities="cpu")
    assert await titles(seat, "other") == []
    await join(seat, "b", capabilities="gpu")
    assert await titles(seat, "b") != []
