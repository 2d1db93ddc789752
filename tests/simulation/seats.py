"""A seat that runs the product's own decisions, and the legacy script that it must live beside."""

import math

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.model import Model
from onelane.bot.core.policy import Policy
from onelane.bot.core.text import plain
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership import registry, upkeep
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.calls import Edit, Idle, Post, Read
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import outcomes, plan, reading
from onelane.bot.seat.assembly import PARTS
from onelane.common.api import RED_MAIN
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse
from tests.simulation.network import as_message

BOARD = registry.BranchSpec(board=registry.BoardSpec("CBRIDGE", "https://slack.invalid/"))


def lane(name):
    return Actor(account="@UBOT", role=Role.MEMBER, lane=name, address=Address(user=name))


class Hub:
    """Stands in for the writer and the mirror. Each transaction is atomic, so a crash keeps all."""

    def __init__(self, name, channel, timing, skew=0.0, *, has_annexes=True):
        """Without annexes it stands for the first release, which neither wrote nor read them."""
        self.has_annexes = has_annexes
        self.name = name
        self.bot = f"bot-{name}"
        self.channel, self.clock, self.random = channel, channel.clock, channel.random
        self.policy = Policy(seat=name, human=name.title(), admins=("UADMIN",), timing=timing)
        self.model = Model(PARTS)
        self.skew = skew
        self.refuse = lambda call: None  # gives the CallFailed that Slack answers with, if any
        self.after_transaction = lambda: None
        self.calls = []
        self.is_up = False
        self.is_cut_off = False
        self._life = 0
        self._alarm = math.inf
        self._is_calling = False
        channel.listeners.append(self._hear)
        self.start()

    def start(self):
        self.is_up, self._is_calling, self._alarm = True, False, math.inf
        self.transact(lambda txn: registry.register(txn, [BOARD]))

    def crash(self):
        self.is_up = False
        self._life += 1

    def do(self, actor, line):
        verb, arguments = parse(line)
        return self.transact(lambda txn: _finish(Command(verb, actor, arguments)(txn)))

    def told(self, user):
        notices = self.model[Outbox].notices
        return [plain(n.text) for n in notices if user in (n.address.user, n.address.channel)]

    def episode(self, key=RED_MAIN):
        return next(
            (it for it in self.model[Blockers].episodes.rows.values() if it.key == key), None
        )

    def tenure(self, key=RED_MAIN):
        episode = self.episode(key)
        return episode and self.model[Blockers].tenure_of.get(episode.id)

    def offeree(self):
        episode = self.episode()
        return episode and self.model[Blockers].reporters.rows.get(episode.offered_to)

    def is_working(self, key=RED_MAIN):
        """Whether the lane with the tenure would be told that it may work, if it asked now."""
        tenure = self.tenure(key)
        if not self.is_up or tenure is None or not tenure.is_won:
            return False
        question = "redmain status" if key == RED_MAIN else f"blocker status {key}"
        return self.do(lane(tenure.lane), question).verdict == "yours"

    def transact(self, decision):
        txn = Transaction(self.model, self.policy, None, self.clock.now + self.skew)
        upkeep.advance_all(txn)
        try:
            return decision(txn)
        finally:
            upkeep.advance_all(txn)
            self._check_settled(txn)
            self._wake_in(0 if txn.writes else txn.wake_at - txn.now)

    def _check_settled(self, txn):
        """One pass of upkeep must leave a second nothing to do, and no deadline to find."""
        if txn.writes:
            writes, wake_at = txn.writes, txn.wake_at
            upkeep.advance_all(txn)
            assert (txn.writes, txn.wake_at) == (writes, wake_at)

    def _board(self):
        return self.model[Bridge].board_in[BOARD.board.channel]

    def _wake_in(self, seconds):
        at = self.clock.now + seconds + 1e-4
        if at < self._alarm:
            self._alarm = at
            self.clock.after(at - self.clock.now, self._wake, self._life, at)

    def _wake(self, life, at):
        if life != self._life or at != self._alarm:
            return
        self._alarm = math.inf
        if self._is_calling:
            self.transact(lambda txn: None)
        elif isinstance(call := self.transact(lambda t: plan.next_call(t, self._board())), Idle):
            self._wake_in(call.seconds)
        else:
            self._is_calling = True
            self.calls.append(call)
            self.clock.after(self._latency(), self._reach_slack, life, call)
        self.after_transaction()

    def _reach_slack(self, life, call):
        weather = self.channel.weather
        outcome = CallFailed(Fault.NOT_NOW, "unreachable") if self.is_cut_off else self.refuse(call)
        if outcome is None and self.random.random() < weather.failed_calls:
            outcome = CallFailed(self.random.choice([Fault.NOT_NOW, Fault.UNCLEAR]), "trouble")
            if outcome.fault is Fault.UNCLEAR and self.random.random() < 0.7:
                self.clock.after(self.random.uniform(0, weather.late_writes), self.apply, call)
        outcome = outcome or self.apply(call)
        self.clock.after(self._latency(), self._record, life, call, outcome)

    def apply(self, call):
        annex = getattr(call, "annex", None) if self.has_annexes else None
        match call:
            case Read():
                shown = self.channel.history(self.bot, call.oldest, call.refetch)
                return list(map(self._understood, shown))
            case Post():
                return self.channel.post(self.bot, call.text, annex)
            case Edit() if self.channel.messages[call.ts].text is None:
                return CallFailed(Fault.GONE, "message_not_found")
            case Edit():
                self.channel.edit(call.ts, call.text, annex)
                return call.ts

    def _record(self, life, call, outcome):
        if life == self._life:
            self._is_calling = False
            self.transact(lambda txn: outcomes.record(txn, self._board(), call, outcome))
            self._wake_in(0)
            self.after_transaction()

    def _hear(self, stored, text, annex, event_ts):
        if self.is_up and not self.is_cut_off:
            message = self._understood(as_message(stored.ts, stored.author, text, annex, self.bot))
            self.transact(lambda txn: reading.hear(txn, self._board(), message, event_ts))
            self.after_transaction()

    def _understood(self, message):
        if self.has_annexes or (claim := message.claim) is None:
            return message
        return replace(message, claim=None if claim.is_hold else replace(claim, annex=None))

    def _latency(self):
        return self.random.uniform(0, self.channel.weather.latency)


def _finish(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("this verb needs a database")


def any_live_claim(claims):
    return claims


def newest_post(claims):
    return claims[-1:]


def last_write_per_item(claims):
    by_write = sorted(claims, key=lambda pair: pair[0].versions[-1][0])
    return list({claim.item: (stored, claim) for stored, claim in by_write}.values())


class Legacy:
    """Reads once, posts if it saw nothing live, and never backs off."""

    def __init__(self, channel, timing, *, honours=any_live_claim, slowness=0.0, skew=0.0):
        self.channel, self.clock, self.timing = channel, channel.clock, timing
        self.honours, self.slowness, self.skew = honours, slowness, skew
        self.after_transaction = lambda: None
        self.name = "legacy"
        self.ts = None
        self._item = None
        self._until = 0
        self._is_busy = False

    def is_working(self):
        return self.ts is not None and self._now() < self._until

    def report(self, sha):
        if self._is_busy:
            return
        shown = self.channel.history("bot-legacy")
        claims = [
            (self.channel.messages[m.ts], m.claim) for m in shown if m.claim and not m.claim.is_hold
        ]
        if not any(claim.is_live(self._now()) for _, claim in self.honours(claims)):
            self._is_busy = True
            self.clock.after(self.slowness, self.post, sha)

    def post(self, sha):
        self._item, self._is_busy = wire.item_for(sha), True
        self.ts = self.channel.post("bot-legacy", self._renewed())
        self.clock.after(self.timing.beat, self._beat, self.ts)
        self.after_transaction()

    def release(self):
        if self.ts is not None:
            self.channel.edit(self.ts, self._text(released=True))
            self.die()

    def die(self):
        if self.ts is not None:
            self.ts, self._is_busy = None, False

    def _beat(self, ts):
        if ts == self.ts:
            self.channel.edit(ts, self._renewed())
            self.clock.after(self.timing.beat, self._beat, ts)

    def _renewed(self):
        self._until = int(self._now() + self.timing.ttl)
        return self._text()

    def _text(self, released=False):
        return wire.write(self._item, "legacy", "Fede", self._until, released=released)

    def _now(self):
        return self.clock.now + self.skew
