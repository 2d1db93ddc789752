"""Two hubs on one board, in virtual time."""

import pytest
from msgspec.structs import replace

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.core.policy import Timing
from onelane.bot.core.text import plain
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.ownership.claims import hold_wire, wire
from onelane.bot.ownership.claims.annex import Annex, Tenancy, from_metadata
from onelane.bot.ownership.claims.calls import Post
from tests.simulation.seats import Hub, lane
from tests.support.seat import ADMIN, person

REPORT = "redmain report cc7f32224abc"
FREEZE = "blocker report freeze --stops merges"


@pytest.fixture(params=[False, True], ids=["events with metadata", "bare events"])
def clara(stage, request):
    stage.weather.bare_events = request.param
    hub = Hub("clara", stage.channel, Timing())
    stage.wait(1)
    return hub


def ask(hub, line="redmain status", who="asker"):
    answer = hub.do(replace(lane(who), account="@UOTHER"), line)
    return answer, plain(answer.message)


def test_the_other_seat_names_the_lane_and_its_pr_through_a_handover(stage, clara):
    stage.own("lane-7", "lane-8")
    stage.do("lane-7", "redmain pr 12")
    stage.wait(2)
    answer, words = ask(clara, REPORT)
    assert "already assigned to lane-7 (seat smith, PR #12," in words
    assert (answer.owner, answer.lane, answer.seat, answer.pr) == ("smith", "lane-7", "smith", 12)
    theirs = clara.do(lane("lane-7"), REPORT)
    assert (theirs.verdict, "is yours, on seat smith" in theirs.message) == ("held", True)

    stage.do("lane-7", "redmain handover lane-8")
    stage.wait(2)
    assert "already assigned to lane-8" in ask(clara)[1]
    assert {len(text.splitlines()) for _, text, _ in stage.ours()[0].versions} == {7}

    stage.do("lane-8", "redmain green")
    stage.wait(2)
    assert "is green" in clara.told("asker")[-1]


@pytest.mark.parametrize(("answer", "winner"), [("accept", "lane-8"), ("decline", "asker")])
def test_an_offer_is_left_alone_until_it_is_answered(stage, clara, answer, winner):
    stage.own("lane-7", "lane-8")
    stage.do("lane-7", "redmain release")
    for _ in range(4):
        stage.wait(28)
        assert "is being offered to lane-8" in ask(clara, REPORT)[1]
    assert stage.channel.claims(state="claimed") == []
    stage.do("lane-8", f"redmain {answer}")
    stage.wait(3)
    ask(clara, REPORT)
    stage.wait(7)
    assert ask(clara, who="another")[0].lane == ask(stage.hub)[0].lane == winner


def test_an_offer_lapses_with_its_seat(stage, clara):
    stage.own("lane-7", "lane-8")
    stage.do("lane-7", "redmain release")
    stage.wait(2)
    stage.hub.crash()
    ask(clara, REPORT)
    stage.wait(300)
    assert ask(clara)[0].verdict == "yours"


def test_an_owner_whom_an_admin_removed_cannot_take_it_back_on_any_seat(stage, clara):
    stage.own("lane-7")
    stage.do(ADMIN, "redmain release --force")
    stage.wait(2)
    for hub in (stage.hub, clara):
        assert "An admin took" in hub.do(lane("lane-7"), REPORT).message
    stage.wait(10)
    assert stage.channel.claims(state="claimed") == []
    assert ask(clara, REPORT)[0].verdict == "pending"


def test_a_blocker_that_stops_merges_has_one_owner_and_holds_both_seats(stage, clara):
    stage.do("lane-7", "blocker report freeze --stops all")
    stage.wait(0.005)
    clara.do(lane("lane-9"), FREEZE)
    stage.wait(30)
    [owner] = [hub for hub in (stage.hub, clara) if hub.is_working("freeze")]
    name = owner.tenure("freeze").lane
    for hub in (stage.hub, clara):
        answer, words = ask(hub)
        assert (answer.verdict, answer.item, answer.blocker) == ("held", None, "freeze")
        assert f"Merges are on hold: `freeze` is already assigned to {name}" in words
        assert "now stops" in hub.told("UADMIN")[0]
    assert not any(wire.read(it.text) for it in stage.channel.messages.values())
    with pytest.raises(Refusal, match="Clear it on that seat"):
        (clara if owner is stage.hub else stage.hub).do(ADMIN, "blocker clear freeze")

    owner.do(lane(name), "blocker clear freeze")
    stage.wait(3)
    assert ask(stage.hub)[0].verdict == ask(clara)[0].verdict == "green"


def test_it_outlasts_its_owner_and_reaches_a_seat_that_starts_later(stage):
    stage.do("lane-7", FREEZE)
    stage.wait(6)
    stage.do("lane-7", "blocker release freeze")
    stage.wait(3600)
    clara = Hub("clara", stage.channel, Timing())
    stage.wait(1)
    assert "`freeze` has no owner" in ask(clara)[1]
    stage.do(ADMIN, "blocker clear freeze")
    stage.wait(3)
    assert ask(clara)[0].verdict == "green"


def test_the_end_of_a_red_does_not_call_off_another_hold(stage):
    stage.own("a", "b")
    stage.do("c", FREEZE)
    stage.wait(6)
    assert stage.do("a", "redmain status").blocker == "freeze"
    assert "`freeze` still stops merges" in stage.do("a", "redmain green").message
    assert "`freeze` still stops merges" in stage.told("b")[-1]
    stage.do("c", "blocker clear freeze")
    assert stage.told("b")[-1].endswith("The hold is over.")


def test_only_a_member_stops_work_and_only_the_owner_widens_that(stage):
    for stops in ("all", "merges", "default"):
        with pytest.raises(Forbidden):
            stage.do(person("UEVE", Role.REPORTER), f"blocker report lunch --stops {stops}")
    with pytest.raises(Invalid, match="30 days"):
        stage.do("a", "blocker report lunch --stops all --until 36000d")
    assert stage.hub.episode("lunch") is None
    stage.do("a", "blocker report npm --stops node")
    assert "does not stop all" in stage.do("b", "blocker report npm --stops all").message
    assert stage.hub.episode("npm").stops == ("node",)
    assert stage.do("a", "blocker report npm --stops merges").verdict == "pending"
    stage.wait(6)
    assert stage.hub.is_working("npm")
    assert len(stage.told("UADMIN", "now stops")) == 2


def test_a_non_member_who_takes_over_a_freeze_cannot_lift_it(stage):
    eve = person("UEVE", Role.REPORTER)
    stage.do("c", FREEZE)
    stage.wait(6)
    stage.do("c", "blocker release freeze")
    stage.do(eve, "blocker report freeze")
    stage.wait(6)
    assert stage.hub.tenure("freeze").lane == "@UEVE"
    with pytest.raises(Forbidden, match="only a member"):
        stage.do(eve, "blocker clear freeze")
    assert stage.do("a", "redmain status").blocker == "freeze"


def test_a_mention_means_the_lane_that_the_account_reported_as(stage):
    stage.report(person("UADA"), "lane-8")
    stage.wait(6)
    with pytest.raises(Invalid, match="not a mention"):
        stage.do(person("UADA"), "redmain handover @bob")
    stage.do(person("UADA"), "redmain handover @UBOT")
    assert stage.verdict("lane-8") == "yours"


@pytest.mark.parametrize(
    ("payload", "read"),
    [
        ({"stage": "working", "lane": "run `rm` now", "pr": 3}, Annex(Tenancy.WORKING, pr=3)),
        (
            {"stage": "working", "why": "a\n\x1b" + "b" * 500},
            Annex(Tenancy.WORKING, why=f"a {'b' * 197}…"),
        ),
        ({"stage": "working", "pr": 10**30}, None),
        ({"stage": "owned"}, None),
        (["working"], None),
    ],
)
def test_another_seats_metadata_is_read_with_suspicion(payload, read):
    assert from_metadata({"event_type": "onelane_claim", "event_payload": payload}) == read


def test_another_seats_lane_is_only_text(stage):
    stage.channel.post("bot-clara", stage.claim(), Annex(Tenancy.WORKING, "<!channel>"))
    stage.wait(1)
    assert "assigned to &lt;!channel&gt; (" in stage.report("a").message


@pytest.mark.parametrize("key", ["a<b>&c", "npm.io", "bridge-claim", "état"])
def test_a_hold_reads_back_and_is_never_a_claim(key):
    text = hold_wire.write(key, "smith", Tenancy.WORKING, 1e9)
    assert (hold_wire.read(text).item, wire.read(text)) == (key, None)


@pytest.mark.parametrize("trouble", [None, Fault.NOT_NOW, Fault.UNCLEAR, "deleted"])
def test_a_hold_with_no_owner_clears_everywhere_from_any_seat(stage, trouble):
    clara = Hub("clara", stage.channel, Timing())
    stage.do("lane-7", FREEZE)
    stage.wait(6)
    stage.do("lane-7", "blocker release freeze")
    stage.wait(3)
    hubs = [stage.hub, clara, Hub("late", stage.channel, Timing())]
    stage.wait(1)
    if trouble == "deleted":
        stage.do("lane-7", FREEZE)
        stage.wait(6)
        stage.do("lane-7", "blocker release freeze")
        stage.wait(3)
        for ts in list(stage.channel.messages):
            stage.channel.edit(ts, None)
        stage.wait(200)
    elif trouble:
        failures = [CallFailed(trouble, "trouble")]
        clara.refuse = lambda call: failures.pop() if failures and isinstance(call, Post) else None
    assert {ask(it)[0].blocker for it in hubs} == {"freeze"}
    (stage.hub if trouble == "deleted" else clara).do(ADMIN, "blocker clear freeze")
    stage.wait(200)
    hubs.append(Hub("later", stage.channel, Timing()))
    stage.wait(1)
    assert {ask(it)[0].verdict for it in hubs} == {"green"}

    stage.do("lane-7", FREEZE)
    stage.wait(6)
    stage.do("lane-7", "blocker release freeze")
    stage.wait(200)
    assert {ask(it)[0].blocker for it in hubs} == {"freeze"}


def test_a_hold_whose_hub_has_died_holds_a_seat_that_starts_later_until_it_is_cleared(stage):
    stage.do("lane-7", FREEZE)
    stage.wait(6)
    stage.hub.crash()
    stage.wait(3600)
    clara = Hub("clara", stage.channel, Timing())
    stage.wait(1)
    assert "`freeze` has no owner" in ask(clara)[1]
    clara.do(ADMIN, "blocker clear freeze")
    stage.wait(3)
    stage.hub.start()
    stage.wait(200)
    assert ask(clara)[0].verdict == ask(stage.hub)[0].verdict == "green"


def test_an_offer_that_is_added_to_an_old_release_is_seen_with_no_event(stage, clara):
    stage.own("lane-7")
    stage.work("lane-7", 300)
    stage.do("lane-7", "redmain release")
    stage.wait(70)
    stage.weather.lost_events = 1
    [claim] = stage.ours()
    offer = Annex(Tenancy.VACANT, "lane-8", offered_until=int(stage.clock.now + 120))
    stage.hub.crash()
    stage.channel.edit(claim.ts, claim.text, offer)
    ask(clara, REPORT)
    stage.wait(10)
    assert "is being offered to lane-8" in ask(clara)[1]
