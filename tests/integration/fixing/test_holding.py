"""A fix holds while its owner is in doubt, and is not lost while a step is set aside."""

import pytest

from onelane.bot.core.errors import StepIsAside
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.scheduling import expiry, red_leases
from onelane.bot.scheduling.fixing import base_checks
from tests.support import work
from tests.support.red_main import BROKEN, FIX
from tests.support.seat import agent


def crash(*_):
    raise ZeroDivisionError


@pytest.fixture
async def drafted(team):
    await team.checked(BROKEN, False)
    await team.join("fixer")
    return await team.lease("fixer")


@pytest.fixture
async def queued(team, drafted):
    chain = await team.hand_in()
    assert await team.lander.holds() == [chain]
    return chain


@pytest.mark.parametrize("is_queued", [False, True])
async def test_a_fix_does_not_land_until_a_new_board_is_asked(seat, team, is_queued):
    await seat.do("project add", name="web", stages="author,review,integrate")
    await team.checked(BROKEN, False)
    await team.join("fixer")
    await team.join("rex", "review")
    chain = await team.hand_in()
    if is_queued:
        await team.finish("rex", commit=FIX)
        assert await team.lander.holds() == [chain]

    board = registry.BoardSpec("C1", "https://example.test")
    await seat.writer.decide(registry.register, [registry.BranchSpec(board=board)])

    if is_queued:
        assert not (await team.lander.begin(chain)).granted
    else:
        await team.finish("rex", commit=FIX)
        assert await team.lander.holds() == []


async def test_no_push_begins_while_owners_are_not_tracked(seat, team, queued, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Agenda, "pressing", crash)
        ruling = await team.lander.begin(queued)
        assert (ruling.granted, ruling.red) == (False, True)
    await seat.wait(6)
    assert (await team.lander.begin(queued)).granted


async def test_no_push_begins_while_leases_cannot_expire(seat, team, queued, monkeypatch):
    monkeypatch.setattr(expiry, "defaultdict", crash)
    with pytest.raises(StepIsAside):
        await team.lander.begin(queued)


async def test_a_fix_that_is_finished_meanwhile_lands(seat, team, drafted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base_checks, "advance", crash)
        await team.hand_in()
    await seat.wait(6)
    assert await team.lander.holds() == [drafted.chain_id]
    assert await team.endings() == []


async def test_a_fix_that_is_cancelled_meanwhile_is_not_replaced(seat, team, drafted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base_checks, "advance", crash)
        await seat.do("task cancel", ids=[drafted.chain_id])
    await seat.wait(6)
    assert (await team.lease("fixer"), await team.tasks()) == (None, [])
    assert await work.state(seat, drafted.chain_id) == "cancelled"


async def test_a_red_that_is_dismissed_meanwhile_leaves_an_alarm(seat, team, monkeypatch):
    await team.checked(BROKEN, False)
    with monkeypatch.context() as patch:
        patch.setattr(base_checks, "watch_for_stuck_landers", crash)
        await seat.do("redmain dismiss")
    await seat.wait(6)
    assert await team.alarms() == [AlarmName.BASE_FAILING]


async def test_a_run_that_opens_its_fix_meanwhile_keeps_the_red(seat, team, monkeypatch):
    await team.join("fixer")
    await work.add(seat, "Mend main", needs="red-main")
    run = agent("fixer", lease=(await team.lease("fixer")).lease_id)
    await seat.do("redmain report", run, sha=BROKEN)
    await seat.do("redmain pr", run, number=7)
    await seat.wait(1)
    with monkeypatch.context() as patch:
        patch.setattr(red_leases, "_follow_ending", crash)
        await team.finish("fixer")
    await seat.wait(6)
    assert "being verified" in await team.words()
