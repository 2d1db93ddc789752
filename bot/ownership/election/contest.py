"""Winning the board: read, post, wait SETTLE, read again, and win only when alone.

Two seats that post together see each other. The later withdraws at once. The earlier waits for
that, and withdraws too if it does not happen, because a legacy seat never backs off.
"""

import random

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, reporters, standing, tenures, transitions
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase, Tenure, TenureEnding
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting

_SETTLES_TO_WITHDRAW = 3


def advance(txn: Transaction, board: Board, tenure: Tenure) -> None:
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    rivals = episodes.rivals_of(txn, episode)
    if tenure.phase_at > txn.now:
        tenure = transitions.apply(txn, tenure, Move.CLOCK_STEPPED_BACK)
    if tenure.phase is Phase.SETTLING:
        _settle(txn, board, tenure, rivals)
    elif rivals:
        lose(txn, tenure, rivals[0])
    elif tenure.phase is Phase.READING:
        not_before = max(tenure.phase_at, episode.retry_at)
        if not tenure.forced and (offer := episodes.offer_elsewhere(txn, episode)):
            _wait_for(txn, episode, tenure, offer)
        elif board.thorough_at >= not_before and board.failure is None and not board.cold:
            transitions.apply(txn, tenure, Move.BOARD_FREE)


def lose(txn: Transaction, tenure: Tenure, rival: Sighting | None) -> None:
    """End a candidacy. Those who heard of it are corrected once the red has an owner."""
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    if rival is None and not episode.failures:
        news = say("Could not confirm that `{}` is yours. Hold; I'll try again.", episode.title)
        reporters.answer(txn, txn.model[Blockers].reporters[tenure.reporter_id], news)
    if tenure.phase is not Phase.READING:
        back_off(txn, tenure)
    why = say("seat {} claimed it", rival.claim.seat) if rival else say("our claim did not show")
    tenures.end(txn, tenure, TenureEnding.LOST, why)


def could_not_check(txn: Transaction, tenure: Tenure, trouble: str) -> None:
    """Slack failed in mid-election. Only an admin's order makes an owner without it."""
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    if tenure.forced and not episodes.rivals_of(txn, episode):
        tenures.win(txn, tenure, say("forced by an admin while {}", trouble), Move.FORCED)
    elif tenure.trouble is None:
        txn.update(tenure, trouble=trouble)
        candidate = txn.model[Blockers].reporters[tenure.reporter_id]
        reporters.answer(txn, candidate, boards.election_delayed(trouble))


def back_off(txn: Transaction, tenure: Tenure, retry_after: float | None = None) -> None:
    """Wait a BEAT, doubling up to TTL, with jitter so that seats do not collide again."""
    episode, timing = txn.model[Blockers].episodes[tenure.episode_id], txn.policy.timing
    jitter = random.Random(f"{txn.policy.seat} {txn.now}").uniform(1, 1.5)
    pause = retry_after or min(timing.beat * 2 ** min(episode.failures, 4) * jitter, timing.ttl)
    txn.update(episode, failures=episode.failures + 1, retry_at=txn.now + pause)


def _wait_for(txn: Transaction, episode: Episode, tenure: Tenure, offer: Sighting) -> None:
    tenures.end(txn, tenure, TenureEnding.LOST, say("seat {} has offered it", offer.claim.seat))
    candidate = txn.model[Blockers].reporters[tenure.reporter_id]
    reporters.answer(txn, candidate, standing.of_reporter(txn, episode, candidate).words)


def _settle(txn: Transaction, board: Board, tenure: Tenure, rivals: list[Sighting]) -> None:
    settle = txn.policy.timing.settle
    [ours] = txn.model[Bridge].postings_of[tenure.id]
    waited = board.thorough_at - tenure.phase_at
    if rivals and rivals[0].ts < (ours.ts or ""):
        lose(txn, tenure, rivals[0])
    elif not tenure.phase_at + settle <= board.thorough_at <= txn.now:
        return
    elif not ours.seen:
        lose(txn, tenure, next(iter(rivals), None))
    elif not rivals:
        tenures.win(txn, tenure, say("no other seat claimed it"))
    elif waited >= (1 + _SETTLES_TO_WITHDRAW) * settle:
        lose(txn, tenure, rivals[0])
