import pytest

from onelane.bot.core.errors import Forbidden, Refusal
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.calls import Read
from tests.support.seat import ADMIN


@pytest.mark.parametrize("item", ["red-main-748b7366a", "RED-MAIN-748B7", "red-main-unknown"])
def test_any_live_red_main_claim_holds_us(stage, item):
    stage.rival_posts(stage.claim(item=item))
    ruling = stage.report("a")
    stage.wait(120)
    assert (ruling.verdict, ruling.owner, stage.ours()) == ("held", "clara", [])
    assert "already assigned to clara (Fede, <https://slack.invalid/archives/" in ruling.message


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("red-main-748B7366ABCDEF", "red-main-748b7366a"),
        ("red-main-748b736", "red-main-748b736"),
        ("red-main-unknown", "red-main-cc7f32224"),
    ],
)
def test_a_takeover_reuses_the_name_on_the_board(stage, theirs, ours):
    stage.rival_posts(stage.claim(item=theirs))
    stage.report("a")
    stage.wait(1100)
    assert [wire.read(claim.text).item for claim in stage.ours()] == [ours]


def test_the_author_counts_and_not_the_seat_field(stage):
    stage.rival_posts(stage.claim().replace("clara", "smith"))
    assert stage.report("a").verdict == "held"


def test_a_losers_release_does_not_erase_the_winner(stage):
    stage.rival_posts()
    stage.rival_posts(stage.claim(released=True), author="bot-third")
    stage.wait(120)
    assert stage.verdict("a") == "held"


def test_a_persons_paste_owns_nothing_and_they_are_told_once(stage):
    ts = stage.rival_posts(author="UFEDE")
    stage.channel.edit(ts, stage.claim(lasting=950))
    stage.own("a")
    stage.wait(300)
    assert len(stage.told("CBRIDGE", "owns nothing")) == 1


def test_a_rival_expires_only_a_margin_after_its_until_and_by_a_read(stage):
    stage.rival_posts(stage.claim(lasting=100))
    stage.wait(159)
    assert stage.verdict("a") == "held"
    stage.hub.is_cut_off = True
    stage.wait(3600)
    assert stage.verdict("a") == "held"
    stage.hub.is_cut_off = False
    stage.wait(40)
    assert stage.verdict("a") == "green"


def test_a_claim_renewed_for_hours_still_holds_with_no_events(stage):
    stage.weather.lost_events = 1
    ts = stage.rival_posts()
    for _ in range(24):
        stage.wait(600)
        stage.channel.edit(ts, stage.claim())
    assert stage.verdict("a") == "held"


def test_an_election_refetches_an_expired_claim_that_came_back(stage):
    stage.weather.lost_events = 1
    ts = stage.rival_posts()
    stage.wait(2000)
    stage.channel.edit(ts, stage.claim())
    stage.report("a")
    stage.wait(10)
    assert (stage.verdict("a"), stage.ours()) == ("held", [])


def test_a_release_event_frees_nothing_until_history_agrees(stage):
    ts = stage.rival_posts()
    stage.channel.edit(ts, stage.claim(released=True))
    stage.channel.messages[ts].versions[-1] = (
        stage.clock.now + 3,
        stage.claim(released=True),
        None,
    )
    stage.wait(2)
    assert stage.verdict("a") == "held"
    stage.wait(5)
    assert stage.verdict("a") == "green"


def test_a_cold_start_looks_back_a_week_and_later_reads_overlap(stage):
    stage.wait(61)
    cold, warm = [call for call in stage.hub.calls if isinstance(call, Read)]
    assert cold.started_at - float(cold.oldest) == pytest.approx(7 * 86400)
    assert cold.started_at - float(warm.oldest) == pytest.approx(120)


def test_an_unread_board_is_never_green(stage):
    stage.hub.is_cut_off = True
    stage.wait(300)
    assert stage.verdict("a") == "unknown"
    stage.hub.is_cut_off = False
    stage.wait(60)
    assert stage.verdict("a") == "green"
    assert stage.alarms("board-unreadable") == ["Alarm", "Recovered"]


def test_a_doubtful_claim_holds_and_alarms_once_until_voided_and_an_edit_cancels_the_void(stage):
    text = stage.claim().rpartition("until:")[0] + "until: soon"
    ts = stage.rival_posts(text)
    stage.wait(7200)
    assert (stage.verdict("a"), stage.alarms("bridge-claim-unreadable")) == ("held", ["Alarm"])
    with pytest.raises(Forbidden):
        stage.do("a", f"redmain void {ts}")
    stage.do(ADMIN, f"redmain void {ts}")
    stage.wait(120)
    assert stage.verdict("a") == "green"
    stage.channel.edit(ts, text + "ish")
    stage.wait(1)
    assert stage.verdict("a") == "held"


def test_an_until_far_away_holds_and_alarms(stage):
    stage.rival_posts(stage.claim(lasting=1900))
    assert (stage.verdict("a"), stage.alarms("bridge-claim-unreadable")) == ("held", ["Alarm"])


def test_voiding_a_sound_claim_takes_force(stage):
    ts = stage.rival_posts()
    with pytest.raises(Refusal, match="--force"):
        stage.do(ADMIN, f"redmain void {ts}")
    assert stage.do(ADMIN, f"redmain void {ts} --force").verdict == "green"


def test_an_edit_cancels_a_void_even_if_its_event_is_lost(stage):
    ts = stage.rival_posts(stage.claim().replace("claimed", "paused"))
    stage.do(ADMIN, f"redmain void {ts}")
    stage.wait(600)
    stage.weather.lost_events = 1
    stage.channel.edit(ts, stage.claim())
    stage.wait(61)
    assert stage.verdict("a") == "held"
