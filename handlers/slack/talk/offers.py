"""Offering to make a task of a request for work."""

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.handlers.slack.talk.answers import Response
from onelane.handlers.slack.talk.heard import Heard


async def offer(txn: Transaction, heard: Heard, title: str) -> Response | None:
    """Nothing is added until the button is pressed."""
    add = Button("Add as a task", "allocate add", {"title": title}, style="primary", once=True)
    return Response(say("Shall I add this as a task?\n*{}*", title), [add])
