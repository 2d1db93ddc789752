"""Rows that are written together are read back as each one was."""

import pytest
from msgspec.structs import replace

from onelane.bot.core.store import Conflict
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Task
from onelane.storage.driver import MOST_ROWS

MANY = 10 * MOST_ROWS + 1  # several trips, and a last write of one row


async def stored(seat, ids):
    return await seat.writer.run(lambda txn: txn.store.rows(Task, ids))


async def test_values_that_are_equal_in_python_keep_their_own_json(seat):
    values = [1, True, 1.0]
    await seat.do("task batch", tasks=[{"title": "t", "metadata": {"n": it}} for it in values])
    found = [task.metadata["n"] for task in await stored(seat, [1, 2, 3])]
    assert list(map(repr, found)) == list(map(repr, values))


async def test_a_large_commit_stores_what_the_model_holds(seat):
    def edit(txn):
        for task in txn.model[Allocator].tasks:
            own = {"title": f"edited {task.id}"} if task.id % 3 else {}
            txn.update(task, hold_reason="for now", **own)

    await seat.do("task batch", tasks=[{"title": "t", "priority": n % 2} for n in range(MANY)])
    await seat.writer.decide(edit)
    held = await seat.look(lambda model: list(model[Allocator].tasks))
    assert len(held) == MANY
    assert await stored(seat, [task.id for task in held]) == held


@pytest.mark.parametrize("missing", [1, MANY])
async def test_a_row_that_has_gone_undoes_every_trip(seat, missing):
    async def hold_all(txn):
        await txn.store.execute("forget_tasks", [missing])
        for task in txn.model[Allocator].tasks:
            txn.update(task, hold_reason="for now")

    await seat.do("task batch", tasks=[{"title": "t"}] * MANY)
    with pytest.raises(Conflict, match="rows of tasks"):
        await seat.writer.run(hold_all)
    await seat.writer.decide(alarms.sound, "next", "", say("commit"))
    tasks = await stored(seat, list(range(1, MANY + 1)))
    assert [task.hold for task in tasks] == [None] * MANY


async def test_a_row_that_is_deleted_and_inserted_again_is_stored_whole(seat):
    def swap(txn):
        task = txn.model[Allocator].tasks[1]
        txn.delete(task)
        return txn.insert(replace(task, title="new", priority=5))

    await seat.do("task add", title="old")
    assert [await seat.writer.decide(swap)] == await stored(seat, [1])


@pytest.mark.parametrize("then", ["nothing", "read", "change again", "delete", "run a statement"])
async def test_a_head_start_changes_nothing_that_is_read_or_stored(seat, then):
    async def edit(txn):
        first, second, third, _ = txn.model[Allocator].tasks
        txn.update(first, title="early")
        await txn.store.expect(txn.changes)
        txn.update(second, priority=2)
        if then == "read":
            assert await txn.store.rows(Task, [1]) == [first]
        elif then == "change again":
            txn.update(first, title=first.title, priority=1)
        elif then == "delete":
            txn.delete(first)
        elif then == "run a statement":
            await txn.execute("forget_tasks", [4])
        await txn.store.expect(txn.changes)
        txn.update(txn.update(third, title="late") if then == "nothing" else second, body="last")

    await seat.do("task batch", tasks=[{"title": "t"}] * 4)
    await seat.writer.run(edit)
    held = await seat.look(lambda model: list(model[Allocator].tasks))
    assert await stored(seat, [1, 2, 3, 4]) == (held[:3] if then == "run a statement" else held)


@pytest.mark.parametrize("is_mended", [True, False])
async def test_a_head_start_that_is_refused_leaves_the_verdict_to_the_commit(seat, is_mended):
    async def take_a_key(txn):
        first, second = txn.model[Allocator].tasks
        added = txn.insert(replace(first, id=txn.next_id(Task), key=second.key))
        await txn.store.expect(txn.changes)
        txn.update(second if is_mended else first, key="another")
        return added

    await seat.do("task batch", tasks=[{"title": "t"}] * 2)
    if is_mended:
        assert [await seat.writer.run(take_a_key)] == await stored(seat, [3])
    else:
        with pytest.raises(Conflict):
            await seat.writer.run(take_a_key)
        assert await stored(seat, [3]) == []
