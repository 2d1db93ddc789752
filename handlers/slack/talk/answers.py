"""Acting on a message once. Its receipt, its effect and its answer are committed together."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import structlog

from onelane.bot.core import receipts
from onelane.bot.core.actors import Address, Role
from onelane.bot.core.errors import Refusal, Unavailable
from onelane.bot.core.operations import Operation
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.talk.loop_breaker import LoopBreaker

T = TypeVar("T")

_IN_PRIVATE = say("I answered in a direct message, since another organisation shares this channel.")

log = structlog.get_logger()


class Response(NamedTuple):
    text: Text
    buttons: Sequence[Button] = ()
    shows_tasks: bool = False  # so other organisations must not see it
    is_refusal: bool = False  # or anything else that a bot might answer for ever


class Answers:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._loops = LoopBreaker()

    async def run(
        self,
        heard: Heard,
        operation: Operation[T],
        respond: Callable[[T], Response | None],
        *,
        about_tasks: bool = True,
    ) -> None:
        """Run it, and answer with what `respond` makes of its result, or with its refusal."""

        def conclude(txn: Transaction, result: T) -> None:
            if response := respond(result):
                self._send(txn, heard, response)

        once = receipts.once(heard.actor.account, heard.key, operation, conclude)
        try:
            with crash_as_refusal("message_failed"):
                await self._writer.run(once)
        except Unavailable:
            raise  # with no acknowledgement, Slack sends it again
        except Refusal as refusal:
            may_name_one = about_tasks and heard.actor.role > Role.READER
            await self.give(heard, Response(refusal.text, (), may_name_one, is_refusal=True))

    async def give(self, heard: Heard, response: Response) -> None:
        async def answer(txn: Transaction) -> Response:
            return response

        def send(txn: Transaction, response: Response) -> None:
            self._send(txn, heard, response)

        await self._writer.run(receipts.once(heard.actor.account, heard.key, answer, send))

    def _send(self, txn: Transaction, heard: Heard, response: Response) -> None:
        actor = heard.actor
        if not (
            actor.is_person or self._loops.allows(actor, heard.text, response.is_refusal, txn.now)
        ):
            log.warning("bot_not_answered", account=actor.account, answer=response.text)
        elif response.shows_tasks and heard.is_shared:
            notices.tell(txn, Address(user=actor.account[1:]), response.text, response.buttons)
            notices.answer(txn, actor.address, _IN_PRIVATE)
        else:
            notices.answer(txn, actor.address, response.text, response.buttons)
