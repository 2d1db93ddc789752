"""Telling people, in the same transaction as the thing that they are told."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks, Burst, Notice, Outbox
from onelane.bot.messaging.pacing import Rank

_MOST_KEPT_OF_A_BURST = 100


def tell(
    txn: Transaction,
    address: Address | None,
    text: Text,
    buttons: Sequence[Button] = (),
    *,
    rank: Rank = Rank.ANSWER,
    burst: Burst | None = None,
    lane: str | None = None,
) -> None:
    """Send news as a message that notifies. A lane with no address asks the hub instead."""
    if address is not None:
        if address.response_url:  # they asked in private, even if that was in a thread
            address = replace(address, response_url=None, thread_ts=None)
        notice = _new(txn, address, text, buttons, lane)
        _queue(txn, replace(notice, rank=rank, burst=burst))


def tell_admins(txn: Transaction, text: Text) -> None:
    for admin in txn.policy.admins:
        tell(txn, Address(user=admin), text, rank=Rank.ALARM)


def answer(
    txn: Transaction,
    address: Address | None,
    text: Text,
    buttons: Sequence[Button] = (),
    *,
    lane: str | None = None,
) -> None:
    """Follow up a command in the place where it was typed."""
    if address is not None:
        txn.insert(_new(txn, address, text, buttons, lane))


def reply(
    txn: Transaction,
    topic: str,
    text: Text,
    buttons: Sequence[Button] = (),
    *,
    user: str | None = None,
    burst: Burst | None = None,
    blocks: Blocks | None = None,
) -> None:
    """Say this in a bulletin's thread, once it has one. If Slack refuses, `user` is told."""
    notice = _under(txn, topic, _new(txn, Address(user), text, buttons))
    _queue(txn, replace(notice, burst=burst, blocks=blocks))


def call_webhook(txn: Transaction, text: Text) -> None:
    txn.insert(Notice(txn.next_id(Notice), None, text, None, txn.now, txn.now))


def show(
    txn: Transaction,
    topic: str,
    address: Address,
    text: Text,
    blocks: Blocks | None = None,
    *,
    rank: Rank = Rank.CARD,
    edit_rank: Rank = Rank.CARD,
    under: str | None = None,
) -> None:
    """Keep one message about `topic` saying this: post it the first time, then edit it.

    `edit_rank` lets one change overtake the routine edits of other bulletins.
    With `under`, it goes in the thread of the bulletin that has that topic.
    """
    bulletin = txn.model[Outbox].bulletins.get(topic)
    if bulletin is None:
        new = replace(_new(txn, address, text), blocks=blocks, topic=topic, rank=rank)
        txn.insert(new if under is None else _under(txn, under, new))
    elif (bulletin.text, bulletin.blocks) != (text, blocks):
        due_at = bulletin.due_at or txn.now
        version, rank = bulletin.version + 1, min(bulletin.rank, edit_rank)
        txn.update(bulletin, text=text, blocks=blocks, due_at=due_at, version=version, rank=rank)


def retire(txn: Transaction, topic: str) -> None:
    """Leave a bulletin as it stands, once Slack shows its last words."""
    if (bulletin := txn.model[Outbox].bulletins.get(topic)) is None:
        return
    if bulletin.due_at is None:
        txn.delete(bulletin)
    else:
        txn.update(bulletin, topic=None)


def in_thread_of(bulletin: Notice, notice: Notice) -> Notice:
    """Threads do not nest, so a bulletin that is itself in one shares it."""
    thread_ts = (bulletin.address or Address()).thread_ts or bulletin.ts
    address = Address((notice.address or Address()).user, bulletin.channel, thread_ts)
    return replace(notice, address=address, parent_id=None)


def _under(txn: Transaction, topic: str, notice: Notice) -> Notice:
    bulletin = txn.model[Outbox].bulletins[topic]
    if bulletin.ts:
        return in_thread_of(bulletin, notice)
    place = bulletin.address or Address()  # where it goes if the bulletin never does
    user = (notice.address or Address()).user or place.user
    return replace(notice, address=replace(place, user=user), parent_id=bulletin.id)


def _new(
    txn: Transaction,
    address: Address,
    text: Text,
    buttons: Sequence[Button] = (),
    lane: str | None = None,
) -> Notice:
    id, offered = txn.next_id(Notice), tuple(buttons) or None
    return Notice(id, address, text, None, txn.now, txn.now, buttons=offered, lane=lane)


def _queue(txn: Transaction, notice: Notice) -> None:
    """However long a burst lasts, the outbox holds little of it."""
    waiting = txn.model[Outbox].bursts[notice.line] if notice.burst else ()
    if len(waiting) < _MOST_KEPT_OF_A_BURST:
        txn.insert(notice)
    else:
        *_, last = waiting
        txn.update(last, text=notice.text, buttons=notice.buttons, stands_for=last.stands_for + 1)
