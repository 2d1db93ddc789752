"""A fix goes through its project's pipeline while its owner keeps the red."""

import pytest

from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from tests.support import work
from tests.support.landers import LANDED, SHA, ready
from tests.support.red_main import BROKEN, FIX, LATER, REWORKED, TTL
from tests.support.seat import agent, person

ADA = person("UADA")


@pytest.fixture
async def reviewed(seat, team):
    await seat.do("project add", name="web", stages="author,review,integrate,publish")


@pytest.fixture
async def red(team):
    await team.checked(BROKEN, False, notes="test_pay failed")


@pytest.fixture
async def drafted(team, red):
    await team.join("fixer")


@pytest.fixture
async def owned(seat, red):
    await seat.do("redmain report", ADA)


async def test_the_fix_is_reviewed_reworked_and_landed_first_in_one_tenure(
    seat, team, reviewed, drafted
):
    waiting = await ready(seat, 2, priority=1_000_000)
    fix = await team.lease("fixer")
    assert (fix.project, [*fix.stages]) == ("web", ["author", "review", "integrate"])
    assert "test_pay failed" in fix.body
    await team.join("spare")
    chain = await team.hand_in()
    await seat.wait(TTL + 60)
    assert f"its fix is task {chain}" in await team.words()
    for name in ("spare", "fixer"):
        await team.join(name)
    await team.join("rex", "review")
    await team.lander.start()
    assert (await team.lease("rex")).fixes == "red-main"
    await team.finish("rex", "changes", notes="Add a test")
    rework = await team.lease("fixer")
    assert (await team.status(agent("fixer", lease=rework.lease_id))).verdict == "yours"
    await team.hand_in(commit=REWORKED)
    await team.finish("rex", commit=REWORKED)
    assert await team.lander.holds() == [chain]
    assert (await team.lander.begin(chain)).granted
    await team.lander.end("completed", chain, commit=REWORKED, evidence={"landed": FIX})
    assert "being verified" in await team.words()
    assert (await team.endings(), await team.alarms()) == ([], [])
    await team.checked(FIX, True)
    assert await team.lander.holds() == waiting
    assert [it.attempts for it in await team.tasks()] == [0, 0]


async def test_a_pass_that_overtakes_the_result_does_not_cancel_the_fix(seat, team, drafted):
    chain = await team.hand_in()
    await team.lander.fetch()
    await team.lander.begin(chain)
    await team.checked(REWORKED, True)
    await team.lander.end("completed", chain, commit=FIX, evidence={"landed": REWORKED})
    assert await work.state(seat, chain) == "done"


async def test_rework_passes_to_another_agent_when_its_author_has_gone(seat, team, drafted):
    chain = await team.hand_in()
    await seat.do("agent leave", agent("fixer"))
    await team.join("heir")
    await team.lander.fetch()
    await team.lander.end("changes", chain, notes="It still fails")
    rework = await team.lease("heir")
    assert (rework.chain_id, rework.commit) == (chain, FIX)
    assert (await team.status(agent("heir", lease=rework.lease_id))).verdict == "yours"
    assert await team.endings() == ["handed_over: leased the rework"]


async def test_a_fixer_that_opens_its_own_pull_request_needs_no_lander(team, drafted):
    await team.finish("fixer", pr=7, commit=FIX, branch="mend")
    assert (await team.tasks(), (await team.status()).pr) == ([], 7)
    assert "being verified" in await team.words()


async def test_a_fix_that_nobody_reviews_is_offered_on_and_then_capped(
    seat, team, reviewed, drafted
):
    for _ in range(2):
        chain = await team.hand_in()
        await seat.wait(2 * TTL)
        assert await work.state(seat, chain) == "cancelled"
        assert "nobody took its review stage" in (await team.endings())[-1]
        await team.lander.start()
        await team.join("fixer")
    assert await team.lease("fixer") is None
    assert "red-main-mint-cap" in await team.alarms()


async def test_a_fix_that_waits_too_long_for_a_person_is_offered_on(seat, team, drafted):
    await seat.do("project add", name="default", approve_landings=True)
    await team.hand_in()
    await seat.wait(7 * TTL)
    assert await team.endings() == []
    await seat.wait(TTL)
    assert "was not done within" in (await team.endings())[0]


async def test_a_fix_that_keeps_being_sent_back_is_offered_on(team, drafted):
    for digit in "5678":
        chain = await team.hand_in(commit=digit * 40)
        await team.lander.fetch()
        await team.lander.end("changes", chain, notes="No")
    assert "kept coming back" in (await team.endings())[0]
    again = await team.lease("fixer")
    assert (again.chain_id != chain, f"onelane/{chain}" in again.body) == (True, True)


async def test_a_fix_whose_owner_lost_the_red_does_not_land_even_if_retried(seat, team, drafted):
    chain = await team.hand_in()
    await team.lander.fetch()
    await seat.do("redmain assign", owner="@UADA", force=True)
    assert not (await team.lander.begin(chain)).granted
    await seat.do("task retry", ids=chain)
    assert (await team.lander.holds(), await work.codes(seat, chain)) == ([], ["blocker"])


async def test_a_fixer_that_finds_nothing_to_change_is_not_started_for_ever(team, drafted):
    for _ in range(2):
        await team.finish("fixer", "no-change", notes="It passes here")
    assert await team.lease("fixer") is None
    assert "red-main-mint-cap" in await team.alarms()


async def test_cancelling_the_fix_stops_the_search(seat, team, drafted):
    await seat.do("task cancel", ids=await team.hand_in())
    assert (await team.lease("fixer"), (await team.status()).owner) == (None, None)


async def test_a_worker_that_integrates_the_fix_gets_past_the_guard(seat, team, reviewed, drafted):
    await team.lander.leave()
    await team.join("rex", "review,integrate")
    await team.hand_in()
    reviewing = agent("rex", lease=(await team.lease("rex")).lease_id)
    assert (await team.status(reviewing)).verdict == "held"
    await team.finish("rex", commit=FIX)
    integrating = agent("rex", lease=(await team.lease("rex")).lease_id)
    assert (await team.status(integrating)).verdict == "yours"
    assert (await team.status(reviewing)).verdict == "held"


async def test_an_owner_has_a_branch_reviewed_and_landed(seat, team, reviewed, owned):
    assert "redmain land BRANCH" in await team.words(ADA)
    await team.join("anyone")
    await team.join("rex", "review")
    await seat.do("redmain land", ADA, branch="mend")
    await team.finish("rex", "changes", notes="Add a test")
    assert "Add a test" in (await seat.told("UADA"))[-1]
    assert (await team.tasks(), (await team.status(ADA)).verdict) == ([], "yours")
    assert "it was sent back for changes" in await team.words(ADA)
    await seat.do("redmain land", ADA, branch="origin/mend", commit=SHA)
    assert (await team.lease("rex")).history[-1].evidence.branch == "mend"
    await team.finish("rex", commit=SHA)
    [chain] = await team.lander.holds()
    assert (await team.lander.begin(chain)).granted
    await team.lander.land(chain)
    assert "Verifying" in await team.words(ADA)


async def test_a_task_is_the_fix_only_while_its_owner_has_the_red(seat, team, owned):
    first, second = await ready(seat, 2, priority=3)
    await seat.do("redmain land", ADA, task=second)
    assert await team.lander.holds() == [second]
    await seat.do("redmain release", ADA)
    assert (await team.lander.begin(second)).red
    await team.lander.end("blocked", second)
    await team.checked(FIX, True)
    assert await team.lander.holds() == [first, second]
    assert {(it.priority, it.terms.fixes) for it in await team.tasks()} == {(3, None)}


async def test_a_run_that_owns_the_red_lands_its_fix_only_through_its_own_stages(seat, team, red):
    chain = await work.add(seat, stages="author,review,integrate")
    await work.join(seat, "ann", stages="author")
    run = agent("ann", is_run=True, lease=(await team.lease("ann")).lease_id)
    await seat.do("redmain report", run)
    with pytest.raises(Refusal, match=chain):
        await seat.do("redmain land", run, branch="mend")
    await seat.do("redmain land", run, task=chain)
    await team.hand_in("ann")
    assert ((await team.status()).owner, await team.lander.holds()) == ("ann", [])


async def test_what_cannot_be_landed_as_the_fix(seat, team, owned):
    [elsewhere] = await ready(seat, 1, branch="release")
    for actor, said, error, words in [
        (person("UBOB"), {"branch": "mend"}, Forbidden, "Only the owner"),
        (ADA, {}, Invalid, "Name the fix"),
        (ADA, {"branch": "main"}, Invalid, "the red branch itself"),
        (ADA, {"task": await work.add(seat)}, Refusal, "no integrate stage"),
        (ADA, {"task": elsewhere}, Refusal, "does not land on the red branch"),
    ]:
        with pytest.raises(error, match=words):
            await seat.do("redmain land", actor, **said)


async def test_a_culprit_that_was_landed_here_names_its_task_and_its_author_fixes_it(seat, team):
    await team.join("writer")
    await seat.do("task add", title="Add coupons", stages="author,integrate")
    chain = await team.hand_in("writer")
    await team.lander.land(*await team.lander.fetch())
    for name in ("aaron", "zoe"):
        await team.join(name)
    commit = {"sha": LANDED, "title": "Add coupons", "author": "Ann", "task": chain}
    await team.checked(LANDED, False, notes="FAILED test_pay", commits=[commit], last_green=LATER)
    assert (
        f"culprit: {LANDED[:9]} Add coupons (Ann, task `{chain}` by writer)" in await team.words()
    )
    assert "FAILED test_pay" in (await team.lease("writer")).body
