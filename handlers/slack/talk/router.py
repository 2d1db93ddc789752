"""Where each message goes: to its task's thread, to a command, or to be read as a sentence."""

from collections.abc import Awaitable, Callable
from typing import Any

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.operations import Operation
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.markup import rendered
from onelane.handlers.slack.talk import phrases
from onelane.handlers.slack.talk.answers import Answers, Response
from onelane.handlers.slack.talk.heard import Heard, hear

# Offered each reply in a thread before anything else is. True means that it dealt with it.
ThreadListener = Callable[[Heard], Awaitable[bool]]


class Router:
    def __init__(
        self, door: SlackDoor, answers: Answers, in_thread: ThreadListener | None = None
    ) -> None:
        self._door = door
        self._answers = answers
        self._in_thread = in_thread

    async def handle(self, body: dict[str, Any]) -> None:
        event = body["event"]
        if event["type"] == "message" and not (
            event.get("thread_ts") or event.get("channel_type") == "im"
        ):
            return  # a channel's own talk
        if (heard := hear(self._door.writer.policy, self._door.workspace, body)) is None:
            return
        if heard.thread_ts and self._in_thread and await self._in_thread(heard):
            return
        if heard.is_to_us:
            await self._answer(heard)

    async def _answer(self, heard: Heard) -> None:
        try:
            with crash_as_refusal("message_failed"):
                command = _read(heard)
        except Refusal as refusal:
            await self._answers.give(heard, Response(refusal.text, is_refusal=True))
            return
        shows_tasks = _may_show_tasks(command)
        await self._answers.run(
            heard, command, lambda result: Response(rendered(result), shows_tasks=shows_tasks)
        )


def _read(heard: Heard) -> Operation[Result]:
    try:
        verb, arguments = parse(unwrapped(heard.text.removeprefix(heard.lead_in)))
    except Invalid:
        # All of it, since the words before the mention may hold the "not".
        if phrase := phrases.understood(heard.text, heard.actor):
            return phrase
        raise
    return Command(verb, heard.actor, arguments)


def _may_show_tasks(command: Operation[Result]) -> bool:
    if not isinstance(command, Command) or command.verb.status:  # only blockers' verbs have one
        return False
    return min(command.verb.role, command.actor.role) > Role.READER
