"""What the hub asks of Slack in order to start, with the last answers kept.

A hub that restarts during an outage must still renew leases, and tell lanes to hold.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import sha256
from typing import ClassVar, TypeVar

import msgspec
import structlog
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.handlers.slack.api.workspace import (
    SlackIsDown,
    SlackWorkspace,
    check_app_token,
    find_channel,
    identify,
)

T = TypeVar("T")

log = structlog.get_logger()


class CachedAnswer(Row, frozen=True):
    table: ClassVar[str] = "recollections"
    question: str  # a digest, since it includes the tokens
    answer: str


class Directory:
    def __init__(self, writer: Writer, web: AsyncWebClient, app_token: str) -> None:
        self._writer = writer
        self._web = web
        self._app_token = app_token

    async def workspace(self) -> SlackWorkspace:
        async def ask() -> SlackWorkspace:
            workspace = await identify(self._web)
            await check_app_token(self._web, self._app_token)
            return workspace

        return await self._ask_or_recall("workspace", ask, SlackWorkspace)

    async def channel(self, workspace: SlackWorkspace, setting: str) -> str:
        ask = partial(find_channel, self._web, workspace, setting)
        return await self._ask_or_recall(f"channel {setting}", ask, str)

    async def _ask_or_recall(self, about: str, ask: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        question = sha256(f"{self._web.token} {self._app_token} {about}".encode()).hexdigest()
        try:
            answer = await ask()
        except SlackIsDown as outage:
            if (last := await self._writer.run(partial(_recall, question=question))) is None:
                raise
            log.warning("starting_without_slack", recalled=about, error=str(outage))
            return msgspec.json.decode(last.answer, type=kind)
        encoded = msgspec.json.encode(answer, order="deterministic").decode()
        await self._writer.run(partial(_keep, question=question, answer=encoded))
        return answer


async def _recall(txn: Transaction, question: str) -> CachedAnswer | None:
    return next(iter(await txn.store.select(CachedAnswer, "recollection", question)), None)


async def _keep(txn: Transaction, question: str, answer: str) -> None:
    if last := await _recall(txn, question):
        txn.ensure(last, answer=answer)
    else:
        txn.insert(CachedAnswer(txn.next_id(CachedAnswer), question, answer))
