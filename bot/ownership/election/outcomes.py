"""Recording how a call to Slack went."""

from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.claims.calls import Call, Edit, Post, Read
from onelane.bot.ownership.claims.messages import Message
from onelane.bot.ownership.claims.rows import Board
from onelane.bot.ownership.election import postings, reading

Outcome = list[Message] | str | CallFailed  # a read's messages, a write's ts, or neither


def record(txn: Transaction, board: Board, call: Call, outcome: Outcome) -> None:
    match call, outcome:
        case Read() as read, list() as messages:
            reading.completed(txn, board, read, messages)
        case Read(), CallFailed() as failure:
            reading.failed(txn, board, failure)
        case Post() as post, str() as ts:
            postings.posted(txn, post, ts)
        case Post() as post, CallFailed() as failure:
            postings.post_failed(txn, post, failure)
        case Edit() as edit, CallFailed() as failure:
            postings.edit_failed(txn, edit, failure)
        case Edit() as edit, _:
            postings.edited(txn, edit)
