"""Delivering notices: in order for each destination, and never held up by another's trouble.

A notice is forgotten only after Slack takes it, so a crash or a lost answer can repeat one.
"""

import asyncio
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Protocol

import structlog

from onelane.bot.core import replicas
from onelane.bot.core.actors import Address
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.messaging.outbox import Notice, Outbox

_AT_ONCE = 8
_LONGEST_PAUSE_SECONDS = 60
_GIVE_UP_SECONDS = 86400
_GRACE_SECONDS = 2
_LATE_SECONDS = 300
_URGENT_EDIT_SECONDS = 0.5  # between looks at whether they are through

log = structlog.get_logger()

MessageRef = tuple[str, str] | None  # the message's channel and ts, where it has them


class Transport(Protocol):
    async def deliver(self, notice: Notice) -> MessageRef:
        """Make one attempt, or raise `CallFailed`."""


class Courier:
    def __init__(self, writer: Writer, transport: Transport, replica: str = "") -> None:
        self._writer = writer
        self._transport = transport
        self._replica = replica
        self._changed = writer.signal(Notice)
        self._in_hand: dict[asyncio.Task[None], Notice] = {}

    async def run(self) -> None:
        while True:
            self._changed.clear()
            due, pause = await self._writer.run(self._claim)
            for notice in due:
                delivery = asyncio.create_task(self._deliver(notice))
                self._in_hand[delivery] = notice
                delivery.add_done_callback(self._put_down)
            await rest(self._changed, pause)

    async def close(self) -> None:
        """A delivery that is cut short is made again, so give each a moment to finish."""
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_GRACE_SECONDS)
        for delivery in self._in_hand:
            delivery.cancel()
        await asyncio.gather(*self._in_hand, return_exceptions=True)

    async def _claim(self, txn: Transaction) -> tuple[list[Notice], float]:
        """Notices are claimed under the seat's lock, and a claim lasts as long as its replica."""
        in_hand = list(self._in_hand.values())
        if not txn.store.is_shared or not txn.model[Outbox].notices.rows:
            return _due(txn, in_hand, [])
        roster = await replicas.roster(txn)
        pulse = replicas.pulse_seconds(txn.policy.timing)
        if (ours := roster.pop(self._replica, None)) is None:
            return [], pulse
        rows = txn.model[Outbox].notices.rows
        theirs = [rows[id] for other in roster.values() for id in other.sending if id in rows]
        due, pause = _due(txn, in_hand, theirs)
        txn.ensure(ours, sending=tuple(notice.id for notice in (*in_hand, *due)))
        return due, min(pause, pulse) if theirs else pause

    async def _deliver(self, notice: Notice) -> None:
        try:
            record = partial(_delivered, sent=notice, posted=await self._transport.deliver(notice))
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
    """Whether some destination's next notice has been due, and untried, for a long time."""
    return any(due_at < txn.now - _LATE_SECONDS for _, due_at in _next_in_line(txn, []))


def _due(
    txn: Transaction, in_hand: list[Notice], theirs: list[Notice]
) -> tuple[list[Notice], float]:
    """What to send now, and how long until another is due."""
    due: list[Notice] = []
    pause = _URGENT_EDIT_SECONDS if txn.model[Outbox].urgent_edits else math.inf
    for notice, due_at in _next_in_line(txn, in_hand + theirs):
        if len(due) + len(in_hand) >= _AT_ONCE:
            break
        if due_at <= txn.now:
            due.append(notice)
        else:
            pause = min(pause, due_at - txn.now)
    return due, pause


def _next_in_line(txn: Transaction, taken: list[Notice]) -> Iterator[tuple[Notice, float]]:
    """The first waiting notice of each free destination, and when it is due."""
    seen, ids = {notice.address for notice in taken}, {notice.id for notice in taken}
    holds_edits = bool(txn.model[Outbox].urgent_edits)
    for notice in txn.model[Outbox].notices.rows.values():
        is_free = notice.address not in seen and notice.id not in ids
        if is_free and notice.due_at is not None and not (holds_edits and notice.ts):
            seen.add(notice.address)
            yield notice, notice.due_at


def _delivered(txn: Transaction, sent: Notice, posted: MessageRef) -> None:
    if (notice := txn.model[Outbox].notices.rows.get(sent.id)) is None:
        return
    is_current = notice.version == sent.version
    if posted is None or (is_current and notice.topic is None):
        txn.delete(notice)
    else:
        due_at = None if is_current else txn.now
        txn.update(notice, channel=posted[0], ts=posted[1], due_at=due_at, attempts=0)


def _failed(txn: Transaction, sent: Notice, failure: CallFailed) -> None:
    if (notice := txn.model[Outbox].notices.rows.get(sent.id)) is None:
        return
    address = notice.address
    log.warning("notice_failed", notice=notice.id, error=failure.error)
    is_hopeless = notice.attempts > 10 and txn.now - notice.created_at > _GIVE_UP_SECONDS
    if failure.fault is Fault.GONE:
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
