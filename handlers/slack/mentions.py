"""Commands and plain phrases typed as mentions. Each runs once, and is answered in its thread."""

import re
import time
from functools import partial
from typing import Any

import structlog

from onelane.bot.core import receipts
from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.errors import Invalid, Refusal, Unavailable
from onelane.bot.core.operations import Operation
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import notices
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack import phrases
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.loop_breaker import LoopBreaker
from onelane.handlers.slack.markup import rendered, typed
from onelane.handlers.slack.people import actor_for
from onelane.handlers.slack.workspace import SlackWorkspace

# An edit sends a mention again. One this old is ignored, since its receipt may have gone.
_OLDEST_SECONDS = receipts.KEPT_SECONDS / 2
_IN_PRIVATE = say("I answered in a direct message, since another organisation shares this channel.")

log = structlog.get_logger()


class Mentions:
    def __init__(self, writer: Writer, workspace: SlackWorkspace) -> None:
        self._writer = writer
        self._workspace = workspace
        self._us = re.compile(rf"<@{re.escape(workspace.us.user_id)}(?:\|[^<>]*)?>[:,]?")
        self._loops = LoopBreaker()

    async def handle(self, event: dict[str, Any], body: dict[str, Any]) -> None:
        if self._workspace.us.wrote(event) or time.time() - float(event["ts"]) > _OLDEST_SECONDS:
            return
        mention = _Mention(self._actor(event), event, self._loops)
        try:
            with crash_as_refusal("mention_failed"):
                command = self._read(event.get("text", ""), mention.actor)
                if body.get("is_ext_shared_channel") and _may_show_tasks(command):
                    mention.is_private = True
                await self._writer.run(mention.running(command))
        except Unavailable:
            raise  # with no acknowledgement, Slack sends it again
        except Refusal as refusal:
            await self._writer.run(mention.refusing(refusal.text))

    def _read(self, text: str, actor: Actor) -> Operation[Result]:
        before, *after = self._us.split(text)
        try:
            verb, arguments = parse(unwrapped(typed(" ".join(after).strip() or before)))
        except Invalid:
            # All of it, since the words before the mention may hold the "not".
            if phrase := phrases.understood(typed(" ".join([before, *after])), actor):
                return phrase
            raise
        return Command(verb, actor, arguments)

    def _actor(self, event: dict[str, Any]) -> Actor:
        user = event.get("user") or event["bot_id"]
        address = Address(user, event["channel"], event.get("thread_ts") or event["ts"])
        team = event.get("user_team") or event.get("team") or self._workspace.team_id
        return actor_for(
            self._writer.policy,
            user,
            address,
            is_outsider=team != self._workspace.team_id,
            is_bot=bool(event.get("bot_id") or event.get("app_id")),
        )


def _may_show_tasks(command: Operation[Result]) -> bool:
    if not isinstance(command, Command) or command.verb.status:  # only blockers' verbs have one
        return False
    return min(command.verb.role, command.actor.role) > Role.READER


class _Mention:
    """Its receipt, its effect and its answer are committed together."""

    def __init__(self, actor: Actor, event: dict[str, Any], loops: LoopBreaker) -> None:
        self.actor = actor
        self.is_private = False
        self._key = f"mention {event['channel']} {event['ts']}"
        self._text = event.get("text", "")
        self._loops = loops

    def running(self, command: Operation[Result]) -> Operation[None]:
        def answer(txn: Transaction, result: Result) -> None:
            self._answer(txn, rendered(result), refused=False)

        return receipts.once(self.actor.account, self._key, command, answer)

    def refusing(self, text: Text) -> Operation[None]:
        async def refuse(txn: Transaction) -> Text:
            return text

        answer = partial(self._answer, refused=True)
        return receipts.once(self.actor.account, self._key, refuse, answer)

    def _answer(self, txn: Transaction, text: Text, *, refused: bool) -> None:
        if self.actor.is_person or self._loops.allows(self.actor, self._text, refused, txn.now):
            if self.is_private:
                notices.tell(txn, Address(user=self.actor.account[1:]), text)
            notices.answer(txn, self.actor.address, _IN_PRIVATE if self.is_private else text)
        else:
            log.warning("bot_not_answered", account=self.actor.account, answer=text)
