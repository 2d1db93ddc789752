"""Every loop ends, with one person told; and running a fleet: drains, stages and pipelines."""

import pytest

from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.ownership import registry
from tests.support.seat import agent, person
from tests.support.work import add, codes, held, join, report, titles, words

STAGES = ["author", "review", "integrate"]
ANN = person("UANN")


async def run_of(seat, name):
    return agent(name, is_run=True, lease=(await held(seat, name))[0].lease_id)


async def stages_of(seat, id):
    return [it.stage for it in (await seat.do("task show", id=id)).stages]


async def come_back(seat, how, number):
    match how:
        case "restart":
            await join(seat, "w", generation=f"g{number}")
        case "leave":
            await seat.do("agent leave", agent("w"))
        case "unprepared":
            await report(seat, "w", how, condition="checkout", notes="no branch relase-1")
        case "drain":
            await seat.do("agent drain", agent="w")
            await seat.do("agent leave", agent("w"))
        case "removed":
            await seat.do("agent leave", agent="w")
        case "taken":
            await seat.do("task giveback", id=(await held(seat, "w"))[0].task_id)
        case "resting":
            await report(seat, "w", how, rest_seconds=300)
        case _:
            await report(seat, "w", how)
    await seat.wait(300)
    await join(seat, "w")


@pytest.mark.parametrize("how", ["restart", "leave", "unprepared", "return", "blocked"])
async def test_the_fifth_ending_that_spends_nothing_waits_for_a_person(seat, how):
    await join(seat, "w", generation="first")
    id = await add(seat, actor=ANN)
    for number in range(5):
        assert await seat.told("UANN") == []
        await come_back(seat, how, number)

    [told] = await seat.told("UANN")
    assert "5 times" in told
    assert f"resume {id}" in told
    assert await codes(seat, id) == ["held"]
    await seat.do("task resume", all=True)
    await come_back(seat, how, 5)
    assert [it.attempt for it in await held(seat, "w")] == [1]


@pytest.mark.parametrize("how", ["drain", "removed", "taken", "resting"])
async def test_a_task_is_not_blamed_for_what_was_done_to_its_worker(seat, how):
    await join(seat, "w")
    await add(seat, actor=ANN)
    for number in range(7):
        await come_back(seat, how, number)
    assert [it.attempt for it in await held(seat, "w")] == [1]
    assert await seat.told("UANN") == []


async def test_a_run_that_a_red_main_stopped_waits_for_green(seat):
    await seat.writer.decide(registry.register, [registry.BranchSpec("acme/web", "main")])
    await join(seat, "w")
    id = await add(seat)
    for number in range(6):
        await seat.do("redmain report", agent("fixer"), sha=f"{number}abcdef")
        await report(seat, "w", "blocked")
        assert await codes(seat, id) == ["blocker"]
        await seat.do("redmain dismiss", agent("fixer"))
    assert [it.attempt for it in await held(seat, "w")] == [1]


async def test_a_tokens_failed_task_is_told_to_one_admin(open_seat):
    seat = await open_seat(admins=("UFIRST", "USECOND"))
    await join(seat, "w")
    await add(seat, actor=agent("script"), attempts=1)
    await report(seat, "w", "fail")
    assert (len(await seat.told("UFIRST")), await seat.told("USECOND")) == (1, [])


async def test_past_ten_from_one_run_follow_ups_arrive_held(seat):
    await join(seat, "w")
    parent, run = await add(seat, actor=ANN), await run_of(seat, "w")
    first = await add(seat, actor=run, stages=STAGES)
    await seat.do("task batch", run, tasks=[{"title": "t"}] * 8)
    await seat.do("task import", run, records=[{"title": "tenth"}, {"title": "imported"}])
    await seat.do("task batch", run, tasks=[{"title": "batched"}])
    await add(seat, "added", run)

    waiting = (await seat.do("task list", held=True)).tasks
    assert [it.title for it in waiting] == ["imported", "batched", "added"]
    for id in first, waiting[0].id:
        assert (await seat.do("task show", id=id)).parent.task_id == parent
    assert len(await seat.told("UANN")) == 1


async def test_past_three_deep_follow_ups_arrive_held(seat):
    await join(seat, "w")
    await add(seat, actor=ANN)
    for _ in range(4):
        id = await add(seat, actor=await run_of(seat, "w"))
        await report(seat, "w")

    assert await codes(seat, id) == ["held"]
    [told] = await seat.told("UANN")
    assert "3 deep" in told
    await seat.do("task approve", ids=id)
    assert await codes(seat, id) == ["leased"]


async def test_a_run_cannot_queue_its_own_landing(seat):
    await join(seat, "w")
    await add(seat, stages=STAGES)
    id = await add(seat, actor=await run_of(seat, "w"), stage="integrate")
    assert "no review" in words(await seat.do("task why", id=id))


@pytest.mark.parametrize("holder", [{"stage": "integrate"}, {"exclusive": "integrate:default"}])
async def test_a_busy_lock_is_signalled_with_its_holder(seat, holder):
    await join(seat, "slow", slots=2)
    id = await add(seat, actor=ANN, **holder)
    if "exclusive" in holder:
        await add(seat, stage="integrate")
    for seconds, level in (290, None), (40, "Warning"), (300, "Critical"):
        await seat.wait(seconds)
        assert [it.split(":")[0] for it in await seat.told("UANN")] == [level] * bool(level)
    assert f"slow holds it now, for `{id}`" in (await seat.told("UANN"))[0]
    assert "held by slow" in words(await seat.do("allocate signals"))
    assert await seat.told("UADMIN") == []

    await report(seat, "slow")
    await seat.wait(30)
    assert (await seat.told("UANN"))[0].startswith("Resolved")


async def test_a_drain_lets_work_end_gives_no_more_and_can_be_undone(seat):
    await join(seat, "w", slots=2)
    await add(seat, "running")
    await seat.do("agent drain", agent="w")
    id = await add(seat, "new")

    fetches = [await seat.do("agent fetch", agent("w")) for _ in "ab"]
    assert [(it.draining, it.drain_is_news) for it in fetches] == [(True, True), (True, False)]
    assert (await join(seat, "w")).draining
    assert await titles(seat, "w") == ["running"]
    assert "draining" in words(await seat.do("task why", id=id))
    await seat.do("agent resume", agent="w")
    assert await titles(seat, "w") == ["new", "running"]


async def test_an_agent_gets_only_its_stages_and_why_says_so(seat):
    await join(seat, "w", slots=3, stages="review")
    plain, _ = await add(seat, "plain"), await add(seat, "review", stage="review")
    assert await titles(seat, "w") == ["review"]
    assert "does the author stage" in words(await seat.do("task why", id=plain))
    await join(seat, "w", generation="restarted")
    assert await titles(seat, "w") == ["plain", "review"]


async def test_a_projects_pipeline_is_the_default_for_every_way_of_adding(seat):
    with pytest.raises(NotFound):
        await seat.do("project edit", name="typo", stages=STAGES)
    with pytest.raises(Invalid, match="reveiw"):
        await seat.do("project edit", name="default", stages="reveiw")
    await seat.do("project edit", name="default", stages=STAGES)
    [batched] = (await seat.do("task batch", tasks=[{"title": "t"}])).tasks
    await seat.do("task import", records=[{"id": "row", "title": "t"}])

    for id in await add(seat), batched.id, "row":
        assert await stages_of(seat, id) == STAGES
    assert await stages_of(seat, await add(seat, stages="author,test")) == ["author", "test"]
    for alone in {"stages": "none"}, {"stage": "review"}:
        assert await stages_of(seat, await add(seat, **alone)) == []


async def test_a_backlog_keeps_its_order_and_its_shape_through_a_pipeline(seat):
    records = [
        {"id": "old", "title": "old", "state": "done"},
        {"id": "two", "title": "second", "after": "one"},
        {"id": "one", "title": "first", "after": "old", "needs": "py"},
    ]
    await seat.do("project add", name="default", stages="author,review:senior,integrate")
    assert (await seat.do("task import", records=records)).added == 3
    for stages in "author,review:senior,integrate", "author,test", "none":
        await seat.do("project edit", name="default", stages=stages)
        assert (await seat.do("task import", records=records)).unchanged == 3
    assert (
        await seat.do("task import", records=(await seat.do("task export")).records)
    ).unchanged == 7

    await join(seat, "w", slots=9, capabilities="py,senior")
    for stage in STAGES:
        [lease] = await held(seat, "w")
        assert (lease.title, lease.stage) == ("first", stage)
        await report(seat, "w")
    assert await titles(seat, "w") == ["second"]


@pytest.mark.parametrize(("stages", "binds"), [("integrate", False), ("integrate:deploy", True)])
async def test_what_a_lander_must_offer_survives_an_export(seat, stages, binds):
    id = await add(seat, stages=f"author,{stages}", needs="py")
    await seat.do("task import", records=(await seat.do("task export")).records, tenant="copy")
    assert (await seat.do("task show", id=id, tenant="copy")).terms.demand.binds_landers is binds


async def test_a_chain_runs_in_order_from_a_file_that_was_sorted(seat):
    await add(seat, stages=STAGES, held=True)
    records = [it | {"hold": None} for it in (await seat.do("task export")).records]
    await seat.do("task import", records=records[::-1], prefix="copy-")
    await join(seat, "w")
    await report(seat, "w")
    await report(seat, "w", "changes", notes="no")
    [lease] = await held(seat, "w")
    assert (lease.stage, list(lease.stages)) == ("author", STAGES)
