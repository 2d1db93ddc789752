from collections import Counter

import pytest

from onelane.bot.core.text import say
from onelane.bot.ownership.blockers import episodes, tenures
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.election import annexes, contest, duplicates, postings, shared_holds
from tests.simulation.scenario import Scenario, Violation, play

SEEDS = (50, 63, 74, *range(300))  # first, those that show the rarer breaks


def test_no_two_owners_inside_the_bounds_and_duplicates_end_outside_them():
    seen = sum(map(play, range(60)), Counter())
    assert seen["worked"] == 60
    assert all(seen[fault] for fault in ("crash", "outage", "delete", "duplicates"))
    assert all(seen[case] for case in ("named", "offers waited for", "freezes cleared"))


def test_an_offer_is_seen_though_it_is_an_edit_to_an_old_release():
    assert play(830)["offers waited for"]


def test_the_end_of_a_hold_is_seen_though_an_older_end_landed_after_its_message():
    assert play(8063)["freezes cleared"]


def win_without_settling(txn, board, tenure, rivals):
    tenures.win(txn, tenure, say("in haste"))


def forget_the_lane(said, lane):
    return said


def settle_only_reds(txn, board, tenure, rivals, settle=contest._settle):
    is_red = txn.model[Blockers].episodes[tenure.episode_id].branch_id
    (settle if is_red else win_without_settling)(txn, board, tenure, rivals)


@pytest.mark.parametrize(
    ("sabotage", "problem"),
    [
        ((annexes, "_naming", forget_the_lane), "does not name"),
        ((episodes, "offer_elsewhere", lambda txn, episode: None), "during an offer"),
        ((contest, "_settle", settle_only_reds), "own the freeze at once"),
        ((shared_holds, "_join", lambda *_, is_owner: None), "would let a lane merge"),
        ((shared_holds, "_end", lambda *_: None), "still holds"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_the_simulation_catches_a_seat_that_ignores_the_others(monkeypatch, sabotage, problem):
    monkeypatch.setattr(*sabotage)
    with pytest.raises(Violation, match=problem):
        [Scenario(seed, inside=True).run() for seed in SEEDS]


@pytest.mark.parametrize(
    ("inside", "sabotage"),
    [
        (True, [(contest, "_settle", win_without_settling)]),
        (True, [(postings, "_extend", lambda txn, posting: None)]),
        (False, [(duplicates, "advance", lambda txn, board, tenure: None)]),
    ],
    ids=["no settling", "no deadline", "duplicates never end"],
)
def test_the_simulation_catches_a_broken_protocol(monkeypatch, inside, sabotage):
    for target in sabotage:
        monkeypatch.setattr(*target)
    with pytest.raises(Violation):
        [Scenario(seed, inside=inside).run() for seed in SEEDS]
