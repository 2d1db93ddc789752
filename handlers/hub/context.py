"""What the parts of a running hub share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial

from onelane.bot.core.operations import overtaking
from onelane.bot.core.writer import Writer
from onelane.bot.messaging.courier import Courier, Transport
from onelane.bot.messaging.pacing import Pacer
from onelane.bot.ownership.blockers.rows import Branch
from onelane.handlers.hub.leadership import Leadership
from onelane.handlers.hub.loops import Loop, Loops, stop
from onelane.handlers.hub.metrics import Metrics
from onelane.handlers.settings import Settings


@dataclass
class Hub:
    settings: Settings
    writer: Writer
    stack: AsyncExitStack  # unwound when the hub stops
    leadership: Leadership
    metrics: Metrics
    loops: Loops = field(default_factory=Loops)
    branches: list[Branch] = field(default_factory=list)
    probes: dict[str, Callable[[], Awaitable[bool]]] = field(default_factory=dict)  # for /readyz

    def deliver_through(self, transport: Transport, pacer: Pacer | None = None) -> None:
        courier = Courier(self.writer, transport, self.leadership.name, pacer)
        self.stack.push_async_callback(courier.close)
        with overtaking():
            self.keep_running("courier", courier.run)

    def keep_running(self, name: str, step: Loop) -> None:
        """Repeat `step` until the hub stops. Its state is in the database, so it can retry."""
        task = asyncio.create_task(self.loops.repeat(name, step))
        self.stack.push_async_callback(stop, task)

    def keep_leading(self, name: str, step: Loop) -> None:
        """`keep_running`, for a loop of which a seat must have only one.

        It runs on the leading replica, and once that is deposed its transactions are refused.
        """
        work = partial(self.loops.repeat, name, step)
        self.keep_running(name, partial(self.leadership.serve_a_term, work))
