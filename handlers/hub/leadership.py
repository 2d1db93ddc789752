"""This process as one of its seat's replicas: its pulse, and the loops that only a leader runs.

# Replicas

Any replica answers Slack and HTTP, and leases tasks. One leads, and deals with the channel, GitHub
and cards. A replica that misses four pulses, 3 s apart, is struck off, and another takes its
messages and its lead. One that freezes inside a transaction holds up the seat for 10 s, and is then
disconnected.

Slack allows an app 10 connections, and keeps sending a share of commands to a frozen replica until
it drops that one. A replica that cannot reach Slack delays its share of messages, and its `/readyz`
fails. Restart it.
"""

import asyncio
import os
import secrets
import socket
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from functools import partial

import structlog

from onelane.bot.core import replicas
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.operations import overtaking
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer, provided
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.seat import succession
from onelane.handlers.hub import loops

log = structlog.get_logger()


class Leadership:
    def __init__(self, writer: Writer, *, has_slack: bool | None = None) -> None:
        """With `has_slack`, it stops its pulse if the seat comes to differ from it in that."""
        self._has_slack = has_slack
        self.name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"
        self.term: int | None = None
        self._writer = writer
        self._term_began_at = 0.0
        self._news = asyncio.Condition()

    async def pulse(self) -> None:
        with overtaking():
            term, now = await self._writer.run(self._pulse)
        if term != self.term:
            log.info("lead_lost" if term is None else "lead_taken", replica=self.name, term=term)
            async with self._news:
                self.term, self._term_began_at = term, now
                self._news.notify_all()

    async def step(self) -> None:
        pause = replicas.pulse_seconds(self._writer.policy.timing)
        await asyncio.sleep(pause)
        was_leading = self.term is not None
        await self.pulse()
        if was_leading and self.term is None:
            await asyncio.sleep(pause)  # so that a vacant lead goes to another replica

    async def leave(self) -> None:
        """Spare the others the wait for our silence."""
        try:
            with overtaking():
                await self._writer.run(partial(succession.leave, name=self.name))
        except Unavailable as error:
            log.warning("leave_failed", error=str(error))

    async def serve_a_term(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Wait for the lead, and work until it is lost. Each transaction checks that it is not."""
        await self._until(lambda: self.term is not None)
        term = self.term
        assert term is not None
        check = partial(replicas.require_term, term=term)
        with provided(check) if self._writer.is_shared else nullcontext():
            task = asyncio.create_task(work())
        try:
            await self._until(lambda: self.term != term)
        finally:
            await loops.stop(task)

    async def _pulse(self, txn: Transaction) -> tuple[int | None, float]:
        """A leader that cannot reach Slack makes way, since another replica may be able to."""
        if self._has_slack is not None:
            succession.require_agreement(txn, has_slack=self._has_slack)
        term = await succession.pulse(txn, self.name)
        if term is not None and term == self.term and self._is_cut_off(txn):
            roster = await replicas.roster(txn)
            if len(roster) > 1:
                term = txn.update(roster[self.name], term=None).term
        return term, txn.now

    def _is_cut_off(self, txn: Transaction) -> bool:
        since = self._term_began_at
        return any(boards.is_out_of_reach(txn, board, since) for board in txn.model[Bridge].boards)

    async def _until(self, condition: Callable[[], bool]) -> None:
        async with self._news:
            await self._news.wait_for(condition)
