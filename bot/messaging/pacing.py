"""Staying within Slack's rate limits, and who goes first when they are reached."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from typing import NamedTuple

from onelane.bot.core.waiting import rest
from onelane.bot.messaging.failures import CallFailed, Fault

POST = "chat.postMessage"
EDIT = "chat.update"

_POST_SECONDS = 1.1  # in one channel: Slack's one a second, and a little for uneven delays
_USUAL_PER_MINUTE = 50
_PER_MINUTE = {
    POST: 300,
    "auth.test": 100,
    "chat.getPermalink": 100,
    "chat.postEphemeral": 100,
    "conversations.list": 20,
    "users.info": 100,
    "users.list": 20,
    "views.open": 100,
    "views.publish": 100,
    "views.push": 100,
    "views.update": 100,
}
_MOST_PASSED_OVER = 4


class Rank(IntEnum):
    """The lowest goes first."""

    CLAIM = 0  # and its heartbeats, and the reads that they depend on
    ALARM = 1
    ANSWER = 2  # and news
    CARD = 3  # and whatever else nobody is waiting for


class Quota(NamedTuple):
    """What Slack counts a call against. Only posts are counted by channel."""

    method: str
    channel: str | None = None


_rank = ContextVar("rank", default=Rank.ANSWER)


@contextmanager
def ranked(rank: Rank) -> Iterator[None]:
    """Give this rank to the calls to Slack that are made in the block."""
    token = _rank.set(rank)
    try:
        yield
    finally:
        _rank.reset(token)


class Fairness:
    """The best rank goes next, but one that keeps being passed over gets a turn."""

    def __init__(self) -> None:
        self._passed_over = Counter[Rank]()

    def next_of(self, waiting: Collection[Rank]) -> Rank:
        if Rank.CLAIM in waiting:
            return Rank.CLAIM
        starved = [rank for rank in waiting if self._passed_over[rank] >= _MOST_PASSED_OVER]
        return min(starved or waiting)

    def give(self, rank: Rank, waiting: Collection[Rank]) -> None:
        self._passed_over = Counter({it: self._passed_over[it] + 1 for it in waiting if it > rank})


class _Waiter:
    def __init__(self, rank: Rank) -> None:
        self.rank = rank
        self.woken = asyncio.Event()


class _Bucket:
    """Lets `burst` calls through at once, and then one in each `interval`."""

    def __init__(
        self, interval: float, burst: int, clock: Callable[[], float], *, holds_claims: bool
    ) -> None:
        self._interval = interval
        self._burst = burst
        self._clock = clock
        self._holds_claims = holds_claims
        self._full_at = -math.inf
        self._shared_at = -math.inf  # the last call that was not a claim's
        self._refused_until = -math.inf
        self._waiters: list[_Waiter] = []
        self._fairness = Fairness()

    def delay(self) -> float:
        """For a call that has yet to join the queue."""
        queue = len(self._waiters) * self._interval
        return max(self._paced_for(Rank.CARD) + queue, self._refused_until - self._clock())

    async def take(self, rank: Rank) -> None:
        waiter = _Waiter(rank)
        self._waiters.append(waiter)
        try:
            while (pause := self._pause(waiter)) > 0:
                waiter.woken.clear()
                await rest(waiter.woken, pause)
            self._fairness.give(rank, {it.rank for it in self._waiters})
            self.spend(rank)
        finally:
            self._waiters.remove(waiter)
            self._wake()

    def spend(self, rank: Rank) -> None:
        now = self._clock()
        empty = now + self._burst * self._interval
        self._full_at = min(max(self._full_at, now) + self._interval, empty)
        if rank is not Rank.CLAIM:
            self._shared_at = now

    def refuse_for(self, seconds: float) -> None:
        self._refused_until = max(self._refused_until, self._clock() + seconds)
        self._wake()

    def _pause(self, waiter: _Waiter) -> float:
        # The caller decides whether its call is still worth making after so long.
        if (refused_for := self._refused_until - self._clock()) > 0:
            raise CallFailed(Fault.NOT_NOW, "ratelimited", refused_for)
        rank = self._fairness.next_of({it.rank for it in self._waiters})
        is_next = waiter is next(it for it in self._waiters if it.rank is rank)
        return self._paced_for(rank) if is_next else math.inf

    def _paced_for(self, rank: Rank) -> float:
        free_at = self._full_at - (self._burst - 1) * self._interval
        if not self._holds_claims:
            # A late heartbeat costs the claim, so it goes now and the rest make up for it.
            their_turn = self._shared_at + _MOST_PASSED_OVER * self._interval
            free_at = -math.inf if rank is Rank.CLAIM else min(free_at, their_turn)
        return max(free_at - self._clock(), 0)

    def _wake(self) -> None:
        for waiter in self._waiters:
            waiter.woken.set()


class Pacer:
    """One for each Slack app. `speedup` is for a sandbox whose limits run fast, or not at all."""

    def __init__(self, speedup: float = 1.0, clock: Callable[[], float] = time.monotonic) -> None:
        self.speedup = speedup
        self.clock = clock
        self._buckets: dict[Quota, _Bucket] = {}

    @property
    def is_limited(self) -> bool:
        return self.speedup < math.inf

    def delay(self, quota: Quota) -> float:
        """How long a call would wait."""
        return max(bucket.delay() for bucket in self._on(quota))

    async def admit(self, quota: Quota) -> None:
        """Wait for a turn. While a Retry-After lasts, fail as Slack would."""
        for bucket in self._on(quota):
            await bucket.take(_rank.get())

    def count(self, quota: Quota) -> None:
        """A call that somebody else has made."""
        for bucket in self._on(quota):
            bucket.spend(Rank.ANSWER)

    def refused(self, quota: Quota, retry_after: float) -> None:
        self._bucket(quota).refuse_for(retry_after)

    def posted(self, quota: Quota, channel: str) -> None:
        """A post to a person lands in a channel, which replies name by its own id."""
        landed = self._buckets.setdefault(Quota(POST, channel), self._bucket(quota))
        if landed is not self._buckets[quota]:
            landed.spend(_rank.get())
            self._buckets[quota] = landed

    def _on(self, quota: Quota) -> list[_Bucket]:
        whole = self._bucket(Quota(quota.method))
        return [whole, self._bucket(quota)] if quota.channel else [whole]

    def _bucket(self, quota: Quota) -> _Bucket:
        if quota not in self._buckets:
            interval, burst = _POST_SECONDS, 1
            if quota.channel is None:
                # A burst, and a whole minute's calls after it, leave a tenth for claims.
                per_minute = _PER_MINUTE.get(quota.method, _USUAL_PER_MINUTE)
                interval, burst = 60 / (0.8 * per_minute), per_minute // 10
            self._buckets[quota] = _Bucket(
                interval / self.speedup, burst, self.clock, holds_claims=bool(quota.channel)
            )
        return self._buckets[quota]
