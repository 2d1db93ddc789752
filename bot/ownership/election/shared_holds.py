"""A blocker that stops merges stops them on every seat, so each seat has an episode of it.

That episode opens when another seat's message says so. It closes when a seat says that the blocker
is over, and not when its owner merely leaves or falls silent: then any seat's lane may take it.
"""

from collections import defaultdict

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, stopping, tenures, transitions
from onelane.bot.ownership.blockers.rows import MERGES, Blockers, Branches, Episode, TenureEnding
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import Annex, Tenancy
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting

_MOST_OPEN = 20  # one holds as well as a thousand, and each is news to the admins


def place(txn: Transaction, episode: Episode, board: Board | None = None) -> Episode:
    """Put it on a board, if there is one. An owner that it had must then win there."""
    if episodes.board_of(txn, episode) is not None:
        return episode
    board = board or episodes.first_board(txn, episode.tenant)
    if (board_id := board.id if board else None) == episode.board_id:
        return episode
    txn.update(episode, board_id=board_id)
    if (tenure := txn.model[Blockers].tenure_of.get(episode.id)) and not tenure.is_won:
        tenures.suspend(txn, tenure, TenureEnding.LAPSED, say("its channel is no longer used"))
    elif tenure is not None:
        txn.update(tenure, deadline=None, contested_at=None, duplicate_at=None, forced=False)
        txn.update(txn.model[Blockers].reporters[tenure.reporter_id], expects=tenure.lane)
        if board is not None:
            transitions.apply(txn, tenure, Move.BOARD_ATTACHED)
    return txn.latest(episode)


def follow(txn: Transaction, board: Board) -> None:
    """Call this when the board's sightings may have changed."""
    by_key = defaultdict(list)
    for seen in sorted(txn.model[Bridge].holds_on[board.id], key=lambda it: it.ts):
        by_key[seen.claim.item].append(seen)
    for key, said in by_key.items():
        latest = list({seen.author: seen for seen in said}.values())
        for seen in latest:
            if _annex(seen).is_over and not seen.is_spent:
                _end(txn, board, txn.update(seen, is_spent=True), said)
        live = boards.rivals(txn, txn.latest(board), key)
        for seen in (*live, *(it for it in latest if _is_left_standing(txn, it, said))):
            _join(txn, board, txn.latest(seen), is_owner=seen is next(iter(live), seen))


def left_holding(txn: Transaction, episode: Episode) -> list[str]:
    """The seats that had it, if ours never did, and so has no message in which to say it ended."""
    bridge, board_id = txn.model[Bridge], episode.board_id or 0
    if any(it.episode_id == episode.id for it in bridge.postings_on[board_id]):
        return []
    return sorted(
        {it.claim.seat for it in bridge.holds_on[board_id] if it.episode_id == episode.id}
    )


def _is_left_standing(txn: Transaction, seen: Sighting, said: list[Sighting]) -> bool:
    """Whether it is news of a blocker with no owner, as to a seat that has just started."""
    annex = _annex(seen)
    if annex.stage is not Tenancy.VACANT or seen.episode_id is not None:
        return False
    has_run_out = annex.ends_at is not None and annex.ends_at <= txn.now
    return not has_run_out and not any(it.ts > seen.ts and _annex(it).is_over for it in said)


def _join(txn: Transaction, board: Board, seen: Sighting, *, is_owner: bool) -> None:
    blockers, annex, key = txn.model[Blockers], _annex(seen), seen.claim.item
    tenant = txn.model[Branches][board.id].tenant
    episode = blockers.episode_for.get((tenant, key))
    is_news = episode is None or not episode.stops_merges
    if episode is None or is_news:
        if len(blockers.merge_stops[tenant]) >= _MOST_OPEN:
            return
        episode = episodes.open_blocker(txn, tenant, key, say("{}", annex.why))
        episode = stopping.widen(txn, episode, (MERGES,), say("seat {}", seen.claim.seat))
        episode = place(txn, episode, board)
    txn.ensure(seen, episode_id=episode.id, is_spent=False)
    tenure = blockers.tenure_of.get(episode.id)
    if is_owner and (is_news or annex.is_owned) and not (tenure and tenure.is_won):
        txn.ensure(episode, until=annex.ends_at, why=episode.why or annex.why)


def _end(txn: Transaction, board: Board, seen: Sighting, said: list[Sighting]) -> None:
    """Only if it speaks of the episode that is open here, and nobody has taken that on since."""
    blockers, tenant = txn.model[Blockers], txn.model[Branches][board.id].tenant
    if (episode := blockers.episode_for.get((tenant, seen.claim.item))) is None:
        return
    ours = txn.model[Bridge].postings_on[board.id]
    stamps = [it.ts for it in said if it.episode_id == episode.id]
    stamps += [it.ts for it in ours if it.ts and it.episode_id == episode.id]
    tenure = blockers.tenure_of.get(episode.id)
    is_owned = (tenure and tenure.is_won) or episodes.rivals_of(txn, episode)
    if stamps and min(stamps) <= seen.ts and not is_owned:
        ending = TenureEnding(_annex(seen).stage)
        episodes.close(txn, episode, ending, say("says seat {}", seen.claim.seat))


def _annex(seen: Sighting) -> Annex:
    assert seen.claim.annex is not None  # a hold's text gives its stage
    return seen.claim.annex
