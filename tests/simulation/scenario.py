"""One seeded run: a red main, seats that keep reporting it, faults, and then a calm."""

from collections import Counter
from contextlib import suppress
from random import Random

from onelane.bot.core.errors import Refusal
from onelane.bot.core.policy import Timing
from onelane.bot.ownership.claims import wire
from tests.simulation.neighbours import Freeze, Names, Offers
from tests.simulation.network import Channel, Scheduler, Weather
from tests.simulation.seats import (
    Hub,
    Legacy,
    any_live_claim,
    lane,
    last_write_per_item,
    newest_post,
)

TIMING = Timing()
STORM = 1.5 * TIMING.ttl


class Violation(AssertionError):
    pass


class Scenario:
    """Inside the promised bounds, two seats never work at once. Outside them, not for long."""

    def __init__(self, seed, *, inside):
        self.seed, self.inside = seed, inside
        self.random = random = Random(seed)
        self.clock = Scheduler()
        lag = random.uniform(0, 0.99 if inside else 4) * TIMING.settle
        weather = Weather(
            latency=random.choice([0.1, 0.5, 3]),
            lag=lag,
            event_delay=random.choice([0.2, 5, 90]),
            lost_events=random.choice([0, 0.5, 1]),
            failed_calls=random.choice([0, 0.1, 0.4]) if inside else 0,
            late_writes=TIMING.beat - 3,
            bare_events=random.random() < 0.5,
        )
        self.channel = Channel(self.clock, random, weather)
        self.legacy = self._legacy(lag) if random.random() < 0.5 else None
        count = random.randint(2, 5) - bool(self.legacy)
        self.hubs = [
            Hub(f"s{n}", self.channel, TIMING, self._skew(lag), has_annexes=n != 2)
            for n in range(count)
        ]
        self.seats = self.hubs + ([self.legacy] if self.legacy else [])
        self._quitting = random.choice([0, 2])
        self.is_calm = False
        self.seen = Counter()
        self._together_since = None
        self._allowed = TIMING.beat + lag + 8 * weather.latency
        self._checks = [Names(self), Offers(self)] if inside else []
        if inside and random.random() < 0.5:
            self._checks.append(Freeze(self))

    def run(self):
        for seat in self.seats:
            seat.after_transaction = lambda seat=seat: self._check(seat)
        crowd = self.random.choice([0.3, 3, 30])
        for hub in self.hubs:
            for name in ("a", "b"):
                self.clock.after(5 + self.random.uniform(0, crowd), self._lane_acts, hub, name)
        if self.legacy:
            self.clock.after(5 + self.random.uniform(0, crowd), self._legacy_acts)
        for _ in range(self.random.randint(0, 6)):
            self.clock.after(
                self.random.choice([15, 120, STORM]) * self.random.random(), self._strike
            )
        self.clock.run(STORM)
        self._calm()
        for check in self._checks:
            check.conclude()
        return self.seen

    def _legacy(self, lag):
        spare = TIMING.settle - 2 * lag
        if self.inside and spare <= 0:
            return None
        slowness = self.random.uniform(0, 0.99 * spare if self.inside else 4 * TIMING.settle)
        readers = [any_live_claim] + ([] if self.inside else [newest_post, last_write_per_item])
        honours = self.random.choice(readers)
        return Legacy(
            self.channel, TIMING, honours=honours, slowness=slowness, skew=self._skew(lag)
        )

    def _skew(self, lag):
        return self.random.uniform(-0.49, 0.49) * (TIMING.margin - lag)

    def _sha(self):
        return self.random.choice(["cc7f32224aa", "cc7f32224aa", "748b7366abb"])

    def _lane_acts(self, hub, name):
        self.clock.after(self.random.uniform(1, 4) * TIMING.beat, self._lane_acts, hub, name)
        if hub.is_up:
            line = f"redmain report {self._sha()}"
            if not self.is_calm:
                line = self.random.choices(
                    [line, "redmain release", "redmain pr 7"], [6, self._quitting, 1]
                )[0]
            if (offeree := hub.offeree()) and offeree.lane == name:
                line = self.random.choice([line, "redmain accept"])
            with suppress(Refusal):
                hub.do(lane(name), line)
            self._check(hub)

    def _legacy_acts(self):
        self.clock.after(self.random.uniform(0, 3) * TIMING.beat, self._legacy_acts)
        if not self.is_calm and self.random.random() < 0.25:
            self.random.choice([self.legacy.release, self.legacy.release, self.legacy.die])()
            self._check(self.legacy)
        elif not self.is_calm:
            self.legacy.report(self._sha())

    def _strike(self):
        hub = self.random.choice(self.hubs + 3 * [hub for hub in self.hubs if hub.is_working()])
        lasting = self.random.choice([2, TIMING.beat, 1.2 * TIMING.ttl])
        kind = self.random.choice(
            ["crash", "outage", "chatter"] if self.inside else ["chatter", "delete"]
        )
        self.seen[kind] += 1
        if kind == "crash" and hub.is_up:
            hub.crash()
            self.clock.after(lasting, lambda: hub.is_up or hub.start())
        elif kind == "outage":
            hub.is_cut_off = True
            self.clock.after(lasting, setattr, hub, "is_cut_off", False)
        elif kind == "chatter":
            self.channel.chatter(85)
        elif kind == "delete" and (claims := self.channel.claims(hub.bot, "claimed")):
            self.channel.edit(claims[-1].ts, None)

    def _working(self):
        return [seat.name for seat in self.seats if seat.is_working()]

    def _check(self, seat):
        for check in self._checks:
            check.after(seat)
        if self._together_since is None and not seat.is_working():
            return
        working = self._working()
        self.seen["worked"] = 1
        if self._together_since is None:
            if len(working) > 1:
                self._together_since = self.clock.now
                self.seen["duplicates"] += 1
                self.require(not self.inside, f"{working} work at once")
            return
        lasted = self.clock.now - self._together_since
        self.require(lasted <= self._allowed, f"a duplicate went unnoticed for {lasted:.0f} s")
        if len(working) <= 1:
            self._together_since = None

    def _calm(self):
        """With the faults over, one seat ends up working, behind the only live claim."""
        self.is_calm = True
        weather = self.channel.weather
        weather.failed_calls = 0
        # While history hides a claim for longer than SETTLE, a hub rightly gives that claim up.
        weather.lag = min(weather.lag, 0.99 * TIMING.settle)
        for hub in self.hubs:
            hub.is_cut_off = False
            if not hub.is_up:
                hub.start()
        for _ in range(150):
            self.clock.run(TIMING.beat)
            claims = self.channel.claims(state="claimed")
            live = [claim for claim in claims if wire.read(claim.text).is_live(self.clock.now)]
            if len(self._working()) == 1 and len(live) == 1:
                return
        self.require(False, f"no single owner emerged: {self._working()}, {len(live)} claims")

    def require(self, holds, problem):
        if not holds:
            raise Violation(f"seed {self.seed}, inside={self.inside}: {problem}")


def play(seed):
    """Two runs in three stay inside the bounds."""
    inside = seed % 3 != 0
    seen = Scenario(seed, inside=inside).run()
    return seen + Counter({"runs inside the bounds" if inside else "runs outside them": 1})
