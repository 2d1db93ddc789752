"""Slash commands. The answer rides on the acknowledgement, unless it would be late."""

import asyncio
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck

from bot import notices
from bot.actors import Address
from bot.errors import Refusal
from bot.text import Text
from bot.writer import Writer
from handlers.commands.dispatch import Command
from handlers.commands.parse import parse, unwrapped
from handlers.slack import patience
from handlers.slack.crashes import crash_as_refusal
from handlers.slack.markup import Voice, rendered, typed
from handlers.slack.people import actor_for
from handlers.slack.workspace import Workspace

log = structlog.get_logger()


class SlashCommands:
    def __init__(self, writer: Writer, workspace: Workspace, voice: Voice) -> None:
        self._writer = writer
        self._workspace = workspace
        self._voice = voice

    async def handle(self, ack: AsyncAck, command: dict[str, Any]) -> None:
        address = Address(command["user_id"], command["channel_id"], None, command["response_url"])
        answer = await patience.in_time(self._answer(command, address))
        if answer.done():
            await ack(self._voice.speak(answer.result()))
            return
        await ack(patience.NOT_YET)
        patience.start(self._follow_up(address, answer))

    async def _answer(self, command: dict[str, Any], address: Address) -> Text:
        is_outsider = command["team_id"] != self._workspace.team_id
        actor = actor_for(self._writer.policy, command["user_id"], address, is_outsider=is_outsider)
        group = self._voice.learn(command["command"]) or ""
        try:
            with crash_as_refusal("command_failed", command=command["command"]):
                verb, arguments = parse(f"{group} {unwrapped(typed(command.get('text', '')))}")
                return rendered(await self._writer.run(Command(verb, actor, arguments)))
        except Refusal as refusal:
            return refusal.text

    async def _follow_up(self, address: Address, answer: asyncio.Task[Text]) -> None:
        text = await answer
        try:
            await self._writer.decide(notices.answer, address, text)
        except Refusal:
            log.exception("late_answer_lost", text=text)
