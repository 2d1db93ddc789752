"""Long polls. Between one look and the next they hold no transaction, and a commit wakes them."""

import asyncio
from collections.abc import Hashable
from dataclasses import replace

from onelane.bot.core.store import Changes
from onelane.bot.core.writer import Writer
from onelane.bot.ownership.blockers.rows import Episode, Tenure
from onelane.bot.ownership.claims.rows import Board, Sighting
from onelane.bot.scheduling import agents
from onelane.handlers.commands.remote import AWAITED, Awaited
from onelane.handlers.http.calls import Answer, Call

_HOLDS = "holds"
_ROWS_OF_HOLDS = (Episode, Tenure, Board, Sighting)
_LOOK_AGAIN_SECONDS = 10  # for what no commit announces, such as a board that has gone stale


class Polls:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        # Each look also counts as word from a waiting agent, which must not fall silent.
        self._look_again = min(_LOOK_AGAIN_SECONDS, writer.policy.silence_seconds / 4)
        self._commits = 0
        self._last_news: dict[Hashable, int] = {}
        self._sleepers: dict[Hashable, set[asyncio.Future[None]]] = {}
        self._is_closed = False
        writer.subscribe(self._committed)

    async def answer(self, call: Call, wait: float) -> Answer:
        """Run a verb of `AWAITED`, then look again until there is news or the time is up."""
        awaited = AWAITED[call.verb.name]
        loop = asyncio.get_running_loop()
        deadline, seen = loop.time() + wait, self._commits
        answer: Answer = await self._writer.run(call)
        while not (awaited.is_over(answer) or self._is_closed or deadline <= loop.time()):
            topic = answer["agent_id"] if awaited is Awaited.WORK else _HOLDS
            await self._sleep(topic, seen, min(deadline - loop.time(), self._look_again))
            seen = self._commits
            # A report becomes a status, so that it is recorded once.
            look = call.as_status() if awaited is Awaited.ELECTION else replace(call, retry=None)
            answer = await self._writer.run(look)
        return answer

    def close(self) -> None:
        self._is_closed = True
        for topic in list(self._sleepers):
            self._wake(topic)

    async def _sleep(self, topic: Hashable, seen: int, seconds: float) -> None:
        if self._last_news.get(topic, 0) > seen:
            return
        sleeper = asyncio.get_running_loop().create_future()
        sleepers = self._sleepers.setdefault(topic, set())
        sleepers.add(sleeper)
        try:
            await asyncio.wait([sleeper], timeout=seconds)
        finally:
            sleepers.discard(sleeper)

    def _committed(self, changes: Changes) -> None:
        self._commits += 1
        if not changes.keys().isdisjoint(_ROWS_OF_HOLDS):
            self._wake(_HOLDS)
        for agent in agents.with_news(changes):
            self._wake(agent)

    def _wake(self, topic: Hashable) -> None:
        self._last_news[topic] = self._commits
        for sleeper in self._sleepers.pop(topic, ()):
            sleeper.set_result(None)
