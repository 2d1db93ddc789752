"""Virtual time, and a channel whose history lags and whose events go astray."""

import heapq
import itertools
from dataclasses import dataclass, field
from functools import lru_cache

from onelane.bot.ownership.claims.annex import as_metadata
from onelane.bot.ownership.claims.messages import Identity, from_history

START = 1_800_000_000.0


class Scheduler:
    def __init__(self):
        self.now = START
        self._queue = []
        self._order = itertools.count()

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._queue, (self.now + seconds, next(self._order), action, arguments))

    def run(self, seconds):
        end = self.now + seconds
        while self._queue and self._queue[0][0] <= end:
            self.now, _, action, arguments = heapq.heappop(self._queue)
            action(*arguments)
        self.now = end


@dataclass
class Weather:
    """How badly Slack behaves. Times are upper bounds, and the rest are chances."""

    latency: float = 0.1
    lag: float = 0.0
    event_delay: float = 0.0
    lost_events: float = 0.0
    failed_calls: float = 0.0
    late_writes: float = 0.0  # how long after its answer was lost a write may still land
    bare_events: bool = False  # they carry no metadata


@dataclass
class Stored:
    ts: str
    author: str
    versions: list = field(default_factory=list)  # (when history shows it, text or None, annex)

    @property
    def text(self):
        return self.versions[-1][1]

    def shown(self, now):
        return next((said for at, *said in reversed(self.versions) if at <= now), (None, None))


@lru_cache(maxsize=4096)
def as_message(ts, author, text, annex, reader):
    payload = {"ts": ts, "user": author, "text": text or ""}
    if annex is not None:
        payload["metadata"] = as_metadata(annex)
    if author.startswith("bot-"):
        payload["bot_id"] = author
    if text is None:
        payload["subtype"] = "tombstone"
    return from_history(payload, Identity(reader, reader))


class Channel:
    def __init__(self, clock, random, weather):
        self.clock = clock
        self.random = random
        self.weather = weather
        self.messages = {}
        self.listeners = []
        self._last_micros = 0

    def post(self, author, text, annex=None):
        message = Stored(self._next_ts(), author)
        self.messages[message.ts] = message
        self.edit(message.ts, text, annex)
        return message.ts

    def chatter(self, count):
        for _ in range(count):
            ts = self._next_ts()
            self.messages[ts] = Stored(ts, "someone", [(self.clock.now, "hello", None)])

    def edit(self, ts, text, annex=None):
        """With no text, delete."""
        message, weather = self.messages[ts], self.weather
        shown_at = self.clock.now + self.random.uniform(0, weather.lag)
        shown_at = max([shown_at, *(at for at, *_ in message.versions[-1:])])
        message.versions.append((shown_at, text, annex))
        heard = None if weather.bare_events else annex
        event_ts = self._next_ts()
        for listener in self.listeners:
            if self.random.random() >= weather.lost_events:
                delay = self.random.uniform(0, weather.event_delay)
                self.clock.after(delay, listener, message, text, heard, event_ts)

    def history(self, reader, oldest="", also=()):
        wanted = (m for m in self.messages.values() if m.ts > oldest or m.ts in also)
        shown = ((m, m.shown(self.clock.now)) for m in wanted)
        return [
            as_message(m.ts, m.author, *said, reader) for m, said in shown if said[0] is not None
        ]

    def claims(self, author=None, state=""):
        """As they are now, whatever history shows."""
        return [
            message
            for message in self.messages.values()
            if f"state: {state}" in (message.text or "") and author in (None, message.author)
        ]

    def _next_ts(self):
        self._last_micros = max(self._last_micros + 1, int(self.clock.now * 1e6))
        return f"{self._last_micros // 10**6}.{self._last_micros % 10**6:06d}"
