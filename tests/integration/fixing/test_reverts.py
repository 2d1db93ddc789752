"""The hub's side of a revert, with no git."""

import pytest
from msgspec.structs import replace

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import plain
from onelane.common.api import RESTORED
from tests.support.landers import LANDED, ready
from tests.support.red_main import BROKEN, FIX, LATER, REWORKED
from tests.support.seat import ADMIN, person

ADA, GREEN = person("UADA"), "9" * 40


async def break_main(team, *shas, task=None):
    commits = [{"sha": it, "title": "Add carts", "task": task} for it in shas]
    await team.checked(shas[-1], False, notes="FAILED test_cart", commits=commits, last_green=GREEN)
    await team.seat.wait(0)


async def revert(team, actor=ADMIN, **arguments):
    said = plain((await team.seat.do("redmain revert", actor, **arguments)).message)
    await team.seat.wait(0)
    return said


async def settle(team):
    for _ in range(3):
        await team.seat.wait(0)


@pytest.mark.parametrize("later", ["", ",publish"])
async def test_the_task_reopens_with_the_failure_and_its_dependant_waits_again(team, seat, later):
    [culprit] = await ready(seat, 1, stages=f"author,review,integrate{later}")
    await team.lander.fetch()
    await team.lander.land(culprit)
    if later:
        await seat.do("task done", id=culprit)
    await seat.do("task add", title="Use carts", after=[culprit])
    await break_main(team, LANDED, task=culprit)
    await seat.do("redmain report", ADA)
    with pytest.raises(Refusal, match="Only the owner"):
        await revert(team, person("UBOB"))

    assert "is reverting fffffffff" in await revert(team, ADA)
    assert "is already reverting" in await revert(team, ADA)
    [(chain, given)] = (await team.lander.fetch()).items()
    assert (given.reverts.commit, given.reverts.chain_id) == (LANDED, culprit)
    await team.lander.end("completed", chain, evidence={"landed": FIX, RESTORED: REWORKED})
    await team.checked(FIX, True)

    await team.join("writer", slots=5)
    await settle(team)
    [rework] = (await seat.do("task list", state="leased")).tasks
    again = await team.lease("writer")
    assert (rework.id, again.chain_id, again.commit) == (again.task_id, culprit, REWORKED)
    assert "FAILED test_cart" in again.history[-1].evidence.notes
    assert any("back with its author" in it for it in await seat.told("UADMIN"))


async def test_a_revert_that_fails_is_explained_and_the_owner_keeps_the_red(team, seat):
    await break_main(team, BROKEN, LATER)
    await seat.do("redmain report", ADA)
    for sha, words in ((None, "one of 222222222, 111111111"), (FIX, "333333333 is not a suspect")):
        with pytest.raises(Refusal, match=words):
            await revert(team, sha=sha)

    await revert(team, sha=BROKEN[:9])
    with pytest.raises(Refusal, match="111111111 is being reverted"):
        await revert(team, sha=LATER)
    await team.lander.end("changes", *await team.lander.fetch(), notes="It conflicts in cart.py")
    await settle(team)
    for user in ("UADA", "UADMIN"):
        assert "111111111 was not reverted" in (told := (await seat.told(user))[-1])
        assert "conflicts in cart.py" in told
    assert ((await team.status(ADA)).verdict, await team.tasks()) == ("yours", [])

    await team.lander.leave()
    with pytest.raises(Refusal, match="no lander is running"):
        await revert(team, sha=LATER)


async def test_it_displaces_a_drafted_fixer_only_while_it_lasts(team, seat):
    await team.join("fixer")
    await break_main(team, BROKEN)
    await settle(team)
    assert (await team.status()).owner == "fixer"
    await revert(team)
    await settle(team)
    assert await team.lease("fixer") is None
    await team.lander.end("changes", *await team.lander.fetch(), notes="It does not mend main")
    await settle(team)
    assert (await team.status()).owner == "fixer"

    await revert(team)
    [chain] = await team.lander.fetch()
    await team.checked(LATER, True)
    await settle(team)
    assert not (await team.lander.begin(chain)).granted
    assert "ended first" in (await seat.told("UADMIN"))[-1]
    assert await team.tasks() == []


@pytest.mark.parametrize("unasked", [False, True])
async def test_with_no_fix_it_is_offered_once_and_made_only_if_a_setting_says(team, seat, unasked):
    seat.writer.policy = replace(seat.writer.policy, revert_seconds=20, reverts_unasked=unasked)
    await break_main(team, BROKEN)
    await seat.do("redmain report", ADA)
    for seconds, times in ((19, 0), (2, 1), (25, 1)):
        await seat.wait(seconds)
        told = await seat.told("UADMIN" if unasked else "UADA")
        assert sum("has had no fix" in it for it in told) == times
    assert len(await team.lander.fetch()) == unasked


async def test_a_hold_on_merges_keeps_a_revert_waiting_however_long_it_lasts(team, seat):
    await break_main(team, BROKEN)
    await seat.do("blocker report", ADMIN, key="freeze", stops=["merges"])
    assert "But it must wait: `freeze`" in await revert(team)
    for _ in range(10):
        await seat.wait(800)
        await team.lander.start()
        assert not await team.lander.fetch()
    await seat.do("blocker clear", ADMIN, key="freeze")
    await settle(team)
    [chain] = await team.lander.fetch()
    assert (await team.lander.begin(chain)).granted
