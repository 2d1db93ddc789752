"""With no hosted CI, a lander's word opens a red and ends it."""

import pytest
from msgspec.structs import replace

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Refusal
from onelane.bot.core.text import plain
from onelane.bot.messaging.outbox import Outbox
from tests.support.landers import Lander, ready
from tests.support.red_main import BROKEN, FIX, LATER, TTL
from tests.support.seat import ADMIN, agent, person

ADA = person("UADA")
STUCK = "landing-base-failing"


async def test_a_failure_holds_landing_and_a_later_pass_ends_it(seat, team):
    answer = await team.checked(BROKEN, False, notes="test_pay failed ghp_" + "a1" * 18)
    assert (answer.verdict, answer.owner, answer.sha) == ("unowned", None, BROKEN)
    assert "test_pay failed" in await team.words()
    assert "ghp_" not in await team.words()
    assert "test_pay" not in await team.words(person("UGUEST", Role.READER))
    waiting = await ready(seat, 2)
    assert await team.lander.holds() == []
    assert (await team.checked(FIX, True)).verdict == "green"
    assert (await team.lander.holds(), await team.alarms()) == (waiting, [])


async def test_a_flaky_base_ends_its_own_red_and_frees_the_fixer(team):
    await team.join("fixer")
    await team.checked(BROKEN, False)
    assert await team.lease("fixer")
    assert (await team.checked(BROKEN, True)).verdict == "green"
    assert await team.tasks() == []


@pytest.mark.parametrize(("passed", "verdict"), [(True, "green"), (False, "unowned")])
async def test_a_check_of_an_earlier_head_changes_nothing(team, passed, verdict):
    await team.checked(LATER, passed)
    late = await team.checked(BROKEN, not passed, age_ms=60_000)
    assert (late.verdict, "Ignored" in plain(late.message)) == (verdict, True)


async def test_a_pass_does_not_end_a_red_that_verify_cannot_see(seat, team):
    await seat.do("redmain report", ADA, sha=BROKEN)
    for head in (LATER, LATER, BROKEN):
        assert (await team.checked(head, True)).verdict == "held"
    assert "has not seen this red fail" in (await seat.told("UADA"))[0]
    assert (await team.checked(FIX, True)).verdict == "green"


async def test_a_pass_that_came_first_confirms_the_owners_word(seat, team):
    await seat.do("redmain report", ADA, sha=BROKEN)
    await team.checked(FIX, True)
    await seat.do("redmain fixed", ADA)
    assert (await team.status()).verdict == "green"


async def test_another_repository_or_branch_does_not_end_it(seat, team):
    other = await Lander(seat, "other").start()
    await team.checked(BROKEN, False, repo="acme/web")
    for sha in (LATER, FIX):
        await team.checked(sha, True, other, repo="acme/api")
        await team.checked(sha, True, repo="acme/web", branch="release")
    assert (await team.status()).verdict == "unowned"


async def test_another_branchs_failure_is_an_alarm_and_no_red(team):
    assert (await team.checked(BROKEN, False, branch="release")).verdict == "green"
    assert await team.alarms() == [STUCK]
    await team.checked(FIX, True, branch="release")
    assert await team.alarms() == []


@pytest.mark.parametrize(("verb", "grace"), [("dismiss", 0), ("green", TTL)])
async def test_a_lander_that_is_overruled_raises_the_alarm(seat, team, verb, grace):
    await team.checked(BROKEN, False)
    await seat.do(f"redmain {verb}")
    await seat.wait(grace)
    assert await team.alarms() == [STUCK]
    assert (await team.checked(BROKEN, False)).verdict == "green"
    assert (await team.checked(LATER, False)).verdict == "unowned"


async def test_a_pushed_fix_that_fails_goes_back_to_its_owner(seat, team):
    await team.checked(BROKEN, False)
    await seat.do("redmain report", ADA)
    await seat.do("redmain fixed", ADA)
    await team.checked(LATER, False, notes="still broken")
    assert "Go ahead" in await team.words(ADA)
    assert "still broken" in (await seat.told("UADA"))[-1]


async def test_a_release_with_no_new_head_finds_a_fixer_in_the_end(seat, team):
    await team.checked(BROKEN, False)
    for verb in ("report", "fixed", "release"):
        await seat.do(f"redmain {verb}", ADA)
    await team.join("fixer")
    assert await team.lease("fixer") is None
    await seat.wait(TTL)
    await team.join("fixer")
    assert await team.lease("fixer")


async def test_only_the_lander_itself_may_say(seat, team):
    await team.checked(BROKEN, False)
    await team.join("fixer")
    lease = (await team.lease("fixer")).lease_id
    for actor, error in [
        (agent("fixer"), Refusal),
        (agent("lander", Role.REPORTER), Forbidden),
        (agent("lander", is_run=True, lease=lease), Forbidden),
        (person("UADA", lane="lander"), Forbidden),
    ]:
        with pytest.raises(error):
            await seat.do("redmain checked", actor, sha=FIX, passed=True)
    assert (await team.status()).owner == "fixer"


async def test_verifys_output_goes_to_admins_and_its_own_tenant_only(seat):
    seat.writer.policy = replace(seat.writer.policy, alarm_channel="CALARMS")
    said = {"sha": BROKEN, "passed": False, "branch": "release", "notes": "FAILED test_payroll"}
    lander = replace(agent("lander"), tenant="acme")
    await seat.do("agent heartbeat", lander, stages="integrate", lands=True)
    await seat.do("redmain checked", lander, **said)
    sent = await seat.writer.decide(lambda txn: list(txn.model[Outbox].notices))
    assert {it.address.channel: "payroll" in it.text for it in sent} == {
        None: True,
        "CALARMS": False,
    }
    for reader, counted, is_shown in (ADMIN, 1, True), (agent("m"), 1, False), (ADA, 0, False):
        alarms = (await seat.do("alarms", reader)).alarms
        assert (len(alarms), any("payroll" in it.text for it in alarms)) == (counted, is_shown)
