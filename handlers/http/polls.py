"""Long polls. Between one look and the next they hold no transaction, and a commit wakes them."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import islice

from onelane.bot.core.store import Changes
from onelane.bot.core.tables import Row
from onelane.bot.core.writer import Writer
from onelane.bot.logs.rows import LogTotal
from onelane.bot.ownership.blockers.rows import Episode, Tenure
from onelane.bot.ownership.claims.rows import Board, Sighting
from onelane.bot.scheduling import agents
from onelane.bot.tasks.rows import Lease, StagedImport, Task
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.declare import Awaited
from onelane.handlers.http.calls import Answer, Call

_ROWS_OF_HOLDS = (Episode, Tenure, Board, Sighting)
_WOKEN_BY: dict[Awaited, tuple[type[Row], ...]] = {
    Awaited.ELECTION: _ROWS_OF_HOLDS,
    Awaited.END_OF_HOLD: _ROWS_OF_HOLDS,
    Awaited.OUTPUT: (LogTotal, Task),
    Awaited.EVENTS: (Task, Lease, StagedImport),
    Awaited.END_OF_TASK: (Task,),
}
_WAKES = {
    kind: [awaited for awaited, its in _WOKEN_BY.items() if kind in its]
    for kinds in _WOKEN_BY.values()
    for kind in kinds
}
_LOOK_AGAIN_SECONDS = 10  # for what no commit announces, such as a board that has gone stale
# These walk all that a task waits for, or all events since a cursor, and any task's change wakes
# them. Each rests after a look, or one poll could take most of a busy hub's time.
_MAY_LOOK_LONG = (Awaited.END_OF_TASK, Awaited.EVENTS)
_REST_PER_LOOK = 9
_LONGEST_REST = 1.0
# How long a poll waits before it may be ended early. Its client is likely to ask again at once.
_SHORTEST_WAIT = 1.0
_SHORTEST_ELECTION_WAIT = 10.0  # a reporter does not ask again


@dataclass(eq=False, slots=True)
class _Poll:
    deadline: float
    may_end_at: float
    woken: asyncio.Future[None] | None = None

    def wake(self) -> None:
        if self.woken is not None and not self.woken.done():
            self.woken.set_result(None)


class Polls:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        # Each look also counts as word from a waiting agent, which must not fall silent.
        self._look_again = min(_LOOK_AGAIN_SECONDS, writer.policy.silence_seconds / 4)
        self._commits = 0
        self._last_news: dict[Hashable, int] = {}
        self._sleepers: dict[Hashable, set[_Poll]] = {}
        self._oldest_first: dict[_Poll, None] = {}
        self._is_closed = False
        writer.subscribe(self._committed)

    async def answer(self, call: Call, wait: float) -> Answer:
        """Run a verb that can wait, then look again until there is news or the time is up."""
        awaited = call.verb.awaits
        assert awaited is not None
        now = asyncio.get_running_loop().time()
        shortest = _SHORTEST_ELECTION_WAIT if awaited is Awaited.ELECTION else _SHORTEST_WAIT
        poll = _Poll(now + wait, now + shortest)
        self._oldest_first[poll] = None
        try:
            return await self._look_until_over(call, awaited, poll)
        finally:
            del self._oldest_first[poll]

    def end_oldest(self, count: int) -> None:
        """Have them answer with things as they stand, as if their time were up."""
        now = asyncio.get_running_loop().time()
        old_enough = (it for it in self._oldest_first if it.may_end_at <= now)
        for poll in islice(old_enough, max(count, 0)):
            poll.deadline = now
            poll.wake()

    def close(self) -> None:
        self._is_closed = True
        for topic in list(self._sleepers):
            self._wake(topic)

    async def _look_until_over(self, call: Call, awaited: Awaited, poll: _Poll) -> Answer:
        loop, seen = asyncio.get_running_loop(), self._commits
        began = loop.time()
        answer: Answer = await self._writer.run(call)
        while not (awaited.is_over(answer) or self._is_closed or poll.deadline <= loop.time()):
            if awaited in _MAY_LOOK_LONG:
                rest = min(_REST_PER_LOOK * (loop.time() - began), _LONGEST_REST)
                await asyncio.sleep(min(rest, poll.deadline - loop.time()))
            topic = answer["agent_id"] if awaited is Awaited.WORK else awaited
            if self._last_news.get(topic, 0) <= seen:
                await self._sleep(poll, topic, min(poll.deadline - loop.time(), self._look_again))
            seen, began = self._commits, loop.time()
            # A report becomes a status, so that it is recorded once.
            look = call.as_status() if awaited is Awaited.ELECTION else replace(call, retry=None)
            answer = await self._writer.run(look)
            if awaited is Awaited.ELECTION and answer["verdict"] == "yours":
                answer["exit_code"] = int(Outcome.OK)  # it may work, even while merges are held
        return answer

    async def _sleep(self, poll: _Poll, topic: Hashable, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        poll.woken, timer = loop.create_future(), loop.call_later(seconds, poll.wake)
        sleepers = self._sleepers.setdefault(topic, set())
        sleepers.add(poll)
        try:
            await poll.woken
        finally:
            timer.cancel()
            sleepers.discard(poll)

    def _committed(self, changes: Changes) -> None:
        if not self._oldest_first:
            return  # a poll that begins later sees this commit at its first look
        self._commits += 1
        for awaited in {it for kind in changes for it in _WAKES.get(kind, ())}:
            self._wake(awaited)
        for agent in agents.with_news(changes):
            self._wake(agent)

    def _wake(self, topic: Hashable) -> None:
        self._last_news[topic] = self._commits
        for poll in self._sleepers.pop(topic, ()):
            poll.wake()
