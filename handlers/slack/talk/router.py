"""Where each message goes: to its task's thread, to a command, or to be read as a sentence."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.errors import Refusal
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.slack import profiles
from onelane.handlers.slack.blockers import heirs
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.talk.acting import act, is_about_tasks
from onelane.handlers.slack.talk.answers import Answers, Response
from onelane.handlers.slack.talk.heard import Heard, hear, vetted
from onelane.handlers.slack.talk.sentences.meanings import (
    AboutIt,
    Lookup,
    Meaning,
    Order,
    Unclear,
    WorkRequest,
)
from onelane.handlers.slack.talk.sentences.reading import read

# Offered each message first, with its meaning if it is to us. True means that it dealt with it.
ThreadListener = Callable[[Heard, Meaning | None], Awaitable[bool]]


class Router:
    def __init__(self, door: SlackDoor, answers: Answers, in_thread: ThreadListener) -> None:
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
        meaning = None
        if heard.is_to_us:
            try:
                with crash_as_refusal("message_failed"):
                    meaning = read(heard.text, heard.lead_in)
            except Refusal as refusal:  # a command with a mistake in it
                await self._answers.give(heard, Response(refusal.text, is_refusal=True))
                return
            heard = await vetted(self._door, heard, _verb_of(meaning))
        if not await self._in_thread(heard, meaning) and meaning is not None:
            await self._answer(heard, meaning)

    async def _answer(self, heard: Heard, meaning: Meaning) -> None:
        if isinstance(meaning, Order):
            try:
                await heirs.require_able(self._door, BY_SPELLING[meaning.verb], meaning.arguments)
            except Refusal as refusal:
                await self._answers.give(heard, Response(refusal.text, is_refusal=True))
                return
        if isinstance(meaning, Order) and "@" in heard.text:
            named = await profiles.named(self._door, BY_SPELLING[meaning.verb], meaning.arguments)
            meaning = replace(meaning, arguments=named)
        elif isinstance(meaning, WorkRequest | Unclear) and meaning.title:
            meaning = replace(meaning, title=await profiles.with_names(self._door, meaning.title))
        if isinstance(meaning, Order):
            zoned = await profiles.with_zone(self._door, heard.actor, dict(meaning.arguments))
            meaning = replace(meaning, arguments=zoned)
        answer = partial(act, heard, meaning)
        await self._answers.run(heard, answer, lambda it: it, about_tasks=is_about_tasks(meaning))
        await profiles.name_the_lane(self._door, heard.actor)


def _verb_of(meaning: Meaning) -> Verb | None:
    if isinstance(meaning, AboutIt):  # "it" is a blocker, or else a task that they hold
        return BY_SPELLING["redmain status"]
    return BY_SPELLING[meaning.verb] if isinstance(meaning, Lookup | Order) else None
