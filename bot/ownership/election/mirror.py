"""The loop that keeps one board and the database in agreement."""

from typing import Protocol

import structlog

from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.blockers.rows import Episode, Tenure
from onelane.bot.ownership.claims.annex import Annex
from onelane.bot.ownership.claims.calls import Call, Edit, Idle, Post, Read
from onelane.bot.ownership.claims.messages import Message
from onelane.bot.ownership.claims.rows import Board, Bridge, Posting
from onelane.bot.ownership.election import outcomes, plan

log = structlog.get_logger()


class Channel(Protocol):
    """Slack, as the mirror needs it. Each method makes one attempt or raises `CallFailed`."""

    async def read(self, channel: str, read: Read) -> list[Message]: ...

    async def post_claim(self, channel: str, text: str, annex: Annex) -> str: ...

    async def edit_claim(self, channel: str, ts: str, text: str, annex: Annex) -> str: ...


class Mirror:
    def __init__(self, writer: Writer, slack: Channel, board: Board) -> None:
        self._writer = writer
        self._slack = slack
        self._board_id = board.id
        self._channel = board.channel
        self._changed = writer.signal(Board, Posting, Episode, Tenure)

    async def step(self) -> None:
        """Make the next call, or wait until there may be one."""
        self._changed.clear()
        call = await self._writer.decide(lambda txn: plan.next_call(txn, self._board(txn)))
        if isinstance(call, Idle):
            await rest(self._changed, call.seconds)
            return
        outcome = await self._make(call)
        await self._writer.decide(lambda txn: outcomes.record(txn, self._board(txn), call, outcome))

    def _board(self, txn: Transaction) -> Board:
        return txn.model[Bridge].boards[self._board_id]

    async def _make(self, call: Call) -> outcomes.Outcome:
        try:
            match call:
                case Read():
                    return await self._slack.read(self._channel, call)
                case Post():
                    return await self._slack.post_claim(self._channel, call.text, call.annex)
                case Edit():
                    return await self._slack.edit_claim(
                        self._channel, call.ts, call.text, call.annex
                    )
        except CallFailed as failure:
            log.warning("board_call_failed", call=type(call).__name__, error=failure.error)
            return failure
