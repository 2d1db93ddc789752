import pytest

from onelane.handlers.commands.agents.declarations import CONDITIONS
from tests.support.work import add, codes, held, join, report, state, titles


@pytest.mark.parametrize("condition", CONDITIONS)
async def test_an_observation_is_kept_and_steers_work_elsewhere_unspent(seat, condition):
    await join(seat, "broken", slots=5)
    await add(seat, "first")
    await join(seat, "sound", slots=5)
    await report(seat, "broken", "unprepared", condition=condition, notes="see the log")
    await add(seat, "second")
    assert [(it.title, it.attempt) for it in await held(seat, "sound")] == [
        ("first", 1),
        ("second", 1),
    ]
    [seen] = (await seat.do("allocate observations")).observations
    assert (seen.condition, seen.detail, seen.resolved_at) == (condition, "see the log", None)


async def test_an_observation_never_excludes_and_a_success_resolves_it(seat):
    await join(seat, "only")
    id = await add(seat, attempts=1)
    await report(seat, "only", "unprepared", condition="dirty_source")
    assert await codes(seat, id) == ["backoff"]
    await seat.wait(5)
    await report(seat, "only")
    [seen] = (await seat.do("allocate observations")).observations
    assert (await state(seat, id), seen.resolved_at) == ("done", seat.clock.now)


async def test_an_agent_that_can_prepare_is_given_the_preparation_first(seat):
    await join(seat, "a", capabilities="prepare")
    await add(seat, "work")
    await report(seat, "a", "unprepared", condition="checkout")
    await seat.wait(5)
    assert await titles(seat, "a") == ["Prepare a for default: checkout"]
    await report(seat, "a")
    assert await titles(seat, "a") == ["work"]
    assert (await seat.do("agent repaired", agent="a")).resolved == 0


async def test_preparation_is_bounded_and_the_task_outlives_it(seat):
    await join(seat, "a", capabilities="prepare")
    id = await add(seat, "work")
    given = []
    for _ in range(7):
        given += await titles(seat, "a")
        await report(seat, "a", "unprepared", condition="credentials")
        await seat.wait(300)
        await join(seat, "a")
    assert sum(title != "work" for title in given) == 2
    assert (await seat.do("task show", id=id)).attempts == 0
    assert (await seat.do("agent repaired", agent="a")).resolved == 1
