"""What happens to a blocker with nobody asking. Each transaction starts and ends here."""

import math

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import (
    episodes,
    liveness,
    reporters,
    standing,
    tenures,
    timeline,
    vacancies,
)
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branch,
    Branches,
    Episode,
    Happening,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.ownership.blockers.standing import Verdict
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import contest, duplicates, shared_holds, sightings


async def step(txn: Transaction) -> None:
    advance_all(txn)


async def settle(txn: Transaction) -> None:
    """At the end of a transaction that began with `step`."""
    if txn.writes:
        advance_all(txn)


def advance_all(txn: Transaction) -> None:
    _follow_the_agenda(txn)
    for board in txn.model[Bridge].boards.rows.values():
        sightings.raise_doubts(txn, board)
    for branch in txn.model[Branches].rows.values():
        if txn.model[Blockers].awaiting[branch.id]:
            _end_the_wait(txn, branch)


def advance(txn: Transaction, episode: Episode) -> None:
    """One pass, in the order in which one stage can give the next something to do.

    No stage needs an earlier one to run again, and each asks to be woken for what it puts off.
    """
    blockers, id = txn.model[Blockers], episode.id
    latest = blockers.episodes.rows
    if id not in latest:
        return
    episode = episodes.name(txn, latest[id])
    if episode.stops and episode.stops_merges:
        episode = shared_holds.place(txn, episode)
    if episode.until and txn.due(episode.until) and not episodes.rivals_of(txn, episode):
        episodes.close(txn, episode, TenureEnding.CLEARED, say("its time ran out"))
        return
    if tenure := blockers.tenure_of.get(id):
        _advance_tenure(txn, episode, tenure)
    if id not in blockers.tenure_of:
        vacancies.fill(txn, latest[id])
        if tenure := blockers.tenure_of.get(id):
            _advance_tenure(txn, latest[id], tenure)  # it cannot end in the moment that it began
    vacancies.watch(txn, latest[id])
    _correct(txn, latest[id])


def _follow_the_agenda(txn: Transaction) -> None:
    """What stops merges is never put off, since it also depends on its board, or on GitHub."""
    agenda = txn.model[Agenda]
    for id in agenda.pressing(txn.now):
        if (episode := txn.model[Blockers].episodes.rows.get(id)) is None:
            agenda.forget(id)
            continue
        writes, wake_at, txn.wake_at = txn.writes, txn.wake_at, math.inf
        advance(txn, episode)
        if episode.branch_id is None and not episode.stops_merges and txn.writes == writes:
            agenda.put_off(id, txn.wake_at)
        txn.wake_at = min(txn.wake_at, wake_at)
    txn.due(agenda.earliest)


def _end_the_wait(txn: Transaction, branch: Branch) -> None:
    if standing.on_branch(txn, branch, None).verdict is Verdict.GREEN:
        for reporter in list(txn.model[Blockers].awaiting[branch.id]):
            txn.update(reporter, turn=Turn.DONE)
            reporters.tell(txn, reporter, say("Main is green. The hold is over."))


def _correct(txn: Transaction, episode: Episode) -> None:
    """Once there is an owner, tell each lane that was led to expect another."""
    expectant = txn.model[Blockers].expectant_in[episode.id]
    if not expectant or episode.ownerless_at is not None:
        return
    for reporter in list(expectant):
        txn.update(reporter, expects=None)
        found = standing.of_reporter(txn, episode, reporter)
        if found.owner != reporter.expects and found.verdict is not Verdict.YOURS:
            reporters.answer(txn, reporter, found.words)
            if reporter.expects in ("", reporter.lane):
                why = say("it went to {}", found.owner_anywhere)
                timeline.add(txn, episode.id, Happening.TURNED_AWAY, reporter.lane, why)


def _advance_tenure(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    """Its deadline, its election, its owner's liveness, then rivals. Each may end it."""
    live, board = txn.model[Blockers].tenures.rows, episodes.board_of(txn, episode)
    if tenure.deadline is not None and txn.due(tenure.deadline):
        tenures.suspend(
            txn, tenure, TenureEnding.LAPSED, say("its claim could not be renewed in time")
        )
        return
    if board is not None and not tenure.is_won:
        contest.advance(txn, board, tenure)
        if not (tenure := txn.latest(tenure)).is_won:
            return
    liveness.advance(txn, episode, tenure)
    if episode.branch_id is not None and tenure.id in live:
        liveness.expect_a_pr(txn, episode, live[tenure.id])
    if board is not None and tenure.id in live:
        duplicates.advance(txn, board, live[tenure.id])
