"""A blocker that stops merges stops them on every seat, so each seat has an episode of it.

That episode opens when another seat's message says so. It closes when a seat says that the blocker
is over, and not when its owner merely leaves or falls silent: then any seat's lane may take it.
"""

import math
from collections import defaultdict

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, stopping, tenures, transitions
from onelane.bot.ownership.blockers.rows import (
    MERGES,
    Blockers,
    Branches,
    Episode,
    Tenure,
    TenureEnding,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import Annex, Tenancy
from onelane.bot.ownership.claims.rows import Board, Bridge, Posting, PostingState, Sighting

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
        for posting in list(txn.model[Bridge].postings_of[tenure.id]):
            txn.update(posting, tenure_id=None)  # those on other boards, which are now released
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
        for seen in _last_endings(said):
            if not seen.is_spent:
                _end(txn, board, txn.update(seen, is_spent=True), said)
        live = boards.rivals(txn, txn.latest(board), key)
        for seen in (*live, *(it for it in latest if _is_left_standing(txn, it, said))):
            _join(txn, board, txn.latest(seen), is_owner=seen is next(iter(live), seen))
    _withhold_stale_news(txn, board)


def announce_end(txn: Transaction, episode: Episode) -> None:
    """For one that was cleared here, on each board that has no message of ours to say so."""
    bridge = txn.model[Bridge]
    for board in episodes.boards_in(txn, episode.tenant) if episode.board_id else ():
        ours = [it for it in bridge.postings_on[board.id] if it.episode_id == episode.id]
        if any(it.state in (PostingState.CLAIMED, PostingState.RELEASED) for it in ours):
            continue
        is_known_there = any(it.episode_id == episode.id for it in bridge.holds_on[board.id])
        if is_known_there or episode.first_owned_at is not None:
            owed = Posting(
                id=txn.next_id(Posting),
                board_id=board.id,
                tenure_id=None,
                item=episode.key,
                state=PostingState.OWED,
                until=math.floor(txn.now),
                written_at=txn.now,
                episode_id=episode.id,
                last_word=Annex(Tenancy.CLEARED, ends_at=math.ceil(txn.now)),
            )
            txn.insert(owed)


def elected_elsewhere(txn: Transaction, board: Board) -> list[Tenure]:
    """The owners on our other boards. The seats on this one must hold for them too."""
    blockers = txn.model[Blockers]
    stops = blockers.merge_stops[txn.model[Branches][board.id].tenant]
    owners = (blockers.tenure_of.get(it.id) for it in stops if it.board_id != board.id)
    return [it for it in owners if it is not None and it.is_won]


def _withhold_stale_news(txn: Transaction, board: Board) -> None:
    """An end that is posted late must not end the next blocker of that name."""
    tenant = txn.model[Branches][board.id].tenant
    for posting in list(txn.model[Bridge].postings_on[board.id]):
        is_open = (tenant, posting.item) in txn.model[Blockers].episode_for
        if is_open and posting.state is PostingState.OWED:
            txn.update(posting, state=PostingState.DONE)


def _last_endings(said: list[Sighting]) -> list[Sighting]:
    """Those that their seat has not gone back on. An old end can land after a newer message."""
    reopened_at = {it.author: it.ts for it in said if not _annex(it).is_over}
    return [it for it in said if it.ts > reopened_at.get(it.author, "")]


def _is_left_standing(txn: Transaction, seen: Sighting, said: list[Sighting]) -> bool:
    """Whether it is news of a blocker whose owner has left or fallen silent."""
    annex = _annex(seen)
    if annex.is_over or seen.episode_id is not None:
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
    # With none, the messages that told of it have been deleted.
    is_later = min(stamps) <= seen.ts if stamps else episode.opened_at < float(seen.ts)
    if is_later and episode.stops_merges and not is_owned:
        ending = TenureEnding(_annex(seen).stage)
        episodes.close(txn, episode, ending, say("says seat {}", seen.claim.seat))


def _annex(seen: Sighting) -> Annex:
    assert seen.claim.annex is not None  # a hold's text gives its stage
    return seen.claim.annex
