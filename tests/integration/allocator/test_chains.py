from onelane.bot.core.actors import Role
from tests.support.seat import person
from tests.support.work import add, codes, held, join, report, state, titles, words

STAGES = ["author", "integrate", "publish"]


async def stages(seat, id):
    chain = (await seat.do("task show", id=id)).stages
    return [await seat.do("task show", id=stage.id) for stage in chain]


async def test_all_settled_does_not_let_a_failed_authors_work_be_integrated(seat):
    before = await add(seat, "before")
    id = await add(seat, stages=STAGES, after=[before], join="all_settled")
    await seat.do("task cancel", ids=[before])
    await join(seat, "w")

    await report(seat, "w", "fail", final=True)

    assert await held(seat, "w") == []
    assert "dependency_failed" in await codes(seat, (await stages(seat, id))[1].id)


async def test_editing_a_chain_reaches_every_stage_that_is_not_done(seat):
    id = await add(seat, stages=STAGES, body="old")
    await join(seat, "w")
    await report(seat, "w")

    await seat.do("task edit", id=id, body="new", priority=7, needs=["signer"])

    found = [(it.body, it.priority, it.terms.demand.needs) for it in await stages(seat, id)]
    assert found == [("old", 0, ()), ("new", 7, ()), ("new", 7, ("signer",))]


async def test_a_chains_new_prerequisite_comes_before_its_first_stage(seat):
    id, other = await add(seat, stages=STAGES), await add(seat, "other")

    await seat.do("task edit", id=id, after=[other])

    chain = await stages(seat, id)
    assert [it.after[0].id for it in chain] == [other, chain[0].id, chain[1].id]
    await seat.do("task edit", id=id, drop_after=[other])
    assert [it.prerequisites for it in await stages(seat, id)] == [0, 1, 1]


async def test_a_package_orders_and_ranks_whole_chains(seat):
    await add(seat, "older")
    first, second = await add(seat, "1", stages=STAGES), await add(seat, "2", stages=STAGES)

    await seat.do("task package", ids=[first, second], in_order=True, priority=5)

    await join(seat, "w")
    assert await titles(seat, "w") == ["1"]
    await join(seat, "w", slots=3)
    assert await titles(seat, "w") == ["1", "older"]


async def test_completing_a_chain_by_hand_stops_its_earlier_stages(seat):
    id = await add(seat, stages=STAGES)
    await join(seat, "w")

    await seat.do("task done", id=id)

    assert [it.state for it in await stages(seat, id)] == ["done"] * 3
    assert await held(seat, "w") == []


async def test_an_outsiders_chain_is_approved_whole_by_the_command_that_is_offered(seat):
    added = await seat.do("task add", person("UBOB", Role.REPORTER), title="t", stages=STAGES)

    assert f"approve {added.id}" in words(added)


async def test_landing_takes_turns_however_the_task_was_made(seat):
    await add(seat, "chained", stages=["integrate"])
    named = await add(seat, "named", stage="integrate", branch="main")
    edited = await add(seat, "edited")
    await seat.do("task edit", id=edited, stage="integrate")
    await seat.do("task import", records=[{"id": "row", "title": "row", "stage": "integrate"}])

    await join(seat, "w", slots=4)

    for id in (named, edited, "row"):
        assert await codes(seat, id) == ["resource_busy"]
    await seat.do("task edit", id=edited, branch="release")
    assert await titles(seat, "w") == ["chained", "edited"]


async def test_refused_starts_do_not_push_the_authors_branch_out_of_the_history(seat):
    id = await add(seat, stages=STAGES)
    await join(seat, "w")
    await report(seat, "w", branch="the-work")

    for number in range(12):
        await report(seat, "w", "return", refused=True, notes=f"no room {number}")
        await seat.do("task resume", ids=id)
        await seat.wait(300)
        await join(seat, "w")

    [lease] = await held(seat, "w")
    assert len(lease.history) == 10
    assert lease.history[0].evidence.branch == "the-work"
    assert lease.history[-1].evidence.notes == "no room 11"


async def test_an_exported_chain_comes_back_as_a_chain(seat):
    id = await add(seat, stages=STAGES)
    records = (await seat.do("task export")).records

    assert (await seat.do("task import", records=records)).unchanged == 3
    await seat.do("task import", records=records, prefix="copy-")

    assert (await seat.do("task cancel", ids=[f"copy-{id}"])).count == 3
    assert await state(seat, id) == "open"
