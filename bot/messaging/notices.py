"""Telling people, in the same transaction as the thing that they are told."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks, Notice, Outbox


def tell(
    txn: Transaction, address: Address | None, text: Text, buttons: Sequence[Button] = ()
) -> None:
    """Send news as a message that notifies. A lane with no address asks the hub instead."""
    if address is not None:
        answer(txn, replace(address, response_url=None), text, buttons)


def tell_admins(txn: Transaction, text: Text) -> None:
    for admin in txn.policy.admins:
        tell(txn, Address(user=admin), text)


def answer(
    txn: Transaction, address: Address | None, text: Text, buttons: Sequence[Button] = ()
) -> None:
    """Follow up a command in the place where it was typed."""
    if address is not None:
        id, offered = txn.next_id(Notice), tuple(buttons) or None
        txn.insert(Notice(id, address, text, None, txn.now, txn.now, buttons=offered))


def call_webhook(txn: Transaction, text: Text) -> None:
    txn.insert(Notice(txn.next_id(Notice), None, text, None, txn.now, txn.now))


def show(
    txn: Transaction, topic: str, address: Address, text: Text, blocks: Blocks | None = None
) -> None:
    """Keep one message about `topic` saying this: post it the first time, then edit it."""
    bulletin = txn.model[Outbox].bulletins.get(topic)
    if bulletin is None:
        id = txn.next_id(Notice)
        txn.insert(Notice(id, address, text, blocks, txn.now, txn.now, topic=topic))
    elif (bulletin.text, bulletin.blocks) != (text, blocks):
        due_at = bulletin.due_at or txn.now
        txn.update(bulletin, text=text, blocks=blocks, due_at=due_at, version=bulletin.version + 1)


def retire(txn: Transaction, topic: str) -> None:
    """Leave a bulletin as it stands, once Slack shows its last words."""
    if (bulletin := txn.model[Outbox].bulletins.get(topic)) is None:
        return
    if bulletin.due_at is None:
        txn.delete(bulletin)
    else:
        txn.update(bulletin, topic=None)
