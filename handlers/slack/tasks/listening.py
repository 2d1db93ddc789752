"""The messages that are about tasks' cards and threads, which are taken before any other."""

from onelane.bot.core.errors import Refusal
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack import profiles
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.talk.answers import Answers
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.talk.sentences.meanings import AboutIt, Lookup, Meaning, Order
from onelane.handlers.slack.tasks import replies, requests


async def hear(door: SlackDoor, answers: Answers, heard: Heard, meaning: Meaning | None) -> bool:
    """True means that it has been dealt with."""
    match meaning:
        case Order(verb="task add", is_certain=True):
            add = BY_SPELLING[meaning.verb]
            named = await profiles.named(door, add, meaning.arguments)
            command = Command(add, heard.actor, await profiles.with_zone(door, heard.actor, named))
            await requests.by_message(door, answers, heard, command)
            return True
        case Order(is_certain=True) | AboutIt(names_main=True):
            return False
        case Lookup() if heard.text.endswith("?") or _is_a_command(heard):
            return False
    return await replies.hear(door, answers, heard, meaning)


def _is_a_command(heard: Heard) -> bool:
    try:
        parse(unwrapped(heard.text.removeprefix(heard.lead_in)))
    except Refusal:
        return False
    return True
