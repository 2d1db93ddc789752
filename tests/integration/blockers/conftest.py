"""One hub at the default timings, in virtual time, beside a rival that the test plays."""

from random import Random

import pytest

from onelane.bot.core.policy import Timing
from onelane.bot.ownership.claims import wire
from tests.simulation.network import Channel, Scheduler, Weather
from tests.simulation.seats import Hub, lane


class Stage:
    def __init__(self):
        self.clock = Scheduler()
        self.weather = Weather(latency=0.01)
        self.channel = Channel(self.clock, Random(0), self.weather)
        self.hub = Hub("smith", self.channel, Timing())
        self.wait(1)

    def wait(self, seconds):
        self.clock.run(seconds)

    def do(self, who, line):
        return self.hub.do(lane(who) if isinstance(who, str) else who, line)

    def verdict(self, who):
        return self.do(who, "redmain status").verdict

    def report(self, *lanes, sha="cc7f32224abc"):
        return [self.do(who, f"redmain report {sha}") for who in lanes][-1]

    def own(self, *lanes):
        self.report(*lanes)
        self.wait(6)
        assert self.verdict(lanes[0]) == "yours"

    def work(self, who, seconds):
        """Let time pass, with the owner renewing."""
        for _ in range(int(seconds // 60)):
            self.do(who, "redmain renew")
            self.wait(60)

    def claim(self, lasting=900, item="red-main-748b7366a", released=False):
        return wire.write(item, "clara", "Fede", self.clock.now + lasting, released=released)

    def rival_posts(self, text=None, author="bot-clara"):
        ts = self.channel.post(author, text or self.claim())
        self.wait(0.001)
        return ts

    def ours(self, state=""):
        return self.channel.claims(self.hub.bot, state)

    def told(self, who, words=""):
        return [text for text in self.hub.told(who) if words in text]

    def alarms(self, name):
        """As the admin hears of it."""
        return [text.split()[0] for text in self.told("UADMIN", f"`{name}`")]


@pytest.fixture
def stage():
    return Stage()
