"""The Socket Mode connection, rebuilt whenever the SDK's own reconnecting gets stuck."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient

from onelane.bot.core import replicas
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.messaging import alarms
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge

_SHARED_ALARM = "slack-app-shared"
_CLOSE_SECONDS = 3
_RETRY_SECONDS = 1

log = structlog.get_logger()


class Connection:
    def __init__(self, app_token: str, writer: Writer, replica: str = "") -> None:
        self._replica = replica
        self._app_token = app_token
        self._writer = writer
        self._handler: AsyncSocketModeHandler | None = None
        self._patience = min(2 * writer.policy.timing.settle, 10.0) + 1
        self._crowded_hellos = 0
        self.greeted = asyncio.Event()

    async def is_up(self) -> bool:
        client = self._handler and self._handler.client
        return bool(client and not client.message_processor.done() and await client.is_connected())

    async def run(self, app: AsyncApp) -> None:
        """Serve until the link needs rebuilding. The SDK would retry one expired URL for ever."""
        handler = self._handler = AsyncSocketModeHandler(app, self._app_token, ping_interval=5)
        handler.client.message_listeners.append(self._on_frame)
        connecting = asyncio.create_task(handler.client.connect())
        try:
            was_up = True
            while True:
                await asyncio.sleep(self._patience)
                is_up = await self.is_up()
                # A link that has just closed may still be counted, so ask Slack a second time.
                if not (is_up or was_up) or self._crowded_hellos == 1:
                    log.warning("rebuilding_socket", connected=is_up)
                    return
                was_up = is_up
        finally:
            connecting.cancel()
            await asyncio.gather(connecting, return_exceptions=True)
            await asyncio.wait_for(handler.client.close(), _CLOSE_SECONDS)

    async def _on_frame(
        self, client: AsyncBaseSocketModeClient, frame: dict[str, Any], raw: str | None
    ) -> None:
        if frame.get("type") != "hello":
            return
        self.greeted.set()
        log.info("slack_connected")
        hello = partial(self._hello, connections=frame.get("num_connections", 1))
        while not client.closed:
            with suppress(Unavailable):  # giving up would leave the board unread
                self._crowded_hellos = await self._writer.run(hello)
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _hello(self, txn: Transaction, connections: int) -> int:
        expected = len((await replicas.roster(txn)).keys() | {self._replica})
        crowded_hellos = self._crowded_hellos + 1 if connections > expected else 0
        _greeted(txn, crowded_hellos)
        return crowded_hellos


def _greeted(txn: Transaction, crowded_hellos: int) -> None:
    for board in txn.model[Bridge].boards:
        boards.want_read(txn, board)  # events sent while we were away are lost
    if crowded_hellos == 0:
        alarms.clear(txn, _SHARED_ALARM, "", say("this seat has its Slack app to itself."))
    elif crowded_hellos > 1:
        text = say(
            "Another process is connected to this Slack app, and gets some of its commands and "
            "events. Stop it, or give each seat its own app (onelane manifest --suffix NAME)."
        )
        alarms.sound(txn, _SHARED_ALARM, "", text)
