import asyncio

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound
from onelane.bot.ownership.blockers.holds import holds
from tests.support.seat import agent, person

ADA, BOB = person("UADA", Role.REPORTER), person("UBOB", Role.REPORTER)


async def test_the_first_of_many_simultaneous_reporters_owns_it_on_either_replica(open_seat):
    replicas = [await open_seat(), await open_seat()]
    reports = (replicas[n % 2].do("blocker report", agent(f"l{n}"), key="npm") for n in range(40))
    rulings = await asyncio.gather(*reports)
    [owner] = [ruling for ruling in rulings if ruling.verdict == "yours"]
    assert {ruling.owner for ruling in rulings} == {owner.owner}


async def test_the_timeline_keeps_every_report_assignment_ref_and_end(seat):
    await seat.do("blocker report", ADA, key="NPM", ref="https://status.invalid/1")
    await seat.do("blocker report", BOB, key="npm", note="503s")
    await seat.do("blocker release", ADA, key="npm", refused=True)
    await seat.do("blocker accept", BOB, key="npm")
    await seat.do("blocker clear", BOB, key="npm")
    history = await seat.do("blocker history", key="npm")
    assert [(entry.kind, entry.lane) for entry in history.entries] == [
        ("opened", None),
        ("reported", "@UADA"),
        ("assigned", "@UADA"),
        ("ref", "@UADA"),
        ("turned_away", "@UBOB"),
        ("ended", "@UADA"),
        ("offered", "@UBOB"),
        ("reported", "@UBOB"),
        ("assigned", "@UBOB"),
        ("ended", "@UBOB"),
        ("closed", None),
    ]
    assert history.entries[5].detail.startswith("refused")


async def test_a_blocker_holds_work_until_its_time_runs_out(seat):
    await seat.do("blocker report", person("UADA"), key="quota", stops="gpu", until="2h")
    await seat.do("blocker report", person("UBOB"), key="quota", until="1s")
    await seat.wait(7199)
    [hold] = await seat.writer.decide(holds)
    assert (hold.key, hold.stops, hold.owner) == ("quota", ("gpu",), "@UADA")
    await seat.wait(2)
    assert await seat.writer.decide(holds) == ()
    assert "The hold is over" in (await seat.told("UBOB"))[-1]


async def test_only_its_owner_or_an_admin_clears_it(seat):
    await seat.do("blocker report", ADA, key="npm")
    with pytest.raises(Forbidden):
        await seat.do("blocker clear", BOB, key="npm")
    await seat.do("blocker clear", key="npm")
    with pytest.raises(NotFound):
        await seat.do("blocker clear", key="npm")


async def test_a_token_must_name_its_lane(seat):
    with pytest.raises(Invalid, match="--lane"):
        await seat.do("blocker report", agent(None), key="npm")


async def test_red_main_cannot_be_owned_behind_the_other_seats_backs(seat):
    with pytest.raises(Invalid, match="redmain"):
        await seat.do("blocker report", ADA, key="red-main")


async def test_tenants_have_their_own_blockers(seat):
    await seat.do("blocker report", agent("a"), key="npm")
    other = await seat.do("blocker report", agent("b", tenant="other"), key="npm")
    assert other.verdict == "yours"


async def test_naming_the_current_owner_gives_no_power_over_the_blocker(seat):
    await seat.do("blocker report", person("UADA"), key="npm", stops="all")
    with pytest.raises(Forbidden):
        await seat.do("blocker assign", person("UBOB"), key="npm", owner="@UADA", until="1s")
