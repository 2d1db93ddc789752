from collections import Counter

import pytest

from onelane.bot.core.text import say
from onelane.bot.ownership.blockers import tenures
from onelane.bot.ownership.election import contest, duplicates, postings
from tests.simulation.scenario import Scenario, Violation, play


def test_no_two_owners_inside_the_bounds_and_duplicates_end_outside_them():
    seen = sum(map(play, range(60)), Counter())
    assert seen["worked"] == 60
    assert all(seen[fault] for fault in ("crash", "outage", "delete", "duplicates"))


def win_without_settling(txn, board, tenure, rivals):
    tenures.win(txn, tenure, say("in haste"))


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
        [Scenario(seed, inside=inside).run() for seed in range(300)]
