"""The Socket Mode connection, rebuilt whenever the SDK's own reconnecting gets stuck."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import aiohttp
import structlog
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from onelane.bot.core import replicas
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.operations import overtaking
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.slack.api.client import slack_session, untrusted
from onelane.handlers.slack.api.surplus import Surplus

SlashReply = Callable[[dict[str, Any]], Awaitable[str]]

_RECOUNT_BEATS = 5
_CLOSED_CLEANLY = (aiohttp.WSCloseCode.OK, aiohttp.WSCloseCode.GOING_AWAY)
_CLOSE_SECONDS = 3
_RETRY_SECONDS = 1

log = structlog.get_logger()


class _FrameHandler(AsyncSocketModeHandler):
    """A slash command needs none of Bolt's routing, which would be a sixth of its time."""

    def __init__(self, app: AsyncApp, app_token: str, reply: SlashReply) -> None:
        super().__init__(app, app_token, ping_interval=5)
        self._reply = reply

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        if req.type == "slash_commands":
            answer = {"text": await self._reply(req.payload)}
            await client.send_socket_mode_response(SocketModeResponse(req.envelope_id, answer))
        else:
            await super().handle(client, req)


class Connection:
    def __init__(self, app_token: str, writer: Writer, replica: str = "") -> None:
        self._replica = replica
        self._app_token = app_token
        self._writer = writer
        self._handler: AsyncSocketModeHandler | None = None
        self._check_seconds = min(2 * writer.policy.timing.settle, 10.0) + 1
        self._link: aiohttp.ClientWebSocketResponse | None = None  # the last to be greeted
        self._greeted_at = 0.0
        self._surplus = Surplus()
        self.greeted = asyncio.Event()

    async def is_up(self) -> bool:
        client = self._handler and self._handler.client
        return bool(client and not client.message_processor.done() and await client.is_connected())

    async def run(self, app: AsyncApp, reply: SlashReply) -> None:
        """Serve until the link needs rebuilding. The SDK would retry one expired URL for ever."""
        handler = self._handler = _FrameHandler(app, self._app_token, reply)
        client = handler.client
        client.message_listeners.append(self._on_frame)
        connecting = asyncio.create_task(_connect(client))
        try:
            was_up = True
            while True:
                await asyncio.sleep(self._check_seconds)
                is_up = await self.is_up()
                if not (is_up or was_up) or (is_up and self._needs_a_recount()):
                    log.warning("rebuilding_socket", connected=is_up)
                    return
                was_up = is_up
        finally:
            connecting.cancel()
            await asyncio.gather(connecting, return_exceptions=True)
            await _close(client)

    def _needs_a_recount(self) -> bool:
        """Slack counts an app's connections only when it greets a new one."""
        if self._surplus.is_confirmed:
            seconds = _RECOUNT_BEATS * self._writer.policy.timing.beat
            return time.monotonic() >= self._greeted_at + seconds
        return self._surplus.hellos > 0

    async def _on_frame(
        self, client: AsyncBaseSocketModeClient, frame: dict[str, Any], raw: str | None
    ) -> None:
        if frame.get("type") != "hello":
            return
        assert isinstance(client, SocketModeClient)
        earlier, self._link = self._link, client.current_session
        self._greeted_at = time.monotonic()
        self.greeted.set()
        log.info("slack_connected")
        hello = partial(
            self._hello,
            connections=frame.get("num_connections", 1),
            after_a_drop=earlier is not None and earlier.close_code not in _CLOSED_CLEANLY,
        )
        while not client.closed:
            with suppress(Unavailable):  # giving up would leave the board unread
                with overtaking():
                    self._surplus = await self._writer.run(hello)
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _hello(self, txn: Transaction, connections: int, after_a_drop: bool) -> Surplus:
        for board in txn.model[Bridge].boards:
            boards.want_read(txn, board)  # events sent while we were away are lost
        hubs = len((await replicas.roster(txn)).keys() | {self._replica})
        surplus = self._surplus.recounted(connections - hubs, after_a_drop)
        surplus.update_alarms(txn)
        return surplus


async def _connect(client: SocketModeClient) -> None:
    """With the hub's kind of session, in place of the one that the SDK makes for itself."""
    trace = aiohttp.TraceConfig()
    trace.on_request_exception.append(_log_if_untrusted)
    unused, client.aiohttp_client_session = client.aiohttp_client_session, slack_session(trace)
    await unused.close()
    await client.connect()


async def _log_if_untrusted(
    session: aiohttp.ClientSession,
    context: SimpleNamespace,
    call: aiohttp.TraceRequestExceptionParams,
) -> None:
    if failure := untrusted(call.exception):
        log.error("socket_untrusted", error=failure.error)


async def _close(client: SocketModeClient) -> None:
    try:
        await asyncio.wait_for(client.close(), _CLOSE_SECONDS)
    except TimeoutError:  # a half-open link never answers, and by now has been abandoned
        await client.close()
