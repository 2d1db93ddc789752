"""One branch's pull requests: when each is looked at, whose turn it is, and how long it waits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from onelane.common.github.client import GitHubFailed
from onelane.worker.client.hub import HubRefused, HubUnreachable
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pulls.follower import Follower, Step
from onelane.worker.landing.pulls.leaving import let_go
from onelane.worker.landing.pulls.merging import merge
from onelane.worker.landing.pulls.steps import Behind, Mergeable, Waiting, WaitsFor
from onelane.worker.landing.pulls.target import PullTarget
from onelane.worker.runner.clock import now
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import RunOutcome

_SLICE_SECONDS = 1  # then the lander's loop gets a turn
_POLLS_AT_REST = 10  # for one that will show in the survey when it stirs
_SHORT_PATIENCE = {WaitsFor.A_REPORT: 3600, WaitsFor.A_REPAIR: 300}
_LONGEST_MOMENT = 3600
_BRIEF = (WaitsFor.A_MOMENT, WaitsFor.THE_HUB)
_RESTFUL = (None, WaitsFor.PEOPLE, WaitsFor.THE_QUEUE)


@dataclass(eq=False)
class _Watch:
    follower: Follower
    step: Waiting | Behind | Mergeable | None = None
    stepped_at: float = 0.0
    since: float = 0.0  # when it began to await what it does now
    due_at: float = 0.0
    look_at: float = 0.0  # until then, a glance will do
    outline: object = None  # what the survey showed of it
    waited: defaultdict[WaitsFor, float] = field(default_factory=lambda: defaultdict(float))
    said: set[str] = field(default_factory=set)
    is_registered: bool = False

    @property
    def awaited(self) -> WaitsFor | None:
        return self.step.awaited if isinstance(self.step, Waiting) else None

    @property
    def is_updating(self) -> bool:
        return self.follower.updates > 0 and self.awaited not in _RESTFUL

    def take(self, step: Waiting | Behind | Mergeable) -> None:
        if before := self.awaited:
            self.waited[before] += now() - self.stepped_at
        self.step, self.stepped_at = step, now()
        if self.awaited is not before:
            self.since = now()


class PullQueue:
    def __init__(self, target: PullTarget, held: HeldLeases) -> None:
        self._target = target
        self._held = held
        self._poll = target.settings.poll_seconds
        self._watches: dict[int, _Watch] = {}  # by lease, in the allocator's order
        self._leaving: dict[str, Follower] = {}  # by chain
        self._next: _Watch | None = None  # the one whose turn it is to merge
        self._survey_at = self._resume_at = 0.0
        self._is_fetched = False

    @property
    def candidate(self) -> Change | None:
        """The change to verify now, with its pull request's head as the commit."""
        if not (self._next and isinstance(step := self._next.step, Mergeable)):
            return None
        change = self._next.follower.change
        return change._replace(task=change.task | {"approved": step.pull.head.sha})

    def advance(self, changes: Sequence[Change]) -> None:
        self._take(changes)
        if not (self._watches or self._leaving) or now() < self._resume_at:
            return
        try:
            self._survey()
        except (GitHubFailed, CheckoutFault) as why:
            self._resume_at = now() + self._poll
            for watch in list(self._watches.values()):
                self._note(watch, _trouble(why))
            return
        self._let_go()
        deadline = now() + _SLICE_SECONDS
        watches = self._watches.values()
        for watch in sorted(watches, key=lambda it: (not it.follower.change.is_fix, it.due_at)):
            if watch.due_at <= now() and now() >= self._resume_at:
                if now() >= deadline:
                    self._held.news.set()
                    break
                self._poll_one(watch)
        self._choose()

    def merge_if_still(self, commit: str, tip: str) -> None:
        """The candidate, at `commit`, has passed verify on top of `tip`."""

        def last_look(follower: Follower, before: Step) -> Step:
            self._target.fetch()
            step = follower.look() if self._target.tip == tip else before
            is_as_verified = self._target.tip == tip
            if isinstance(step, Mergeable) and step.pull.head.sha == commit and is_as_verified:
                return merge(self._target, self._held, follower, step.pull)
            return step

        watch = self._next
        if watch and isinstance(watch.step, Mergeable) and now() >= self._resume_at:
            self._attempt(watch, partial(last_look, watch.follower, watch.step))

    def close(self) -> None:
        """Nobody would be there to take a change out of the merge queue if it were cancelled."""
        try:
            for follower in (
                *self._leaving.values(),
                *(it.follower for it in self._watches.values()),
            ):
                follower.leave_the_queue()
        except GitHubFailed as why:
            log(self._target.name, f"some pull requests may still be in the merge queue: {why}")

    def _take(self, changes: Sequence[Change]) -> None:
        before, self._watches = self._watches, {}
        for change in filter(self._held.holds, changes):
            if (watch := before.pop(change.lease_id, None)) is None:
                watch, self._is_fetched = _Watch(Follower(self._target, change)), False
            watch.follower.change, self._watches[change.lease_id] = change, watch
        self._leaving |= {it.follower.change.name: it.follower for it in before.values()}
        for change in changes:
            self._leaving.pop(change.name, None)
        if self._next not in self._watches.values():
            self._next = None

    def _survey(self) -> None:
        target = self._target
        if now() >= self._survey_at:
            target.survey()
            self._survey_at = now() + self._poll
            for watch in self._watches.values():
                if watch.outline != (outline := self._outline(watch.follower)):
                    watch.outline, watch.due_at = outline, min(watch.due_at, now())
                    watch.look_at = 0.0
        elif not self._is_fetched:
            target.fetch()
        self._is_fetched = True

    def _outline(self, follower: Follower) -> object:
        target, number = self._target, follower.pull.number if follower.pull else 0
        listed = target.listed.get(number)
        tip = target.tips.get(follower.change.branch)
        return tip, number in target.queued, listed and (listed.updated_at, listed.draft)

    def _poll_one(self, watch: _Watch) -> None:
        if now() < watch.look_at:
            self._attempt(watch, watch.follower.glance)
        else:
            watch.look_at = now() + _POLLS_AT_REST * self._poll
            self._attempt(watch, watch.follower.look)

    def _let_go(self) -> None:
        for name, follower in list(self._leaving.items()):
            if now() >= follower.let_go_at:
                follower.let_go_at = now() + self._poll
                try:
                    if let_go(self._target, self._held, follower):
                        del self._leaving[name]
                except (GitHubFailed, CheckoutFault) as why:
                    log(name, f"its pull request could not be tidied up. {_trouble(why).why}")

    def _choose(self) -> None:
        """One at a time, since each merge changes what the next must pass with."""
        if current := self._next:
            is_nearly_ready = current.awaited in _BRIEF and now() < current.since + self._poll
            if is_nearly_ready or isinstance(current.step, Mergeable):
                return
        self._next = None
        # Each merge puts the rest behind again, so to update them all would waste CI.
        is_updating = any(it.is_updating for it in self._watches.values())
        for watch in self._watches.values():
            if isinstance(watch.step, Mergeable):
                self._next = watch
                self._attempt(watch, watch.follower.look)
                return
            if isinstance(watch.step, Behind) and not is_updating:
                self._attempt(watch, partial(watch.follower.update, watch.step.pull))
                return

    def _attempt(self, watch: _Watch, action: Callable[[], Step]) -> None:
        try:
            step = action()
        except (GitHubFailed, CheckoutFault) as why:
            step = _trouble(why)
            # The client waits out a limit by itself, and one on writes need not stop reads.
            is_limited = isinstance(why, GitHubFailed) and why.status == 429
            if step.awaited is WaitsFor.AN_OUTAGE and not is_limited:
                self._resume_at = now() + self._poll
        self._register(watch)
        self._note(watch, step)

    def _register(self, watch: _Watch) -> None:
        """This is also how the hub learns which pull request is a red's fix."""
        change, pull = watch.follower.change, watch.follower.pull
        if pull and not watch.is_registered:
            lease = {name: change.task[name] for name in ("lease_id", "fence")}
            with suppress(HubRefused, HubUnreachable):  # the leases' own thread reports both
                self._held.client.call("lease renew", **lease, pr=pull.number)
                watch.is_registered = True

    def _note(self, watch: _Watch, step: Step) -> None:
        if isinstance(step, Conclusion):
            self._conclude(watch, step)
            return
        watch.take(step)
        watch.due_at = now() + self._pause(watch)
        if isinstance(step, Waiting):
            self._wait(watch, step)

    def _pause(self, watch: _Watch) -> float:
        if watch.awaited in _BRIEF:
            return min(max(now() - watch.since, self._poll / 10), self._poll)
        return self._poll * (_POLLS_AT_REST if watch.awaited in _RESTFUL else 1)

    def _wait(self, watch: _Watch, step: Waiting) -> None:
        change, patience = watch.follower.change, self._target.settings.patience
        patience = min(patience, _SHORT_PATIENCE.get(step.awaited, patience))
        patience = _LONGEST_MOMENT if step.awaited is WaitsFor.A_MOMENT else patience
        is_worth_saying = step.awaited not in _BRIEF or now() >= watch.since + self._poll
        if watch.waited[step.awaited] >= patience:
            question = watch.follower.ask(f"has waited {_span(patience)} for {step.why}")
            self._conclude(watch, question)
        elif is_worth_saying and step.why not in watch.said:
            watch.said.add(step.why)
            log(change.name, f"waits for {step.why}")
            self._held.write_log(change, f"onelane: it waits for {step.why}\n".encode())

    def _conclude(self, watch: _Watch, conclusion: Conclusion) -> None:
        follower = watch.follower
        del self._watches[follower.change.lease_id]
        self._next = None if self._next is watch else self._next
        if conclusion.outcome is RunOutcome.COMPLETED:
            follower.delete_branches()
        elif follower.is_queued or follower.may_have_merged:
            self._leaving[follower.change.name] = follower
        self._held.conclude(follower.change, conclusion)


def _trouble(why: GitHubFailed | CheckoutFault) -> Waiting:
    if isinstance(why, CheckoutFault):
        return Waiting(WaitsFor.AN_OUTAGE, f"git to work. {str(why).rstrip('.')}")
    if why.status in (405, 409, 422):
        return Waiting(WaitsFor.A_MOMENT, f"GitHub to agree: {why}")
    needs_repair = why.needs_a_person and why.status != 429
    return Waiting(WaitsFor.A_REPAIR if needs_repair else WaitsFor.AN_OUTAGE, f"GitHub: {why}")


def _span(seconds: float) -> str:
    units = ((3600, "h"), (60, "min"), (1, "s"))
    size, unit = next((it for it in units if seconds >= it[0]), units[-1])
    return f"{seconds / size:.3g} {unit}"
