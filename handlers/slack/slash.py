"""Slash commands. The answer rides on the acknowledgement, unless it would be late."""

from collections.abc import Awaitable
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck

from onelane.bot.core.actors import Address
from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import Text
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import notices
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack import acknowledging
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.markup import Voice, rendered, typed
from onelane.handlers.slack.people import actor_for, is_outsider
from onelane.handlers.slack.workspace import SlackWorkspace

log = structlog.get_logger()


class SlashCommands:
    def __init__(self, writer: Writer, workspace: SlackWorkspace, voice: Voice) -> None:
        self._writer = writer
        self._workspace = workspace
        self._voice = voice

    async def handle(self, ack: AsyncAck, command: dict[str, Any]) -> None:
        await ack(self._voice.speak(await _words(self._answer(command))))

    async def _answer(self, command: dict[str, Any]) -> Text:
        address = Address(command["user_id"], command["channel_id"], None, command["response_url"])
        policy, user = self._writer.policy, command["user_id"]
        in_house = command.get("enterprise_id") == self._workspace.enterprise_id
        outside = is_outsider(policy, self._workspace, user, command["team_id"], in_house=in_house)
        actor = actor_for(policy, user, address, is_outsider=outside)
        group = self._voice.learn(command["command"]) or ""
        verb, arguments = parse(f"{group} {unwrapped(typed(command.get('text', '')))}")
        result = self._writer.run(Command(verb, actor, arguments))
        if await acknowledging.is_done_in_time(result):
            return rendered(result.result())
        acknowledging.start(self._follow_up(address, result))
        return acknowledging.NOT_YET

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
