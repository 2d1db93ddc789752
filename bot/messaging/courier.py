"""Delivering notices: at Slack's pace, and none held up by trouble with another destination.

A notice is forgotten only after Slack takes it, so a crash or a lost answer can repeat one.
"""

import asyncio
import math
from contextlib import suppress
from functools import partial
from typing import Protocol

import structlog
from msgspec.structs import replace

from onelane.bot.core import replicas
from onelane.bot.core.actors import Address
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import notices
from onelane.bot.messaging.bursts import Parcel
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.messaging.lineup import Lineup, free_lines
from onelane.bot.messaging.outbox import Notice, Outbox
from onelane.bot.messaging.pacing import Pacer, Rank, ranked

_AT_ONCE = 8
_LONGEST_PAUSE_SECONDS = 60
_GIVE_UP_SECONDS = 86400
_GRACE_SECONDS = 2
_LATE_SECONDS = 300
_LONG_BACKLOG = 500
_BREATH_SECONDS_PER_NOTICE = 20e-6  # ten times what a look costs

log = structlog.get_logger()

MessageRef = tuple[str, str] | None  # the message's channel and ts, where it has them


class Transport(Protocol):
    async def deliver(self, notice: Notice) -> MessageRef:
        """Make one attempt, or raise `CallFailed`."""


class Courier:
    def __init__(
        self, writer: Writer, transport: Transport, replica: str = "", pacer: Pacer | None = None
    ) -> None:
        self._writer = writer
        self._transport = transport
        self._replica = replica
        self._lineup = Lineup(pacer or Pacer(math.inf))
        self._changed = writer.signal(Notice)
        self._in_hand: dict[asyncio.Task[None], Parcel] = {}

    async def run(self) -> None:
        while True:
            self._changed.clear()
            due, pause = await self._writer.run(self._claim)
            for parcel in due:
                delivery = asyncio.create_task(self._deliver(parcel))
                self._in_hand[delivery] = parcel
                delivery.add_done_callback(self._put_down)
            if self._lineup.backlog > _LONG_BACKLOG:  # a look reads it all, and holds up commands
                await asyncio.sleep(breath := self._lineup.backlog * _BREATH_SECONDS_PER_NOTICE)
                pause = max(pause - breath, 0)
            await rest(self._changed, pause)

    async def close(self) -> None:
        """A delivery that is cut short is made again, so give each a moment to finish."""
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_GRACE_SECONDS)
        for delivery in self._in_hand:
            delivery.cancel()
        await asyncio.gather(*self._in_hand, return_exceptions=True)

    async def _claim(self, txn: Transaction) -> tuple[list[Parcel], float]:
        """Notices are claimed under the seat's lock, and a claim lasts as long as its replica."""
        in_hand = [notice for parcel in self._in_hand.values() for notice in parcel.covers]
        room = _AT_ONCE - len(self._in_hand)
        if not txn.store.is_shared or not txn.model[Outbox].notices.rows:
            return self._lineup.due(txn, in_hand, room)
        roster = await replicas.roster(txn)
        pulse = replicas.pulse_seconds(txn.policy.timing)
        if (ours := roster.pop(self._replica, None)) is None:
            return [], pulse
        rows = txn.model[Outbox].notices.rows
        theirs = [rows[id] for other in roster.values() for id in other.sending if id in rows]
        due, pause = self._lineup.due(txn, in_hand + theirs, room)
        sending = in_hand + [notice for parcel in due for notice in parcel.covers]
        txn.ensure(ours, sending=tuple(notice.id for notice in sending))
        return due, min(pause, pulse) if theirs else pause

    async def _deliver(self, parcel: Parcel) -> None:
        notice = parcel.covers[0]
        try:
            with ranked(notice.rank):
                posted = await self._transport.deliver(parcel.message)
            self._lineup.sent(parcel)
            record = partial(_all_delivered, parcel=parcel, posted=posted)
        except CallFailed as failure:
            record = partial(_failed, sent=notice, failure=failure)
        except Exception as error:
            log.exception("notice_crashed", notice=notice.id)
            crash = CallFailed(Fault.REFUSED, type(error).__name__)
            record = partial(_failed, sent=notice, failure=crash)
        while True:
            with suppress(Unavailable):  # giving up would send it again
                return await self._writer.decide(record)
            await asyncio.sleep(1)

    def _put_down(self, delivery: asyncio.Task[None]) -> None:
        del self._in_hand[delivery]
        self._changed.set()


def is_behind(txn: Transaction) -> bool:
    """Whether a message has been due for a long time. Cards may queue for longer."""
    firsts = (line[0] for line in free_lines(txn, []) if line[0].rank < Rank.CARD)
    return any((notice.due_at or txn.now) < txn.now - _LATE_SECONDS for notice in firsts)


def _all_delivered(txn: Transaction, parcel: Parcel, posted: MessageRef) -> None:
    for sent in parcel.covers:
        if (notice := txn.model[Outbox].notices.rows.get(sent.id)) is None:
            continue
        address = notice.address or Address()
        if notice.stands_for > sent.stands_for:
            txn.update(notice, stands_for=notice.stands_for - sent.stands_for)
        elif address.is_program and address != parcel.message.address and not notice.burst:
            txn.update(notice, rank=Rank.CARD)  # its own thread gets a copy, in a quiet moment
        else:
            if parcel.message.buttons and parcel.message.buttons[0].expires:
                notice = txn.update(notice, topic=f"ask:{notice.id}", burst=None)  # to settle later
            _delivered(txn, notice, posted, is_current=notice.version == sent.version)


def _delivered(txn: Transaction, notice: Notice, posted: MessageRef, *, is_current: bool) -> None:
    if posted is None:
        txn.delete(notice)
        return
    for waiting in list(txn.model[Outbox].replies[notice.id]):
        placed = notices.in_thread_of(replace(notice, channel=posted[0], ts=posted[1]), waiting)
        txn.update(waiting, address=placed.address, parent_id=None)
    if is_current and notice.topic is None:
        txn.delete(notice)
    else:
        due_at = None if is_current else txn.now
        rank = Rank.CARD if is_current and notice.rank is not Rank.ALARM else notice.rank
        txn.update(notice, channel=posted[0], ts=posted[1], due_at=due_at, attempts=0, rank=rank)


def _failed(txn: Transaction, sent: Notice, failure: CallFailed) -> None:
    if (notice := txn.model[Outbox].notices.rows.get(sent.id)) is None:
        return
    address = notice.address
    log.warning("notice_failed", notice=notice.id, error=failure.error)
    is_hopeless = notice.attempts > 10 and txn.now - notice.created_at > _GIVE_UP_SECONDS
    if failure.fault is Fault.GONE and notice.is_settled:
        txn.delete(notice)
    elif failure.fault is Fault.GONE:
        txn.update(notice, channel=None, ts=None)
    elif failure.fault is not Fault.REFUSED and not is_hopeless:
        pause = failure.retry_after or min(2**notice.attempts / 2, _LONGEST_PAUSE_SECONDS)
        txn.update(notice, attempts=min(notice.attempts + 1, 20), due_at=txn.now + pause)
    elif address is not None and address.user and address != Address(address.user):
        txn.update(notice, address=Address(address.user), attempts=0)
    else:
        log.error("notice_undeliverable", notice=notice.id, error=failure.error, text=notice.text)
        if notice.topic is None:
            txn.delete(notice)
        else:
            txn.update(notice, due_at=None)
