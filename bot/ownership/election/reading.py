"""Taking in what Slack says about a board, by history or by event."""

from collections.abc import Iterable

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims.calls import Read
from onelane.bot.ownership.claims.messages import Message
from onelane.bot.ownership.claims.rows import Board, Bridge
from onelane.bot.ownership.election import contest, postings, shared_holds, sightings


def hear(txn: Transaction, board: Board, message: Message, event_ts: str) -> None:
    if message.is_ours or (board.id, message.ts) in txn.model[Bridge].posting_at:
        postings.hear(txn, board, message)
    else:
        sightings.hear(txn, board, message, event_ts)
        if message.claim is not None and message.claim.is_hold:
            shared_holds.follow(txn, board)


def completed(txn: Transaction, board: Board, read: Read, messages: Iterable[Message]) -> None:
    shown = {message.ts: message for message in messages if message.is_top_level}
    sightings.absorb(txn, board, read, shown)
    postings.absorb(txn, board, read, shown)
    txn.update(
        board,
        cold=False,
        read_at=read.started_at,
        thorough_at=read.started_at if read.thorough else board.thorough_at,
        read_wanted_at=_still_wanted(txn, board.read_wanted_at, read),
        failing_since=None,
        failure=None,
    )
    shared_holds.follow(txn, txn.latest(board))
    alarms.clear(txn, AlarmName.BOARD_UNREADABLE, board.id, say("the channel can be read again."))


def failed(txn: Transaction, board: Board, failure: CallFailed) -> None:
    timing = txn.policy.timing
    since = txn.now if board.failing_since is None else board.failing_since
    pause = min(max(txn.now - since, timing.settle / 5), timing.beat / 2)
    retry_at = txn.now + (failure.retry_after or pause)
    txn.update(board, failing_since=since, failure=failure.error, retry_at=retry_at)
    for tenure in txn.model[Blockers].tenures_on(board.id):
        if not tenure.is_won:
            contest.could_not_check(
                txn, tenure, f"Slack's channel cannot be read ({failure.error})"
            )
    if txn.now - since >= 2 * timing.beat:
        text = say(
            "Slack's channel {} cannot be read ({}), so no lane can become the owner of red main. "
            "Check the network, the token, and that the bot is still in the channel.",
            board.channel,
            failure.error,
        )
        alarms.sound(txn, AlarmName.BOARD_UNREADABLE, board.id, text)


def _still_wanted(txn: Transaction, wanted_at: float | None, read: Read) -> float | None:
    """History lags behind the event that prompted a read, so look until it must have caught up."""
    if wanted_at is None or read.started_at >= wanted_at + txn.policy.timing.settle:
        return None
    return wanted_at
