"""Offering to make a task of a request for work. Nothing is added until the button is pressed."""

import msgspec

from onelane.bot.core import receipts
from onelane.bot.core.actors import Address
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button, SourceMessage
from onelane.handlers.slack.talk.answers import Response
from onelane.handlers.slack.talk.heard import Heard

_OFFERS = "offers"  # the account under which they are kept, since a button holds little text


class TaskOffer(msgspec.Struct, frozen=True):
    asker: str
    title: str
    body: str
    origin: SourceMessage
    is_reply: bool


async def offer(txn: Transaction, heard: Heard, title: str) -> Response:
    add = button(txn, heard, title, "Add as a task")
    return Response(say("Shall I add this as a task?\n*{}*", title), [add])


def button(txn: Transaction, heard: Heard, title: str, label: str) -> Button:
    thread = Address(channel=heard.channel, thread_ts=heard.thread_ts or heard.ts)
    body = "" if heard.text == title else heard.text
    origin = SourceMessage(thread, heard.ts)
    kept = TaskOffer(heard.actor.account, title, body, origin, heard.thread_ts is not None)
    receipts.keep(txn, _OFFERS, heard.key, msgspec.json.encode(kept).decode())
    return Button(label, "allocate add", style="primary", offer=heard.key)


async def recall(txn: Transaction, button: Button) -> TaskOffer | None:
    kept = await receipts.find(txn, _OFFERS, button.offer or "")
    return msgspec.json.decode(kept.answer, type=TaskOffer) if kept else None
