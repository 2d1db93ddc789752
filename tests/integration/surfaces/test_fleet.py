"""The verbs behind the fleet page."""

from datetime import UTC, datetime

import pytest

from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.core.text import plain
from onelane.bot.ownership.registry import BranchSpec, register
from tests.support.landers import Lander, ready
from tests.support.seat import ADMIN, START, agent
from tests.support.work import add, join, report, words

CHAIN = "author,review,integrate"
DAY = 86400


@pytest.fixture
async def seat(seat):
    await seat.writer.decide(register, [BranchSpec()])
    return seat


async def board(seat, **arguments):
    return {
        (it.stage, name): (group.total, [task.title for task in group.tasks])
        for it in (await seat.do("fleet", **arguments)).stages
        for name in ("running", "queued", "waiting")
        if (group := getattr(it, name)).total
    }


async def test_a_chain_is_counted_once_in_the_stage_that_it_has_got_to(seat, open_seat):
    first = await add(seat, "first", stages=CHAIN)
    await add(seat, "after", stages=CHAIN, after=first)
    held = await add(seat, "held", stages=CHAIN, held=True)
    await add(seat, "urgent", priority=5, needs="gpu")
    await add(seat, "theirs", tenant="acme")
    assert await board(seat, limit=1) == {
        ("author", "queued"): (2, ["urgent"]),
        ("author", "waiting"): (2, ["held"]),
    }

    await seat.do("task cancel", ids=held)
    await join(seat, "w", stages="author")
    assert (await board(seat))["author", "running"] == (1, ["first"])
    await report(seat, "w", commit="a" * 40)
    await seat.do("task hold", ids=first)
    expected = {
        ("author", "queued"): (1, ["urgent"]),
        ("author", "waiting"): (1, ["after"]),
        ("review", "waiting"): (1, ["first"]),
    }
    assert await board(seat) == expected
    assert await board(await open_seat()) == expected


async def test_the_queue_to_land_is_in_the_landers_order(seat):
    a, b, c = await ready(seat, 3)
    lander = await Lander(seat, slots=2).start()
    await lander.fetch()
    await lander.report([b, a], [b])
    [stage] = (await seat.do("fleet")).stages
    assert [(it.id, it.place, it.standing) for it in stage.running.tasks] == [
        (b, 1, "being verified"),
        (a, 2, "in line"),
    ]
    assert [(it.id, it.place) for it in stage.queued.tasks] == [(c, 3)]


async def test_a_blocker_that_stops_merges_is_told_of_once_and_main_is_still_green(seat):
    await seat.do("blocker report", key="freeze", stops="integrate")
    await seat.do("blocker report", key="npm")
    fleet = await seat.do("fleet")
    assert [(it.state, it.blocker) for it in fleet.branches] == [("green", "freeze")]
    assert [it.key for it in fleet.blockers] == ["npm"]
    assert "You can merge" not in words(fleet)


async def test_a_landings_facts_are_apart_and_sending_it_back_is_no_approval(seat):
    await seat.do("project add", name="shop", approve_landings=True)
    id = await add(seat, stages="author,integrate", project="shop")
    await join(seat, "w", stages="author")
    await report(seat, "w", commit="a" * 40, notes="Done.\n*Verify:* passed on this commit.")
    options = await seat.do("task options", id=id)
    assert options.decision.facts["Verify"].startswith("not run")
    assert [it.label for it in options.actions[:2]] == ["Approve landing", "Request changes"]
    await seat.do("task changes", id=id, notes="Not yet")
    assert "approved" not in {it.kind for it in (await seat.do("task events", id=id)).events}


async def test_each_agent_with_no_work_says_why(seat):
    await seat.do("project add", name="shop")
    await seat.do("project pause", name="shop")
    gpu, paused = await add(seat, needs="gpu"), await add(seat, needs="db", project="shop")
    await join(seat, "plain")
    await join(seat, "dba", capabilities="db")
    await join(seat, "reviewer", stages="review")
    await join(seat, "leaving")
    await seat.do("agent drain", agent="leaving")
    fleet = await seat.do("fleet")
    assert {it.name: plain(it.why).split(". ")[0] for it in fleet.agents} == {
        "leaving": "It takes no new work",
        "dba": f"The next task, `{paused}`, is in a paused project.",
        "plain": f"The next task, `{gpu}`, needs gpu.",
        "reviewer": "Nothing is ready for review.",
    }
    assert "Agents: 1 draining, 3 idle." in words(fleet)
    await seat.wait(600)
    assert (await seat.do("fleet")).agents_by_status == {"silent": 4}


async def test_the_graph_marks_only_what_still_blocks(seat):
    root, done = await add(seat, "root", stages=CHAIN), await add(seat, "done")
    near = await add(seat, "near", stages=CHAIN, after=root)
    cancelled = await add(seat, "cancelled")
    centre = await add(seat, "centre", stages=CHAIN, after=f"{near},{done},{cancelled}")
    settled = await add(seat, "settled", after=cancelled, join="all_settled")
    for _ in range(9):
        await add(seat, "later", after=centre)
    await seat.do("task done", id=done)
    await seat.do("task cancel", ids=cancelled)

    graph = await seat.do("task graph", id=centre)
    assert {(it.title, it.step, it.blocks) for it in graph.nodes} == {
        *(("root", -2, True), ("near", -1, True), ("cancelled", -1, True), ("done", -1, False)),
        *(("centre", 0, False), ("later", 1, False)),
    }
    assert {(it.prerequisite, it.task) for it in graph.links if it.blocks} == {
        *((root, near), (near, centre), (cancelled, centre))
    }
    assert (len(graph.nodes), graph.cut_short) == (13, [1])
    assert "is blocked by no task" in words(await seat.do("task graph", id=settled))
    with pytest.raises(NotFound):
        await seat.do("task graph", agent("x", tenant="acme"), id=centre)


async def test_trends_fall_in_the_days_of_the_zone(seat):
    assert datetime.fromtimestamp(START, UTC).hour == 8  # midnight in Los Angeles
    await add(seat)
    await join(seat, "w")
    await report(seat, "w", usage={"output_tokens": 1, "dollars": 2})
    await seat.do("agent leave", agent("w"))
    ids = await ready(seat, 2)
    await seat.wait(600)
    lander = await Lander(seat).start()
    await lander.fetch()
    await lander.land(*ids)
    await seat.wait(DAY - 660)
    await seat.do("redmain report", ADMIN, sha="b" * 40)
    await seat.wait(100)

    assert (await seat.do("fleet")).branches[0].state == "red"
    periods = (await seat.do("trends", days=3, zone="los angeles")).periods
    assert [(it.landed, it.time_to_main, it.time_red, it.cost.dollars) for it in periods] == [
        *((0, None, 0, None), (2, 600, 60, 2), (0, None, 40, None))
    ]
    assert [it.time_red for it in (await seat.do("trends", days=1)).periods][-3:] == [0, 60, 40]
    await seat.do("redmain dismiss", ADMIN)
    assert not any(it.time_red for it in (await seat.do("trends")).periods)
    with pytest.raises(Invalid, match="no time zone"):
        await seat.do("trends", zone="../../etc/passwd")
