"""Adding a task that was asked for in Slack, with its thread as context and its card as answer."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from onelane.bot.core import receipts
from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.operations import Operation, Promised
from onelane.bot.core.text import Text, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.tasks.asking.threads import TaskThread
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.presses import OutOfDate, Press
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.markup import rendered
from onelane.handlers.slack.talk import offers
from onelane.handlers.slack.talk.answers import Answers, Response
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.tasks import card, places, transcripts

_CARD_IS_PRIVATE = say(
    "Added. Its card is in your direct messages, since another organisation shares this channel."
)


async def by_message(door: SlackDoor, answers: Answers, heard: Heard, add: Command) -> None:
    """A person's answer is the card. A program has none, and is told the id.

    A time is always answered in words, which state the zone that it was read in.
    """
    if heard.thread_ts and heard.actor.role > Role.READER:
        thread = Address(channel=heard.channel, thread_ts=heard.thread_ts)
        context = await _context(door, thread, heard.ts)
        add = Command(add.verb, add.actor, {**context, **add.arguments})

    def respond(result: Result) -> Response | None:
        if not heard.actor.is_person or add.arguments.keys() & {"at", "every"}:
            return Response(rendered(result), shows_tasks=True)
        return Response(_CARD_IS_PRIVATE) if heard.is_shared else None

    await answers.run(heard, add, respond)


async def by_form(door: SlackDoor, press: Press) -> Press:
    """From a message's shortcut, its card goes in that thread. From Home, it goes to its asker."""
    origin, user = press.button.origin, press.actor.account[1:]
    if origin is None:
        return Press(press.button, _asking_at(press.actor, Address(channel=user)), press.answers)
    context = await _context(door, origin.thread, origin.ts)
    return Press(press.button, _asking_at(press.actor, origin.thread), {**press.answers, **context})


async def by_offer(door: SlackDoor, button: Button, actor: Actor, ts: str) -> None:
    """The offer is the message `ts`, which becomes the card."""
    offer = await door.writer.run(partial(offers.recall, button=button))
    if offer is None:
        raise OutOfDate(say("it is over two days old. Ask again."))
    if actor.account != offer.asker and actor.role < Role.MEMBER:
        raise Forbidden("Only {}, who asked, or a member can add it.", who(offer.asker))
    context = await _context(door, offer.origin.thread, offer.origin.ts) if offer.is_reply else {}
    press = Press(button, actor, {"title": offer.title, "body": offer.body, **context})
    once = receipts.once(offer.asker, f"took {button.offer}", _adopting(press, ts), _is_added)
    if not await door.writer.run(once):
        raise OutOfDate(say("it has already been added."))


def _adopting(press: Press, ts: str) -> Operation[Result]:
    async def add(txn: Transaction) -> Promised[Result]:
        result = await press(txn)
        *_, thread = txn.changes.after(TaskThread).values()
        place, topic = places.as_asked(thread), card.topic(thread.id)
        notices.show(txn, topic, place, Text())
        bulletin = txn.model[Outbox].bulletins[topic]
        txn.update(bulletin, channel=thread.origin.channel, ts=ts, due_at=None)
        txn.update(thread, place=place)
        return result

    return add


def _is_added(txn: Transaction, result: Result) -> bool:
    return True


def _asking_at(actor: Actor, place: Address) -> Actor:
    return replace(actor, address=replace(place, user=actor.account[1:]))


async def _context(door: SlackDoor, thread: Address, request_ts: str) -> Mapping[str, object]:
    context = await transcripts.of_thread(door, thread, request_ts)
    return {"context": context} if context else {}
