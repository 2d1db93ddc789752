"""The messages that are about tasks' cards and threads, which are taken before any other."""

from onelane.bot.core.errors import Refusal
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.talk.answers import Answers
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.tasks import replies, requests


async def hear(door: SlackDoor, answers: Answers, heard: Heard) -> bool:
    """True means that it has been dealt with."""
    is_understood = False
    if heard.is_to_us:
        try:
            verb, arguments = parse(unwrapped(heard.text.removeprefix(heard.lead_in)))
        except Refusal:
            pass
        else:
            if verb.name == "task add":
                await requests.by_message(
                    door, answers, heard, Command(verb, heard.actor, arguments)
                )
                return True
            is_understood = True
    return not is_understood and await replies.hear(door.writer, answers, heard)
