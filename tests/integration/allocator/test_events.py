import asyncio

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Invalid
from onelane.bot.core.events import NEIGHBOURS
from onelane.bot.scheduling import retention
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Completed
from tests.support.seat import ADMIN, agent, person
from tests.support.work import add, join, report, words


async def kinds(seat, actor=ADMIN, **arguments):
    return [it.kind for it in (await seat.do("task events", actor, **arguments)).events]


async def test_a_tasks_whole_life_is_on_record(seat):
    id = await add(seat, actor=person("UGUEST", Role.REPORTER), attempts=2)
    await seat.do("task edit", id=id, priority=5, needs="python")
    await seat.do("task approve", ids=id)
    await join(seat, "a", capabilities="python")
    await report(seat, "a", "fail")
    await seat.do("task hold", ids=id, reason="for legal")
    await seat.do("task resume", ids=id)
    await seat.wait(6)
    await report(seat, "a", "fail")
    await seat.do("task retry", ids=id)
    await seat.do("task cancel", ids=id)
    await seat.do("task done", id=id)

    history = await seat.do("task events", id=id)
    assert [(it.kind, it.by) for it in history.events] == [
        ("added", "@UGUEST"),
        ("told", "onelane"),  # an admin is asked to approve it
        ("edited", "@UADMIN"),
        ("approved", "@UADMIN"),
        ("leased", "a"),
        ("requeued", "a"),
        ("held", "@UADMIN"),
        ("resumed", "@UADMIN"),
        ("leased", "a"),
        ("failed", "a"),
        ("told", "onelane"),
        ("retried", "@UADMIN"),
        ("leased", "a"),
        ("cancelled", "@UADMIN"),
        ("marked_done", "@UADMIN"),
    ]
    assert "fields: priority, needs" in words(history)
    assert "reason: for legal" in words(history)


@pytest.mark.parametrize("limit", [7, 1000])
async def test_a_cursor_gives_each_event_once_and_in_order(seat, limit):
    await add(seat, "another tenant's", agent("x", tenant="acme"))
    added = await seat.do("task batch", tasks=[{"title": "t"}] * (NEIGHBOURS + 20))
    ids = [task.id for task in added.tasks]
    await seat.do("task cancel", ids=ids[::-1])
    seen, page = [], None
    while page is None or page.has_more:
        page = await seat.do("task events", limit=limit, cursor=page and page.cursor)
        seen += [(it.kind, it.task_id) for it in page.events]
    assert seen == [("added", id) for id in ids] + [("cancelled", id) for id in ids[::-1]]
    assert await kinds(seat, cursor=page.cursor) == []
    await add(seat)
    assert await kinds(seat, cursor=page.cursor) == ["added"]
    assert await kinds(seat, id=ids[-1]) == ["added", "cancelled"]


async def test_a_chains_id_stands_for_all_its_stages(seat):
    id = await add(seat, stages="author,review")
    await join(seat, "a")
    await report(seat, "a")
    assert await kinds(seat, id=id) == ["added", "added", "leased", "completed", "leased"]


async def test_what_is_not_committed_leaves_no_event(seat):
    await add(seat)

    def refuse_halfway(txn):
        [task] = txn.model[Backlog].tasks
        lifecycle.release(txn, task, "nobody")
        raise Invalid("no")

    await asyncio.gather(seat.writer.decide(refuse_halfway), add(seat), return_exceptions=True)
    await seat.do("task import", records=[{"title": "a"}], dry_run=True)
    with pytest.raises(Invalid):
        await seat.do("task import", records=[{"id": "a", "title": "a", "after": "a"}])
    assert await kinds(seat) == ["added", "added"]
    await seat.do("task import", records=[{"title": "a"}, {"title": "b", "state": "done"}])
    history = await seat.do("task events")
    assert [it.details for it in history.events[2:]] == [{}, {"state": "done"}]


async def test_a_move_that_is_not_in_the_table_is_a_defect(seat):
    await add(seat)

    def complete_without_a_lease(txn):
        [task] = txn.model[Backlog].tasks
        lifecycle.close(txn, task, Completed(task.id, "a", 1))

    with pytest.raises(lifecycle.IllegalTransition):
        await seat.writer.decide(complete_without_a_lease)


async def test_old_events_are_forgotten(seat):
    id = await add(seat)
    await seat.wait(seat.writer.policy.retention_seconds + 1)
    await seat.do("task hold", ids=id)
    await seat.writer.run(retention.prune)
    assert await kinds(seat) == ["held"]


async def test_a_hold_in_the_words_of_an_approval_is_still_only_a_hold(seat):
    id = await add(seat)
    await seat.do("task hold", ids=id, reason="waiting for a member to approve it")
    assert (await seat.do("task approve", all=True)).count == 0
    assert (await seat.do("task resume", all=True)).count == 1


async def test_events_agree_with_the_rows_when_a_read_shares_a_commit_with_a_write(seat):
    id = await add(seat)
    *_, early, _ = await asyncio.gather(
        seat.do("task add", person("UOTHER", tenant="other"), title="Not ours"),
        seat.do("task hold", ids=id),
        seat.do("task events", id=id),
        seat.do("task cancel", ids=id),
    )
    late = await seat.do("task events", cursor=early.cursor)
    assert [it.kind for it in early.events] == ["added", "held"]
    assert early.events + late.events == (await seat.do("task events")).events
