import ast
from pathlib import Path

import pytest

from onelane.bot.ownership.blockers import transitions
from onelane.bot.ownership.blockers.rows import Blockers, Phase, TenureEnding
from onelane.bot.ownership.blockers.transitions import TRANSITIONS, IllegalTenureMove, Move

ROOT = Path(__file__).parents[3]


def happen(stage, tenure, event):
    return stage.hub.transact(lambda txn: transitions.apply(txn, tenure, event))


def test_the_table_uses_every_phase_move_and_ending():
    assert set(TRANSITIONS) == set(Phase)
    assert {event for row in TRANSITIONS.values() for event in row} == {*Move, *TenureEnding}


@pytest.mark.parametrize("event", [Move.WON, Move.FIXED, TenureEnding.ORPHANED])
def test_a_candidate_cannot_skip_its_election(stage, event):
    stage.report("a")
    [tenure] = stage.hub.model[Blockers].tenures
    with pytest.raises(IllegalTenureMove, match="is reading"):
        happen(stage, tenure, event)
    assert stage.verdict("a") == "pending"


def test_a_tenure_that_is_over_stays_over_even_through_an_old_copy(stage):
    stage.own("a")
    [tenure] = stage.hub.model[Blockers].tenures

    def end_then_fix(txn):
        transitions.apply(txn, tenure, TenureEnding.RELEASED)
        transitions.apply(txn, tenure, Move.FIXED)

    with pytest.raises(IllegalTenureMove, match="is released"):
        stage.hub.transact(end_then_fix)


def test_only_the_table_writes_a_phase_or_an_ending():
    def writes_one(call):
        names = {keyword.arg for keyword in call.keywords}
        return names & {"phase", "phase_at"} or {"ended_at", "ending"} <= names

    writers = {
        path.name
        for folder in ("bot/ownership", "bot/github", "handlers")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and writes_one(node)
    }
    assert writers == {"transitions.py"}
