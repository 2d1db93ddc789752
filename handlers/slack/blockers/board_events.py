"""Message events from the boards' channels."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from onelane.bot.core.operations import overtaking
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.messages import Identity, Message, from_event
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import reading

_CHATTER_PER_RECOUNT = 10


class BoardEvents:
    def __init__(self, writer: Writer, us: Identity, channels: Collection[str]) -> None:
        self._writer = writer
        self._us = us
        self._channels = channels
        self._chatter: Counter[str] = Counter()

    async def handle(self, event: dict[str, Any]) -> None:
        if (channel := event.get("channel", "")) not in self._channels:
            return
        message = from_event(event, self._us)
        if message.claim is not None or event.get("hidden"):
            with overtaking():
                await self._writer.decide(
                    _hear, channel, message, event.get("event_ts", event["ts"])
                )
        elif message.is_top_level:
            self._chatter[channel] += 1
            if self._chatter[channel] % _CHATTER_PER_RECOUNT == 0:
                with overtaking():
                    await self._writer.decide(_recount, channel)


def _hear(txn: Transaction, channel: str, message: Message, event_ts: str) -> None:
    reading.hear(txn, txn.model[Bridge].board_in[channel], message, event_ts)


def _recount(txn: Transaction, channel: str) -> None:
    """A burst could push our claim off a legacy seat's one page between two beats."""
    board = txn.model[Bridge].board_in[channel]
    if txn.model[Blockers].tenure_on(board.id):
        boards.want_read(txn, board)
