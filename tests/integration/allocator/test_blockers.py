"""Where the allocator meets blockers: holds, the fix, and quota walls."""

import pytest

from onelane.bot.ownership import registry
from onelane.bot.scheduling import fixes
from tests.support.seat import agent
from tests.support.work import add, codes, held, join, report, state, titles, words


@pytest.fixture
async def board(seat):
    spec = registry.BranchSpec(
        "acme/web", "main", board=registry.BoardSpec("CBOARD", "https://example.slack.com")
    )
    [board] = await seat.writer.decide(registry.register, [spec])
    await seat.do("project add", name="default", repository="Acme/Web", branch="main")
    return board


async def test_red_main_holds_landing_on_its_branch_and_nothing_else(seat, board):
    await seat.do("redmain report", agent("lane-7"), sha="cc7f32224abc")
    await seat.do("project add", name="api", repository="acme/api")
    await seat.do("project add", name="unplaced")
    await join(seat, "a", slots=10, capabilities="red-main")
    stopped = [
        await add(seat, stage="integrate"),
        await add(seat, stage="publish", needs="red-main"),
        await add(seat, stage="integrate", project="unplaced"),
    ]
    await add(seat, "author", stage="author")
    await add(seat, "other branch", stage="integrate", branch="release")
    await add(seat, "other repository", stage="integrate", project="api")
    assert await titles(seat, "a") == ["author", "other branch", "other repository"]
    assert [await codes(seat, id) for id in stopped] == [["blocker"]] * 3
    assert "`red-main`, assigned to lane-7" in words(await seat.do("task why", id=stopped[0]))


async def test_landing_waits_while_the_board_cannot_be_read(seat, board):
    await join(seat, "a")
    id = await add(seat, stage="integrate")
    assert "could not be checked" in words(await seat.do("task why", id=id))


async def test_a_blocker_holds_what_it_names_and_clearing_it_starts_a_round(seat):
    await seat.do("blocker report", agent("lane-7"), key="npm-down", stops="node")
    await join(seat, "a", slots=3, capabilities="node")
    id = await add(seat, "build", needs="node")
    await add(seat, "docs")
    assert await titles(seat, "a") == ["docs"]
    assert "`npm-down`, assigned to lane-7" in words(await seat.do("task why", id=id))
    await seat.do("blocker clear", key="npm-down")
    assert (await seat.do("allocate rounds")).assignments[0].task_id == id


async def test_a_fix_goes_first_through_its_own_hold_and_can_be_cancelled(seat):
    await seat.do("blocker report", key="outage", stops="all")
    await add(seat, "urgent", priority=1_000_000)
    fix = await seat.writer.decide(fixes.create_fix, "default", "outage", "fix it")
    await join(seat, "a", slots=2, capabilities="outage")
    assert await titles(seat, "a") == ["fix it"]
    await seat.do("task cancel", ids=[fix.key])
    assert (await held(seat, "a"), await state(seat, fix.key)) == ([], "cancelled")


async def fail_everything(seat, *names):
    failures = 0
    while leases := [(name, lease) for name in names for lease in await held(seat, name)]:
        for name, lease in leases:
            await report(seat, name, "fail", lease)
        failures += len(leases)
    return failures


async def test_a_quota_wall_pauses_that_work_and_refunds_its_attempts(seat):
    tasks = [{"title": "t", "needs": "claude", "attempts": 1}] * 30
    added = await seat.do("task batch", tasks=tasks)
    for name in "ab":
        await join(seat, name, slots=2, capabilities="claude")
    assert await fail_everything(seat, "a", "b") == 8
    shown = [await seat.do("task show", id=task.id) for task in added.tasks]
    assert {(task.state, task.attempts) for task in shown} == {("open", 0)}
    assert await codes(seat, added.tasks[0].id) == ["blocker"]
    assert sum("looks like a quota wall" in it for it in await seat.told("UADMIN")) == 1

    await add(seat, "other work")
    assert await titles(seat, "a") == ["other work"]
    await seat.wait(600)
    await join(seat, "b")
    assert await titles(seat, "b") == ["t", "t"]


async def test_a_lone_agent_cannot_burn_the_backlog_either(seat):
    await seat.do("task batch", tasks=[{"title": "t", "attempts": 1}] * 30)
    await join(seat, "a")
    assert await fail_everything(seat, "a") == 10
    assert (await seat.do("task ready")).waiting == {"blocker": 30}


@pytest.mark.parametrize("between", ["a success", "slow work"])
async def test_ordinary_failures_are_not_a_wall(seat, between):
    await seat.do("task batch", tasks=[{"title": "t", "attempts": 1}] * 30)
    for name in "ab":
        await join(seat, name)
    for _ in range(4):
        if between == "a success":
            await report(seat, "a")
        else:
            await seat.wait(60)
        for name in "ab":
            await join(seat, name)
            await report(seat, name, "fail")
    assert len((await seat.do("task list", state="failed")).tasks) == 8


async def test_tasks_that_really_are_broken_stop_being_refunded(seat):
    await seat.do("task batch", tasks=[{"title": "t", "attempts": 1}] * 5)
    for _ in range(6):
        await seat.wait(86400)
        await seat.wait(300)
        for name in "ab":
            await join(seat, name)
        await fail_everything(seat, "a", "b")
    assert len((await seat.do("task list", state="failed")).tasks) == 5
