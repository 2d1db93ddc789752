"""Slash commands. The answer rides on the acknowledgement, unless it would be late."""

import asyncio
from collections.abc import Awaitable
from typing import Any

import structlog

from onelane.bot.core.actors import Actor, Address
from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import Text
from onelane.bot.messaging import notices
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack import acknowledging, profiles
from onelane.handlers.slack.blockers import heirs
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.markup import rendered, typed
from onelane.handlers.slack.people import actor_for, is_outsider

log = structlog.get_logger()


class SlashCommands:
    def __init__(self, door: SlackDoor) -> None:
        self._door = door
        self._writer = door.writer
        self._workspace = door.workspace
        self._voice = door.voice

    async def reply(self, command: dict[str, Any]) -> str:
        return self._voice.speak(await _words(self._answer(command)))

    async def _answer(self, command: dict[str, Any]) -> Text:
        address = Address(command["user_id"], command["channel_id"], None, command["response_url"])
        policy, user = self._writer.policy, command["user_id"]
        in_house = command.get("enterprise_id") == self._workspace.enterprise_id
        outside = is_outsider(policy, self._workspace, user, command["team_id"], in_house=in_house)
        actor = actor_for(policy, user, address, is_outsider=outside, name=command.get("user_name"))
        group = self._voice.learn(command["command"]) or ""
        verb, arguments = parse(f"{group} {unwrapped(typed(command.get('text', '')))}")
        actor = await self._door.colleagues.vetted(policy, actor, verb)
        result: asyncio.Future[Result]
        if "@" in command.get("text", "") or profiles.lacks_zone(arguments):
            result = asyncio.ensure_future(self._with_profiles(verb, actor, arguments))
        else:
            result = self._writer.run(Command(verb, actor, arguments))
        if await acknowledging.is_done_in_time(result):
            return rendered(result.result())
        acknowledging.start(self._follow_up(address, result))
        return acknowledging.NOT_YET

    async def _with_profiles(
        self, verb: Verb, actor: Actor, arguments: dict[str, object]
    ) -> Result:
        await heirs.require_able(self._door, verb, arguments)
        arguments = await profiles.named(self._door, verb, arguments)
        arguments = await profiles.with_zone(self._door, actor, arguments)
        return await self._writer.run(Command(verb, actor, arguments))

    async def _follow_up(self, address: Address, result: Awaitable[Result]) -> None:
        async def answer() -> Text:
            return rendered(await result)

        text = await _words(answer())
        try:
            await self._writer.decide(notices.answer, address, text)
        except Refusal:
            log.exception("late_answer_lost", text=text)


async def _words(answer: Awaitable[Text]) -> Text:
    try:
        with crash_as_refusal("command_failed"):
            return await answer
    except Refusal as refusal:
        return refusal.text
