"""Switches that make the sandbox misbehave as Slack can."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Self, TypedDict, Unpack

from onelane.sandbox.slack.model import App


class Scope(TypedDict, total=False):
    """Whom a fault hits and how often. The default is every app, until it is cleared."""

    app: App | None
    times: int | None


@dataclass(eq=False)
class Fault:
    """One switch that is on. Clear it, or use it in a `with` block."""

    kind: str
    target: str | None = None
    app: App | None = None
    times: int | None = None
    seconds: float | None = None
    status: int = 503
    detail: str = ""
    hits: int = 0
    since: float = field(default_factory=monotonic)
    _cleared: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    def clear(self) -> None:
        """Switch off, and let go of whatever this fault is holding back."""
        self._cleared.set()

    def applies(self, app: App | None, target: str | None) -> bool:
        spent = self._cleared.is_set() or (self.times is not None and self.hits >= self.times)
        return not spent and self.app in (None, app) and self.target in (None, target)

    async def hold(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._cleared.wait(), self.seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()


class Faults:
    """The switchboard.

    `method` is a Web API method or "response_url". `event` is an event's subtype, or its type if
    it has none. None means all of them. Where `seconds` is None, the wait lasts until cleared.
    """

    def __init__(self, cut_links: Callable[[App | None], None]) -> None:
        self._cut_links = cut_links
        self._faults: list[Fault] = []

    def rate_limit(
        self, method: str | None = None, *, retry_after: int = 1, **scope: Unpack[Scope]
    ) -> Fault:
        return self._add(Fault("rate_limit", method, detail=str(retry_after), **scope))

    def server_error(
        self,
        method: str | None = None,
        *,
        status: int = 503,
        html: bool = True,
        **scope: Unpack[Scope],
    ) -> Fault:
        body_type = "text/html" if html else "text/plain"
        return self._add(Fault("server_error", method, status=status, detail=body_type, **scope))

    def error(self, method: str | None, name: str, **scope: Unpack[Scope]) -> Fault:
        """Answer `ok: false` with this error, and do nothing."""
        return self._add(Fault("error", method, detail=name, **scope))

    def slow(
        self, method: str | None = None, seconds: float | None = None, **scope: Unpack[Scope]
    ) -> Fault:
        """Do the work at once and answer late."""
        return self._add(Fault("slow", method, seconds=seconds, **scope))

    def late_write(
        self, method: str, seconds: float | None = None, **scope: Unpack[Scope]
    ) -> Fault:
        """Drop the connection at once and do the work late."""
        return self._add(Fault("late_write", method, seconds=seconds, **scope))

    def lose_answer(self, method: str | None = None, **scope: Unpack[Scope]) -> Fault:
        """Do the work, then drop the connection."""
        return self._add(Fault("lose_answer", method, **scope))

    def history_lag(self, seconds: float | None = None, **scope: Unpack[Scope]) -> Fault:
        """Hide each later post, edit and deletion from history and replies for a while."""
        return self._add(Fault("history_lag", seconds=seconds, **scope))

    def lose_events(self, event: str | None = None, **scope: Unpack[Scope]) -> Fault:
        return self._add(Fault("lose_events", event, **scope))

    def duplicate_events(self, event: str | None = None, **scope: Unpack[Scope]) -> Fault:
        return self._add(Fault("duplicate_events", event, **scope))

    def hold_events(
        self, event: str | None = None, seconds: float | None = None, **scope: Unpack[Scope]
    ) -> Fault:
        """Deliver late. With `times`, the events that follow overtake the held ones."""
        return self._add(Fault("hold_events", event, seconds=seconds, **scope))

    def refuse_handshakes(self, **scope: Unpack[Scope]) -> Fault:
        return self._add(Fault("refuse_handshakes", **scope))

    def lose_pongs(self, **scope: Unpack[Scope]) -> Fault:
        return self._add(Fault("lose_pongs", **scope))

    def drop_connections(self, app: App | None = None) -> None:
        """Cut the open sockets, with no `disconnect` frame."""
        self._cut_links(app)

    def half_open(self, app: App) -> Fault:
        """Cut the app's socket as a network does: each `hello` counts it until this is cleared."""
        self._cut_links(app)
        return self._add(Fault("half_open", app=app))

    def outage(self, app: App | None = None) -> Fault:
        """Cut the sockets, and answer every request and handshake with a 503."""
        self._cut_links(app)
        return self._add(Fault("outage", app=app, detail="text/html"))

    def clear(self) -> None:
        while self._faults:
            self._faults.pop().clear()

    def take(self, app: App | None, target: str | None, *kinds: str) -> Fault | None:
        """Spend one hit of the oldest fault of these kinds that applies."""
        for fault in self._faults:
            if fault.kind in kinds and fault.applies(app, target):
                fault.hits += 1
                return fault
        return None

    def count(self, app: App, kind: str) -> int:
        return sum(fault.kind == kind and fault.applies(app, None) for fault in self._faults)

    def _add(self, fault: Fault) -> Fault:
        self._faults.append(fault)
        return fault
