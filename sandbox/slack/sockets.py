"""Socket Mode: connections, envelopes, acknowledgements and redelivery."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from uuid import uuid4

from aiohttp import WSMsgType, web

from onelane.sandbox.slack.activity import Activity
from onelane.sandbox.slack.faults import Faults
from onelane.sandbox.slack.model import App, Json, SlackError

MAX_CONNECTIONS = 10


@dataclass
class Envelope:
    """One delivery attempt. `ack_seconds` stays None unless it is acknowledged in time."""

    app: App
    frame: Json
    ack_seconds: float | None = None


class Sockets:
    def __init__(self, activity: Activity, ack_seconds: float, retries: Sequence[float]) -> None:
        self.faults = Faults(self.cut)
        self.envelopes: list[Envelope] = []
        self.undelivered = 0  # events that are neither acknowledged nor given up on
        self.links: dict[App, dict[web.WebSocketResponse, web.Request]] = defaultdict(dict)
        self._activity = activity
        self._ack_seconds = ack_seconds
        self._retries = retries
        self.tickets: dict[str, App] = {}
        self._acks: dict[str, asyncio.Future[Json]] = {}
        self._turns: dict[App, itertools.count[int]] = defaultdict(itertools.count)

    def issue_ticket(self, app: App) -> str:
        ticket = uuid4().hex
        self.tickets[ticket] = app
        return ticket

    async def serve(self, request: web.Request) -> web.StreamResponse:
        app = self._redeem(request.query.get("ticket", ""))
        link = web.WebSocketResponse(autoping=False, compress=False)
        await link.prepare(request)
        links = self.links[app]
        if len(links) >= MAX_CONNECTIONS:
            await link.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return link
        links[link] = request
        try:
            with suppress(ConnectionError):
                await link.send_json(_hello(app, len(links) + self.faults.count(app, "half_open")))
                self._activity.wake()
                await self._listen(app, link)
        finally:
            links.pop(link, None)
            self._activity.wake()
        return link

    def cut(self, app: App | None) -> None:
        for links in [self.links[app]] if app else self.links.values():
            while links:
                hang_up(links.popitem()[1])

    async def disconnect(self, app: App, reason: str) -> None:
        for link in list(self.links[app]):
            # Only a warning leaves the link in use.
            if reason != "warning":
                self.links[app].pop(link, None)
            await link.send_json({"type": "disconnect", "reason": reason})

    def publish(self, app: App, payload: Json) -> None:
        """Deliver an Events API payload in the background."""
        name = payload["event"].get("subtype") or payload["event"].get("type")
        if self.faults.take(app, name, "lose_events"):
            return
        held = self.faults.take(app, name, "hold_events")

        async def deliver(first_attempt: int) -> None:
            if held:
                await held.hold()
            await self._deliver(app, payload, first_attempt)
            self.undelivered -= 1
            self._activity.wake()

        for first_attempt in range(2 if self.faults.take(app, name, "duplicate_events") else 1):
            self.undelivered += 1
            self._activity.spawn(deliver(first_attempt))

    async def ask(self, app: App, kind: str, payload: Json, retry: Json | None = None) -> Json:
        """Send one envelope on one of the app's connections, and return its ack's payload."""
        links = list(self.links[app])
        if not links:
            raise SlackError("dispatch_failed")
        id = str(uuid4())
        frame = {"type": kind, "envelope_id": id, "payload": payload, **(retry or {})}
        envelope = Envelope(app, frame | {"accepts_response_payload": kind != "events_api"})
        self.envelopes.append(envelope)
        ack = self._acks[id] = asyncio.get_running_loop().create_future()
        sent = monotonic()
        try:
            async with asyncio.timeout(self._ack_seconds):
                await links[next(self._turns[app]) % len(links)].send_json(envelope.frame)
                answer: Json = await ack
        except TimeoutError:
            raise SlackError("operation_timeout") from None
        except ConnectionError as error:
            raise SlackError("dispatch_failed") from error
        finally:
            del self._acks[id]
            self._activity.wake()
        envelope.ack_seconds = monotonic() - sent
        return answer

    def _redeem(self, ticket: str) -> App:
        if ticket not in self.tickets:
            raise web.HTTPUnauthorized(text="unknown, used or expired ticket")
        if self.faults.take(self.tickets[ticket], None, "outage", "refuse_handshakes"):
            self._activity.wake()
            raise web.HTTPServiceUnavailable
        return self.tickets.pop(ticket)

    async def _listen(self, app: App, link: web.WebSocketResponse) -> None:
        async for frame in link:
            if frame.type is WSMsgType.PING and not self.faults.take(app, None, "lose_pongs"):
                await link.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                body = frame.json()
                ack = self._acks.get(body.get("envelope_id"))
                if ack and not ack.done():
                    ack.set_result(body.get("payload") or {})

    async def _deliver(self, app: App, payload: Json, first_attempt: int) -> None:
        for attempt, delay in enumerate((0, *self._retries), first_attempt):
            await asyncio.sleep(delay)
            reason = "timeout" if attempt else ""
            with suppress(SlackError):
                await self.ask(
                    app, "events_api", payload, {"retry_attempt": attempt, "retry_reason": reason}
                )
                return


def hang_up(request: web.Request) -> None:
    if request.transport:
        request.transport.abort()


def _hello(app: App, connections: int) -> Json:
    return {
        "type": "hello",
        "num_connections": connections,
        "connection_info": {"app_id": app.app_id},
        "debug_info": {"host": "sandbox", "approximate_connection_time": 3600},
    }
