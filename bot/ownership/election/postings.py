"""Our own CLAIM messages: what Slack acknowledged, and repairs where history disagrees."""

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.ownership.blockers import tenures, transitions
from onelane.bot.ownership.blockers.rows import Blockers, Branches, Phase, Tenure, TenureEnding
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import Annex
from onelane.bot.ownership.claims.calls import Edit, Post, Read
from onelane.bot.ownership.claims.messages import Message
from onelane.bot.ownership.claims.rows import Board, Bridge, Posting, PostingState
from onelane.bot.ownership.claims.wire import Claim
from onelane.bot.ownership.election import annexes, contest


def tenure_behind(txn: Transaction, posting: Posting) -> Tenure | None:
    return txn.model[Blockers].tenures.rows.get(posting.tenure_id or 0)


def of_tenure(txn: Transaction, tenure: Tenure, board_id: int) -> list[Posting]:
    return [it for it in txn.model[Bridge].postings_of[tenure.id] if it.board_id == board_id]


def posted(txn: Transaction, post: Post, ts: str) -> None:
    if posting := txn.model[Bridge].postings.rows.get(post.posting_id):
        _landed(txn, posting, ts)


def post_failed(txn: Transaction, post: Post, failure: CallFailed) -> None:
    """An unclear post is never sent again: history will show whether it landed."""
    posting = txn.model[Bridge].postings.rows.get(post.posting_id)
    if posting is not None and failure.fault is not Fault.UNCLEAR:
        _never_landed(txn, posting, failure.error, failure.retry_after)


def edited(txn: Transaction, edit: Edit) -> None:
    if (posting := txn.model[Bridge].postings.rows.get(edit.posting_id)) is None:
        return
    board = txn.model[Bridge].boards[posting.board_id]
    alarms.clear(txn, AlarmName.CLAIM_FROZEN, board.id, say("claims can be edited again."))
    if edit.releases:
        txn.update(posting, state=PostingState.RELEASED, written_at=txn.now, annex=edit.annex)
        beat_at_once(txn, board)
        return
    beat_at = board.read_at + txn.policy.timing.beat
    txn.update(posting, until=edit.until, written_at=txn.now, beat_at=beat_at, annex=edit.annex)
    _extend(txn, txn.latest(posting))


def edit_failed(txn: Transaction, edit: Edit, failure: CallFailed) -> None:
    if (posting := txn.model[Bridge].postings.rows.get(edit.posting_id)) is None:
        return
    if failure.fault is Fault.GONE:
        _deleted(txn, posting)
    elif failure.fault is Fault.REFUSED and posting.state is PostingState.RELEASED:
        txn.update(posting, annex=edit.annex)  # the release stands, and the rest was a courtesy
    elif failure.fault is Fault.REFUSED:
        txn.update(posting, state=PostingState.FROZEN, written_at=txn.now)
        text = say(
            "Slack refuses to edit this seat's claim ({}), so it cannot be renewed or released, "
            "and holds other seats until it expires. Let apps edit their messages at any time.",
            failure.error,
        )
        alarms.sound(txn, AlarmName.CLAIM_FROZEN, posting.board_id, text)
    else:
        retry_at = txn.now + (failure.retry_after or txn.policy.timing.beat / 4)
        txn.update(posting, retry_at=retry_at, beat_at=retry_at)


def beat_at_once(txn: Transaction, board: Board) -> None:
    """A reader that keeps only the last write for an item must not be left with a release."""
    for posting in list(txn.model[Bridge].postings_on[board.id]):
        if posting.state is PostingState.CLAIMED:
            txn.update(posting, beat_at=0.0)


def hear(txn: Transaction, board: Board, message: Message) -> None:
    """An event about a message of ours. Only a deletion is taken on trust."""
    posting = txn.model[Bridge].posting_at.get((board.id, message.ts))
    if posting is None:
        return
    if message.is_deleted:
        _deleted(txn, posting)
    elif posting.state is PostingState.RELEASED and message.claim and not message.claim.released:
        boards.want_read(txn, board)


def absorb(txn: Transaction, board: Board, read: Read, shown: dict[str, Message]) -> None:
    """Compare our messages with a complete read."""
    for message in shown.values():
        known = (board.id, message.ts) in txn.model[Bridge].posting_at
        if message.is_ours and message.claim is not None and not known:
            _adopt(txn, board, message.ts, message.claim)
    for posting in list(txn.model[Bridge].postings_on[board.id]):
        _compare(txn, posting, read, shown)


def _adopt(txn: Transaction, board: Board, ts: str, claim: Claim) -> None:
    """Take charge of a post that was never acknowledged. With no tenure, it will be released."""
    is_live = claim.is_live(txn.now)
    for sent in txn.model[Bridge].postings_on[board.id]:
        is_same = (sent.item, sent.until) == (claim.item, claim.until)
        if sent.state is PostingState.SENT and is_same and (is_live or sent.last_word):
            _landed(txn, sent, ts)
            return
    if not is_live:
        return
    blockers, tenant = txn.model[Blockers], txn.model[Branches][board.id].tenant
    open_here = (*blockers.episodes_on[board.id], *blockers.merge_stops[tenant])
    stray = Posting(
        id=txn.next_id(Posting),
        board_id=board.id,
        tenure_id=None,
        item=claim.item,
        state=PostingState.CLAIMED,
        until=claim.until or txn.now,
        written_at=txn.now,
        ts=ts,
        episode_id=next((it.id for it in open_here if it.key == claim.key), None),
    )
    txn.insert(stray)


def _compare(txn: Transaction, posting: Posting, read: Read, shown: dict[str, Message]) -> None:
    timing = txn.policy.timing
    age = read.started_at - posting.written_at
    if posting.ts is None:
        if posting.state is not PostingState.OWED and age >= timing.beat + timing.settle:
            _never_landed(txn, posting, "the post was lost", None)
    elif age > timing.ttl + timing.margin and _has_no_more_to_say(txn, posting):
        txn.update(posting, state=PostingState.DONE)  # any late edit has expired by now
    elif (message := shown.get(posting.ts)) is None:
        if posting.seen or age >= timing.margin:  # otherwise history may only be lagging
            _deleted(txn, posting)
    elif message.claim is None:
        _deleted(txn, posting)
    else:
        newer = [ts for ts in shown if ts > posting.counted_to]
        counted_to = max(newer, default=posting.counted_to)
        txn.ensure(posting, seen=True, buried=posting.buried + len(newer), counted_to=counted_to)
        if age >= timing.settle:
            _repair(txn, posting, message.claim)


def _has_no_more_to_say(txn: Transaction, posting: Posting) -> bool:
    if posting.state is PostingState.RELEASED:
        return not annexes.is_still_needed(txn, posting)
    return posting.state is not PostingState.CLAIMED


def _repair(txn: Transaction, posting: Posting, shown: Claim) -> None:
    if posting.state is PostingState.RELEASED and not shown.released:
        txn.update(posting, state=PostingState.CLAIMED, release_at=txn.now)
    elif posting.state is PostingState.CLAIMED and not shown.is_live(posting.until - 1):
        txn.update(posting, beat_at=0.0)
    elif posting.annex and shown.annex and _contradicts(shown.annex, posting.annex):
        txn.update(posting, annex=shown.annex)  # a late edit put old news back


def _contradicts(shown: Annex, written: Annex) -> bool:
    """A hold's stage is in its text, so that much shows even if Slack has dropped the rest."""
    names_another = bool(shown.lane) and (shown.lane, shown.pr) != (written.lane, written.pr)
    return shown.stage is not written.stage or names_another


def _landed(txn: Transaction, posting: Posting, ts: str) -> None:
    beat_at = txn.now + txn.policy.timing.beat
    claimed = PostingState.CLAIMED
    posting = txn.update(
        posting, state=claimed, ts=ts, counted_to=ts, written_at=txn.now, beat_at=beat_at
    )
    if (tenure := tenure_behind(txn, posting)) is None:
        return
    for older in of_tenure(txn, tenure, posting.board_id):
        if older.id != posting.id and older.release_at is None:
            txn.update(older, release_at=beat_at)
    if tenure.phase is Phase.POSTING:
        txn.update(transitions.apply(txn, tenure, Move.POSTED), trouble=None)
    _extend(txn, posting)


def _never_landed(
    txn: Transaction, posting: Posting, error: str, retry_after: float | None
) -> None:
    if posting.is_hold and posting.last_word is not None:  # other seats may still be holding
        retry_at = txn.now + (retry_after or txn.policy.timing.beat)
        txn.update(posting, state=PostingState.OWED, retry_at=retry_at)
        return
    txn.update(posting, state=PostingState.DONE)
    if tenure := tenure_behind(txn, posting):
        contest.back_off(txn, tenure, retry_after)
        if tenure.phase is Phase.POSTING:
            tenure = transitions.apply(txn, tenure, Move.POST_FAILED)
            contest.could_not_check(txn, tenure, f"the claim could not be posted ({error})")


def _tenure_resting_on(txn: Transaction, posting: Posting) -> Tenure | None:
    """A hold's message on another board than that of its election only passes on the news."""
    tenure = tenure_behind(txn, posting)
    return tenure if tenure in txn.model[Blockers].tenures_on(posting.board_id) else None


def _extend(txn: Transaction, posting: Posting) -> None:
    """A tenure past its deadline has already ended, so a late acknowledgement finds none."""
    if tenure := _tenure_resting_on(txn, posting):
        txn.update(tenure, deadline=posting.until - txn.policy.timing.margin)


def _deleted(txn: Transaction, posting: Posting) -> None:
    txn.update(posting, state=PostingState.DONE)
    tenure = _tenure_resting_on(txn, posting)
    if tenure is None or posting.release_at is not None:
        return
    if tenure.is_won:
        tenures.suspend(txn, tenure, TenureEnding.DELETED, say("its claim message was deleted"))
    else:
        contest.lose(txn, tenure, None)
