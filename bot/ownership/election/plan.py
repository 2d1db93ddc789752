"""What to ask of Slack next. A board has one call in flight, so its writes cannot cross."""

from collections.abc import Callable, Iterator
from functools import partial

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes
from onelane.bot.ownership.blockers.rows import Blockers, Phase, Tenure
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims import hold_wire, wire
from onelane.bot.ownership.claims.annex import Annex
from onelane.bot.ownership.claims.calls import LOOKBACK_SECONDS, Call, Edit, Idle, Post, Read
from onelane.bot.ownership.claims.rows import Board, Bridge, Posting, PostingState
from onelane.bot.ownership.election import annexes, postings, shared_holds

# A legacy seat reads one page of 100 messages from the last 3 hours.
_REPOST_AGE_SECONDS = 2.5 * 3600
_REPOST_DEPTH = 80

Option = tuple[float, Callable[[], Call]]


def next_call(txn: Transaction, board: Board) -> Call | Idle:
    """The most urgent call that is due. A post is on record before it is made."""
    options = list(_options(txn, board))
    for due_at, make in options:
        if due_at <= txn.now:
            return make()
    return Idle(min(due_at for due_at, _ in options) - txn.now)


def _options(txn: Transaction, board: Board) -> Iterator[Option]:
    for posting in txn.model[Bridge].postings_on[board.id]:
        if posting.state is PostingState.CLAIMED:
            release_at = posting.release_at if postings.tenure_behind(txn, posting) else 0.0
            if release_at is not None:
                yield max(release_at, posting.retry_at), partial(_edit, txn, posting, releases=True)
    owners = txn.model[Blockers].tenures_on(board.id) + shared_holds.elected_elsewhere(txn, board)
    for tenure in () if board.cold else owners:
        yield from _tenure_options(txn, board, tenure)
    for posting in () if board.cold else txn.model[Bridge].postings_on[board.id]:
        if posting.state is PostingState.RELEASED and annexes.is_outdated(txn, posting):
            yield posting.retry_at, partial(_edit, txn, posting, releases=True)
        elif posting.state is PostingState.OWED and board.failure is None:
            yield posting.retry_at, partial(_post_the_end, txn, posting)
    yield max(min(_reads_due(txn, board)), board.retry_at), partial(_read, txn, board)


def _tenure_options(txn: Transaction, board: Board, tenure: Tenure) -> Iterator[Option]:
    ours = [p for p in postings.of_tenure(txn, tenure, board.id) if p.release_at is None]
    current = next((p for p in ours if p.state is PostingState.CLAIMED), None)
    if current is not None and _has_earned_a_beat(txn, board, tenure, current):
        yield current.retry_at, partial(_edit, txn, current, releases=False)
    if any(_is_in_doubt(board, posting) for posting in ours):
        return
    if tenure.phase is Phase.POSTING:
        yield txn.now, partial(_post, txn, board, tenure)
    elif tenure.is_won and board.failure is None and (current is None or _is_sinking(txn, current)):
        episode = txn.model[Blockers].episodes[tenure.episode_id]
        due_at = episode.retry_at
        is_first_here = not ours and episodes.board_of(txn, episode) != board
        if current is None and tenure.deadline is not None and not is_first_here:
            # Slack will not edit our claim, so each post buys one lifetime. Make few of them.
            due_at = max(due_at, tenure.deadline - 4 * txn.policy.timing.beat)
        yield due_at, partial(_post, txn, board, tenure)


def _has_earned_a_beat(txn: Transaction, board: Board, tenure: Tenure, posting: Posting) -> bool:
    """News for the other hubs, such as a new owner, brings it forward if the last read is fresh."""
    is_fresh = board.failure is None and txn.now - board.read_at < txn.policy.timing.beat
    has_news = is_fresh and posting.annex != annexes.of_tenure(txn, tenure)
    return has_news or board.read_at >= posting.beat_at


def _is_in_doubt(board: Board, posting: Posting) -> bool:
    """Only a read can tell whether a post landed, or whether a refused edit means a deletion."""
    is_unread = posting.state is PostingState.FROZEN and board.read_at < posting.written_at
    return is_unread or posting.state is PostingState.SENT


def _is_sinking(txn: Transaction, posting: Posting) -> bool:
    age = txn.now - float(posting.ts or txn.now)
    return not posting.is_hold and (posting.buried >= _REPOST_DEPTH or age >= _REPOST_AGE_SECONDS)


def _reads_due(txn: Transaction, board: Board) -> Iterator[float]:
    timing, last = txn.policy.timing, board.read_at
    yield txn.now if board.cold or board.failure or last > txn.now else last + timing.beat
    if (wanted_at := board.read_wanted_at) is not None:
        yield last + timing.settle / 5 if last <= wanted_at else wanted_at + timing.settle
    for posting in txn.model[Bridge].postings_on[board.id]:
        if _is_in_doubt(board, posting):
            yield last + timing.settle / 2
        elif posting.state is PostingState.CLAIMED and last < posting.beat_at:
            yield posting.beat_at
    for tenure in txn.model[Blockers].tenures_on(board.id):
        yield from _reads_for(txn, board, tenure)


def _reads_for(txn: Transaction, board: Board, tenure: Tenure) -> Iterator[float]:
    timing, last = txn.policy.timing, board.read_at
    if tenure.phase is Phase.READING:
        yield txn.model[Blockers].episodes[tenure.episode_id].retry_at
    elif tenure.phase is Phase.SETTLING:
        settled_at = tenure.phase_at + timing.settle
        yield settled_at if board.thorough_at < settled_at else last + timing.settle / 2
    elif tenure.contested_at is not None and tenure.duplicate_at is None:
        yield last + timing.settle


def _read(txn: Transaction, board: Board) -> Read:
    bridge, timing = txn.model[Bridge], txn.policy.timing
    blockers = txn.model[Blockers]
    thorough = board.cold or not all(it.is_won for it in blockers.tenures_on(board.id))
    since = min(board.read_at, txn.now) - 2 * timing.margin
    lookback = txn.now - LOOKBACK_SECONDS
    oldest = f"{lookback if board.cold else max(since, lookback):.6f}"
    # An edit keeps its message's ts, so a claim that is being renewed drops out of the window.
    watched = bridge.unreleased_on[board.id] if thorough else boards.live_claims(txn, board)
    followed = (it for it in bridge.holds_on[board.id] if it.episode_id in blockers.episodes.rows)
    offers = (*boards.offers(txn, board), *(boards.may_yet_offer(txn, board) if thorough else ()))
    others = (*bridge.voided_on[board.id], *offers, *followed)
    known = list(dict.fromkeys(seen.ts for seen in (*watched, *others)))
    known += [posting.ts for posting in bridge.postings_on[board.id] if posting.ts]
    return Read(txn.now, oldest, tuple(ts for ts in known if ts <= oldest), thorough)


def _post(txn: Transaction, board: Board, tenure: Tenure) -> Post:
    episode = txn.ensure(txn.model[Blockers].episodes[tenure.episode_id], named=True)
    until, annex = _fresh_until(txn), annexes.of_tenure(txn, tenure)
    posting = Posting(
        id=txn.next_id(Posting),
        board_id=board.id,
        tenure_id=tenure.id,
        item=episode.title,
        state=PostingState.SENT,
        until=until,
        written_at=txn.now,
        episode_id=episode.id,
        annex=annex,
    )
    txn.insert(posting)
    return Post(posting.id, _text(txn, posting, until, annex), annex)


def _post_the_end(txn: Transaction, posting: Posting) -> Post:
    annex = annexes.of_release(txn, posting)
    txn.update(posting, state=PostingState.SENT, written_at=txn.now, annex=annex)
    return Post(posting.id, _text(txn, posting, posting.until, annex), annex)


def _edit(txn: Transaction, posting: Posting, *, releases: bool) -> Edit:
    assert posting.ts is not None
    until = posting.until if releases else max(_fresh_until(txn), posting.until)
    tenure = None if releases else postings.tenure_behind(txn, posting)
    annex = annexes.of_tenure(txn, tenure) if tenure else annexes.of_release(txn, posting)
    return Edit(posting.id, posting.ts, _text(txn, posting, until, annex), until, releases, annex)


def _text(txn: Transaction, posting: Posting, until: float, annex: Annex) -> str:
    seat, human = txn.policy.seat, txn.policy.human
    if posting.is_hold:
        return hold_wire.write(posting.item, seat, annex.stage, until)
    return wire.write(posting.item, seat, human, until, released=not annex.is_owned)


def _fresh_until(txn: Transaction) -> float:
    return float(int(txn.now + txn.policy.timing.ttl))
