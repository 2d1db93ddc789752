import pytest

from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.calls import Edit
from tests.support.seat import ADMIN


def test_a_late_beat_that_undoes_a_release_is_corrected(stage):
    stage.weather.lost_events = 1
    stage.own("a")
    [claim] = stage.ours()
    late_beat = claim.text
    stage.do("a", "redmain green")
    stage.wait(200)
    stage.channel.edit(claim.ts, late_beat)
    stage.wait(61)
    assert "released" in claim.text


def test_a_live_message_of_ours_that_backs_nothing_is_released(stage):
    stage.rival_posts(author=stage.hub.bot)
    stage.wait(61)
    assert (len(stage.ours("released")), stage.verdict("a")) == (1, "green")


@pytest.mark.parametrize("lost_events", [0, 1])
def test_a_deleted_claim_pauses_the_lane_until_a_new_election(stage, lost_events):
    stage.weather.lost_events = lost_events
    stage.own("a", "b")
    fence = stage.do("a", "redmain status").fence
    stage.channel.edit(stage.ours()[0].ts, None)
    stage.wait(70)
    assert (len(stage.told("a", "Paused")), len(stage.ours("claimed"))) == (1, 1)
    assert stage.do("a", "redmain status").fence > fence


@pytest.mark.parametrize(("chatter", "seconds"), [(0, 9000), (80, 60)])
def test_a_sinking_claim_is_posted_afresh_and_the_old_one_released_a_beat_later(
    stage, chatter, seconds
):
    stage.own("a")
    stage.channel.chatter(chatter)
    stage.work("a", seconds)
    assert len(stage.ours("claimed")) == 2
    stage.wait(60)
    old, fresh = stage.ours()
    assert ("released" in old.text, "claimed" in fresh.text) == (True, True)
    assert wire.read(old.text).item == wire.read(fresh.text).item
    assert fresh.versions[-1][0] > old.versions[-1][0]  # for readers that keep the last write
    assert stage.verdict("a") == "yours"


def test_a_claim_that_slack_will_not_edit_is_replaced(stage):
    stage.own("a")
    first = stage.ours()[0].ts
    closed = CallFailed(Fault.REFUSED, "edit_window_closed")
    stage.hub.refuse = lambda call: closed if isinstance(call, Edit) and call.ts == first else None
    stage.work("a", 1800)
    assert (stage.verdict("a"), len(stage.ours())) == ("yours", 2)


def test_refused_edits_raise_an_alarm_and_do_not_flood_the_board(stage):
    stage.own("a")
    closed = CallFailed(Fault.REFUSED, "edit_window_closed")
    stage.hub.refuse = lambda call: closed if isinstance(call, Edit) else None
    stage.work("a", 1740)
    assert (stage.verdict("a"), len(stage.ours())) == ("yours", 3)
    assert stage.alarms("bridge-claim-frozen") == ["Alarm"]


def test_the_release_of_an_expired_claim_is_followed_by_our_beat(stage):
    ts = stage.rival_posts(stage.claim(lasting=-600))
    stage.own("a")
    stage.channel.edit(ts, stage.claim(released=True))
    released_at = stage.clock.now
    stage.wait(1)
    assert stage.ours()[0].versions[-1][0] > released_at


def test_a_passing_rival_pauses_our_lane_and_its_release_is_followed_by_our_beat(stage):
    stage.own("a")
    ts = stage.rival_posts()
    assert stage.verdict("a") == "held"
    stage.channel.edit(ts, stage.claim(released=True))
    released_at = stage.clock.now
    stage.wait(2)
    assert (stage.verdict("a"), stage.told("CBRIDGE")) == ("yours", [])
    assert stage.ours()[0].versions[-1][0] > released_at


def test_a_duplicate_is_announced_once_and_with_no_pr_we_yield(stage):
    stage.own("a")
    stage.rival_posts()
    stage.wait(25)
    [announcement] = stage.told("CBRIDGE")
    assert "a on seat smith" in announcement
    assert "seat clara (Fede" in announcement
    assert (stage.ours("claimed"), len(stage.told("a", "Stop"))) == ([], 1)


@pytest.fixture
def duplicate(stage):
    stage.own("a")
    stage.do("a", "redmain pr 12")
    ts = stage.rival_posts(stage.claim(lasting=1700))
    stage.work("a", 600)
    assert (stage.verdict("a"), len(stage.ours("claimed"))) == ("held", 1)
    return ts


def test_with_a_pr_and_no_decision_we_yield_after_a_lifetime(stage, duplicate):
    stage.wait(330)
    assert (stage.ours("claimed"), len(stage.told("a", "Close PR #12"))) == ([], 1)


def test_choosing_ours_resumes_only_when_the_rival_has_released(stage, duplicate):
    stage.do(ADMIN, "redmain keep")
    stage.work("a", 900)
    assert stage.verdict("a") == "held"
    stage.channel.edit(duplicate, stage.claim(released=True))
    stage.wait(2)
    assert stage.verdict("a") == "yours"


def test_choosing_theirs_releases_ours(stage, duplicate):
    stage.do("a", "redmain yield")
    stage.wait(1)
    assert stage.ours("claimed") == []
