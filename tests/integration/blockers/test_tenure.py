import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal, Stale
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.calls import Edit, Read
from tests.support.seat import ADMIN, person

ADA = person("UADA", Role.REPORTER)


def test_each_beat_is_a_read_and_then_an_edit_in_place(stage):
    stage.own("a")
    stage.hub.calls.clear()
    stage.work("a", 600)
    [claim] = stage.ours()
    assert [type(call) for call in stage.hub.calls] == [Read, Edit] * 10
    assert wire.read(claim.text).until > stage.clock.now + 840


def test_a_tenure_ends_at_its_deadline_and_its_lane_stands_first_with_a_new_fence(stage):
    stage.own("a", "b")
    fence = stage.do("a", "redmain status").fence
    stage.hub.is_cut_off = True
    stage.work("a", 780)
    assert stage.verdict("a") == "yours"
    stage.wait(56)
    assert (stage.verdict("a"), len(stage.told("a", "Paused"))) == ("unknown", 1)
    stage.hub.is_cut_off = False
    stage.wait(60)
    assert (stage.verdict("a"), len(stage.ours("claimed"))) == ("yours", 1)
    for verb in ("status", "renew", "pr 7", "fixed", "release", "green", "assign b"):
        with pytest.raises(Stale):
            stage.do("a", f"redmain {verb} --fence {fence}")


def test_an_acknowledgement_after_the_deadline_revives_nothing(stage):
    stage.own("a")
    fence = stage.do("a", "redmain status").fence
    stage.hub.refuse = lambda call: (
        (isinstance(call, Edit) and setattr(stage.weather, "latency", 1e5)) or None
    )
    stage.work("a", 780)
    stage.hub.refuse, stage.weather.latency = lambda call: None, 0.01
    stage.wait(1e5)
    with pytest.raises(Stale):
        stage.do("a", f"redmain renew --fence {fence}")
    assert "released" in stage.ours()[0].text


def test_a_silent_agent_is_orphaned_and_the_others_are_offered_it_in_order(stage):
    stage.own("a", "b", "c")
    stage.wait(901)
    assert [len(stage.told(who, "passes to you")) for who in "abc"] == [0, 1, 0]
    assert (stage.ours("claimed"), stage.verdict("b"), stage.verdict("c")) == (
        [],
        "pending",
        "held",
    )
    with pytest.raises(Stale):
        stage.do("a", "redmain renew")
    with pytest.raises(Refusal, match="not on offer"):
        stage.do("c", "redmain accept")
    stage.wait(120)
    stage.do("c", "redmain accept")
    stage.wait(6)
    assert (stage.verdict("b"), stage.verdict("c")) == ("held", "yours")


def test_a_person_is_asked_and_keeps_it_by_answering(stage):
    stage.own(ADA)
    stage.wait(1801)
    assert len(stage.told("UADA", "Still on it?")) == 1
    stage.do(ADA, "redmain renew")
    stage.wait(2690)
    assert (stage.verdict(ADA), len(stage.told("UADA", "Still on it?"))) == ("yours", 2)
    stage.wait(20)
    assert (stage.verdict(ADA), stage.ours("claimed")) == ("unowned", [])


def test_an_owner_with_no_pr_raises_one_alarm(stage):
    stage.own("a")
    stage.work("a", 3000)
    stage.do("a", "redmain pr 12")
    assert stage.alarms("red-main-no-pr") == ["Alarm", "Recovered"]


@pytest.mark.parametrize("verb", ["release", "release --refused"])
def test_giving_up_releases_the_claim_but_not_the_hold(stage, verb):
    stage.own("a")
    stage.do("a", f"redmain {verb}")
    stage.wait(3600)
    assert (len(stage.ours("released")), stage.verdict("b")) == (1, "unowned")
    assert stage.alarms("red-main-claim-broken") == ["Alarm"]


def test_a_handover_keeps_the_message_and_passes_the_work_on(stage):
    stage.own("a", "b")
    stage.do("a", "redmain pr 12 --branch fix/ci")
    stage.do("a", "redmain assign b")
    stage.work("b", 1200)
    assert (stage.verdict("a"), stage.verdict("b"), len(stage.ours())) == ("held", "yours", 1)
    assert len(stage.told("b", "PR #12 on fix/ci")) == 1


def test_only_an_admin_with_force_takes_it_and_the_old_owner_is_fenced(stage):
    stage.own("a", "b")
    for line in ("assign b", "assign b --force", "release", "release --force", "green", "dismiss"):
        with pytest.raises(Forbidden):
            stage.do("b", f"redmain {line}")
    with pytest.raises(Refusal, match="--force"):
        stage.do(ADMIN, "redmain assign b")
    stage.do(ADMIN, "redmain assign b --force")
    assert (stage.verdict("b"), len(stage.told("a", "Stop"))) == ("yours", 1)
    with pytest.raises(Stale):
        stage.do("a", "redmain pr 12")


def test_naming_the_owners_lane_from_another_account_gives_nothing(stage):
    stage.own("a")
    assert stage.do(ADA, "redmain report cc7f32224 --lane a").verdict == "held"
    with pytest.raises(Forbidden):
        stage.do(ADA, "redmain release --lane a")


def test_a_person_speaks_for_the_lane_that_they_reported_as(stage):
    stage.do(ADA, "redmain report cc7f32224 --lane ci-7")
    stage.wait(6)
    assert stage.do(ADA, "redmain report cc7f32224 --lane ci-8").verdict == "held"
    assert stage.do(ADA, "redmain pr 12").pr == 12


def test_a_finished_fix_is_not_a_vacancy_for_two_lifetimes(stage):
    stage.own("a", "b")
    stage.do("a", "redmain fixed")
    stage.wait(1790)
    assert "being verified" in stage.report("c").message
    assert wire.read(stage.ours()[0].text).is_live(stage.clock.now + 800)
    stage.wait(20)
    assert (stage.ours("claimed"), len(stage.told("b", "passes to you"))) == ([], 1)


def test_green_tells_each_waiting_lane_once(stage):
    stage.own("a", "b", "c", "b")
    stage.do("a", "redmain green")
    stage.wait(600)
    assert [len(stage.told(who, "The hold is over")) for who in "abc"] == [0, 1, 1]
    assert (stage.verdict("b"), len(stage.ours("released"))) == ("green", 1)


@pytest.mark.parametrize("obstacle", ["rival", "outage"])
def test_lanes_hear_that_the_hold_is_over_only_when_the_board_is_free(stage, obstacle):
    stage.own("a", "b")
    stage.hub.is_cut_off = obstacle == "outage"
    stage.work("a", 180)
    ts = stage.rival_posts(stage.claim(released=obstacle != "rival"))
    assert (
        stage.do("a", "redmain green").verdict == {"rival": "held", "outage": "unknown"}[obstacle]
    )
    stage.wait(60)
    assert stage.told("b") == []
    stage.hub.is_cut_off = False
    stage.channel.edit(ts, stage.claim(released=True))
    stage.wait(60)
    assert stage.told("b") == ["b: Main is green. The hold is over."]


@pytest.mark.parametrize("ending", ["release", "deletion"])
def test_a_fix_under_verification_is_not_offered_on_when_its_tenure_ends(stage, ending):
    stage.own("a", "b")
    stage.do("a", "redmain fixed")
    if ending == "release":
        stage.do("a", "redmain release")
    else:
        stage.channel.edit(stage.ours()[0].ts, None)
    stage.wait(1500)
    assert (stage.told("b", "passes to you"), len(stage.told("b", "may be fixed"))) == ([], 1)


def test_a_lane_assigned_by_name_is_one_accounts_only(stage):
    stage.own("a")
    stage.do("a", "redmain assign fixer")
    assert stage.do(ADA, "redmain status --lane fixer").verdict == "pending"
    assert stage.verdict("fixer") == "yours"
    assert stage.do(ADA, "redmain status --lane fixer").verdict == "held"


def test_nobody_reports_as_another_person(stage):
    with pytest.raises(Invalid, match="cannot report as"):
        stage.do(ADA, "redmain report cc7f32224 --lane @UBOB")


def test_a_lane_whose_offer_is_overtaken_by_another_seat_is_told(stage):
    stage.own("a", "b")
    stage.do("a", "redmain release")
    stage.rival_posts()
    assert "already assigned to clara" in stage.told("b")[-1]
