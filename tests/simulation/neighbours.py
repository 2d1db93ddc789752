"""What hubs owe each other beyond one owner of the red, checked against what Slack really holds."""

from contextlib import suppress

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import plain
from onelane.bot.ownership.claims.rows import Bridge
from tests.simulation.seats import lane

KEY = "freeze"


class Check:
    def __init__(self, scenario):
        self.scenario, self.clock, self.random = scenario, scenario.clock, scenario.random
        self.hubs = [hub for hub in scenario.hubs if hub.has_annexes]
        self.timing = scenario.hubs[0].policy.timing

    def after(self, seat):
        """Called after each of the seat's transactions."""

    def conclude(self):
        """Called once the faults are over, and the red has one owner."""

    def soon(self, holds, problem, beats=40):
        for _ in range(beats):
            if holds():
                return
            self.clock.run(self.timing.beat)
        self.scenario.require(False, problem)


class Names(Check):
    """Every hub comes to name the owner's lane, and its PR."""

    def conclude(self):
        self.soon(self._is_named, "a seat does not name the owner", beats=4)

    def _is_named(self):
        for owner in (hub for hub in self.hubs if hub.is_working()):
            tenure = owner.tenure()
            for answer in (hub.do(lane("asker"), "redmain status") for hub in self.hubs):
                is_said = f"already assigned to {tenure.lane} " in plain(answer.message)
                if not is_said or (answer.lane, answer.pr) != (tenure.lane, tenure.pr):
                    return False
            self.scenario.seen["named"] += 1
        return True


class Offers(Check):
    """No hub posts a claim while Slack has long shown another's offer, which is still open."""

    def __init__(self, scenario):
        super().__init__(scenario)
        self._last_call = {}
        self._waited = set()

    def after(self, seat):
        if seat not in self.hubs or not seat.calls or self._last_call.get(seat) is seat.calls[-1]:
            return
        call = self._last_call[seat] = seat.calls[-1]
        for other in self.hubs:
            if other is not seat and (offer := self._published(other, seat)):
                is_a_claim = type(call).__name__ == "Post" and "BRIDGE" in call.text
                self.scenario.require(not is_a_claim, f"{seat.name} claims during an offer")
                self._waited.add((other.name, offer))

    def conclude(self):
        self.scenario.seen["offers waited for"] += len(self._waited)

    def _published(self, hub, reader):
        """The offer, if it was in history from before the reader's last read until now."""
        if not hub.is_up or hub.offeree() is None:
            return None
        ours = self.scenario.channel.claims(hub.bot)[-1:]
        read_at = next(iter(reader.model[Bridge].boards)).read_at - reader.skew
        said = {message.shown(at)[1] for message in ours for at in (read_at, self.clock.now)}
        annex = said.pop() if len(said) == 1 else None
        until = annex and annex.offered_until
        return until if until and until > self.clock.now + hub.skew else None


class Freeze(Check):
    """A blocker that stops merges has one owner, holds every hub, and clears on every hub."""

    def __init__(self, scenario):
        super().__init__(scenario)
        self._is_acting = True
        start = self.random.uniform(5, 5 * self.timing.beat)
        crowd = self.random.choice([0.3, 3, 300])
        for hub in self.random.sample(self.hubs, min(len(self.hubs), 2)):
            for name in ("c", "d"):
                self.clock.after(start + self.random.uniform(0, crowd), self._act, hub, name)

    def after(self, seat):
        if seat in self.hubs and seat.is_working(KEY):
            owners = [hub.name for hub in self._owners()]
            self.scenario.require(len(owners) == 1, f"{owners} own the freeze at once")

    def conclude(self):
        self.soon(self._owners, "the freeze never found an owner", beats=150)
        self.soon(lambda: all(self._held()), "a seat would let a lane merge", beats=3)
        self.soon(self._agree, "the seats disagree on the freeze's owner", beats=150)
        self._is_acting = False
        [owner] = self._owners()
        owner.do(lane(owner.tenure(KEY).lane), f"blocker clear {KEY}")
        self.soon(lambda: not any(self._held()), "a seat still holds after the clear", beats=4)
        self.scenario.seen["freezes cleared"] += 1

    def _act(self, hub, name):
        if not self._is_acting:
            return
        self.clock.after(self.random.uniform(1, 4) * self.timing.beat, self._act, hub, name)
        lines = [f"report {KEY} --stops merges", f"release {KEY}", f"clear {KEY}"]
        weights = [1, 0, 0] if self.scenario.is_calm else [6, 2, 1]
        if hub.is_up:
            with suppress(Refusal):
                hub.do(lane(name), f"blocker {self.random.choices(lines, weights)[0]}")
            self.after(hub)

    def _owners(self):
        return [hub for hub in self.hubs if hub.is_working(KEY)]

    def _agree(self):
        answers = (hub.do(lane("asker"), f"blocker status {KEY}") for hub in self.hubs)
        return self._owners() and {it.lane for it in answers} == {
            self._owners()[0].tenure(KEY).lane
        }

    def _held(self):
        return [hub.do(lane("asker"), "redmain status").blocker == KEY for hub in self.hubs]
