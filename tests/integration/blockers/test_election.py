from itertools import pairwise

import pytest

from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.ownership.claims.calls import Post
from tests.support.seat import ADMIN


def refusing(kind, fault):
    return lambda call: CallFailed(fault, "trouble") if isinstance(call, kind) else None


def test_nobody_may_work_until_the_board_has_settled(stage):
    assert stage.report("a").verdict == "pending"
    assert "already assigned to a" in stage.report("b", sha="1234567ab").message
    stage.wait(4.9)
    assert (stage.verdict("a"), len(stage.ours("claimed"))) == ("pending", 1)
    stage.wait(0.5)
    assert stage.verdict("a") == "yours"
    assert len(stage.told("a", "you own red-main-cc7f32224")) == 1
    assert stage.told("b") == []


def test_losing_to_an_earlier_claim_releases_ours_and_corrects_everyone(stage):
    stage.weather.lost_events = 1
    ts = stage.rival_posts()
    stage.channel.messages[ts].versions[0] = (stage.clock.now + 3, stage.claim(), None)
    stage.report("a", "b")
    stage.wait(6)
    assert (stage.verdict("a"), len(stage.ours("released"))) == ("held", 1)
    assert [len(stage.told(who, "already assigned to clara")) for who in "ab"] == [1, 1]


@pytest.mark.parametrize(("withdraws", "verdict"), [(True, "yours"), (False, "held")])
def test_a_later_rival_gets_three_settles_to_withdraw(stage, withdraws, verdict):
    stage.report("a")
    stage.wait(1)
    ts = stage.rival_posts()
    stage.wait(15)
    assert stage.verdict("a") == "pending"
    if withdraws:
        stage.channel.edit(ts, stage.claim(released=True))
    stage.wait(7)
    assert (stage.verdict("a"), len(stage.ours("claimed"))) == (verdict, withdraws)


def test_a_claim_that_history_does_not_show_loses_and_backs_off_further_each_time(stage):
    stage.weather.lag = 1e9
    stage.report("a")
    stage.wait(3000)
    posted_at = [float(claim.ts) for claim in stage.ours()]
    gaps = [later - earlier - 5 for earlier, later in pairwise(posted_at)]
    assert 60 <= gaps[0] <= 91 < 120 <= gaps[1] <= 181 < 240 <= gaps[2] <= 361
    assert max(gaps) <= 901
    assert stage.told("a", "you own") == []
    assert stage.alarms("red-main-claim-broken") == ["Alarm"]


def test_without_slack_the_lane_holds_and_is_elected_when_it_is_back(stage):
    stage.hub.is_cut_off = True
    stage.report("a")
    stage.wait(600)
    assert (stage.verdict("a"), len(stage.told("a", "Could not check; hold"))) == ("unknown", 1)
    stage.hub.is_cut_off = False
    stage.wait(40)
    assert stage.verdict("a") == "yours"


def test_a_post_whose_answer_was_lost_is_adopted_and_not_repeated(stage):
    def lose_the_answer(call):
        if isinstance(call, Post):
            stage.hub.apply(call)
            return CallFailed(Fault.UNCLEAR, "hung up")
        return None

    stage.hub.refuse = lose_the_answer
    stage.report("a")
    stage.wait(20)
    assert (stage.verdict("a"), len(stage.ours())) == ("yours", 1)


def test_a_post_that_never_landed_is_made_again_only_after_a_beat(stage):
    stage.hub.refuse = refusing(Post, Fault.UNCLEAR)
    stage.report("a")
    stage.wait(1)
    stage.hub.refuse = lambda call: None
    stage.wait(60)
    assert stage.ours() == []
    stage.wait(120)
    assert (stage.verdict("a"), len(stage.ours())) == ("yours", 1)


def test_a_forced_owner_works_without_slack_and_its_claim_follows(stage):
    stage.hub.is_cut_off = True
    stage.report("a")
    with pytest.raises(Forbidden):
        stage.do("a", "redmain assign a --force")
    stage.do(ADMIN, "redmain assign a --force")
    stage.wait(5)
    assert (stage.verdict("a"), stage.ours()) == ("yours", [])
    stage.hub.is_cut_off = False
    stage.wait(10)
    assert len(stage.ours("claimed")) == 1


def test_a_forced_tenure_that_ends_before_slack_is_back_posts_nothing(stage):
    stage.hub.is_cut_off = True
    stage.report("a")
    stage.do(ADMIN, "redmain assign a --force")
    stage.wait(5)
    stage.do("a", "redmain green")
    stage.hub.is_cut_off = False
    stage.wait(300)
    assert stage.ours() == []


def test_nobody_is_forced_past_a_live_rival(stage):
    stage.rival_posts()
    stage.report("a")
    with pytest.raises(Refusal, match="already assigned to clara"):
        stage.do(ADMIN, "redmain assign a --force")


def test_a_report_with_no_sha_holds_and_posts_nothing_until_one_comes(stage):
    ruling = stage.do("a", "redmain report")
    stage.wait(600)
    assert (ruling.verdict, stage.ours()) == ("unowned", [])
    assert "Which commit" in ruling.message
    stage.report("b")
    stage.wait(6)
    assert (stage.verdict("a"), stage.verdict("b")) == ("yours", "held")
    assert stage.alarms("red-main-claim-broken") == ["Alarm", "Recovered"]


def test_lanes_that_reported_before_there_was_an_owner_hear_who_it_is(stage):
    stage.do("a", "redmain report")
    stage.rival_posts()
    stage.wait(300)
    assert len(stage.told("a", "already assigned to clara")) == 1


def test_a_mistaken_report_can_be_dismissed(stage):
    stage.do("a", "redmain report")
    stage.do("a", "redmain dismiss")
    assert stage.verdict("b") == "green"


def test_the_dummy_sha_cannot_be_reported(stage):
    with pytest.raises(Invalid, match="dummy"):
        stage.report("a", sha="0badc0ffe")


def test_after_a_rival_releases_nobody_stands_until_a_fresh_report(stage):
    ts = stage.rival_posts()
    stage.report("a", "b")
    stage.wait(60)
    stage.channel.edit(ts, stage.claim(released=True))
    stage.wait(900)
    assert (stage.verdict("a"), stage.ours()) == ("unowned", [])
    assert len(stage.told("a", "may be fixed")) == 1
    stage.report("b")
    stage.wait(6)
    assert stage.verdict("b") == "yours"


def test_a_rival_moving_to_a_fresh_message_is_not_a_release(stage):
    old = stage.rival_posts()
    stage.report("a")
    stage.rival_posts()
    stage.channel.edit(old, stage.claim(released=True))
    stage.wait(1100)
    assert stage.verdict("a") == "yours"


def test_a_claim_withdrawn_before_it_could_win_leaves_an_ordinary_vacancy(stage):
    ts = stage.rival_posts()
    stage.report("a")
    stage.wait(2)
    stage.channel.edit(ts, stage.claim(released=True))
    stage.wait(10)
    assert stage.verdict("a") == "yours"


def test_a_later_claim_shows_that_main_was_still_red(stage):
    ts = stage.rival_posts()
    stage.report("a")
    stage.wait(60)
    stage.channel.edit(ts, stage.claim(released=True))
    stage.wait(60)
    stage.rival_posts(author="bot-third")
    stage.wait(1100)
    assert stage.verdict("a") == "yours"


def test_a_clock_that_steps_back_in_mid_election_causes_no_flurry_of_calls(stage):
    stage.report("a")
    stage.hub.skew = -30
    stage.wait(29)
    assert (stage.verdict("a"), len(stage.hub.calls) < 10) == ("yours", True)
