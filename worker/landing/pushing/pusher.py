"""The pushing mode. Every branch has a queue of its own, and they share the slots."""

import math
from collections.abc import Sequence
from itertools import islice

from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.origin import Swap
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing import branches
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.mode import Progress
from onelane.worker.landing.pushing import intake
from onelane.worker.landing.pushing.branch import BranchQueue, Ending
from onelane.worker.landing.pushing.stacker import Patch, Stacker
from onelane.worker.landing.pushing.verifier import Verifier
from onelane.worker.runner.clock import now
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import RunOutcome

_FETCH_SECONDS = 10  # while changes wait. There is also a fetch before each push
_WATCH_SECONDS = 2  # while there is a red to see the end of
_FAULT_PAUSE = 2
_READ_AHEAD = 10


class Pusher:
    """Raises `CheckoutFault` if it cannot start."""

    def __init__(self, source: SourceCheckout, held: HeldLeases, verifier: Verifier) -> None:
        self.never_pushed: set[str] = set()  # branches whose changes are only verified here
        self._held = held
        self._verifier = verifier
        self._stacker = Stacker(source, verifier.folder / "stack")
        self._queues: dict[str, BranchQueue] = {}
        self._patches: dict[tuple[int, int], Patch] = {}  # by lease and version, since the fetch
        self._fetched_for: set[tuple[int, int]] = set()
        self._read: set[Patch] = set()
        self._resume_at = 0.0
        self._fault: str | None = None
        self._is_busy = False
        self._stacker.fetch(())

    @property
    def default(self) -> str:
        return self._stacker.default or "HEAD"

    def passed(self, branch: str) -> tuple[str, str] | None:
        """The commit of a change that has passed, and the branch's head that it passed on."""
        queue = self._queues.get(branch)
        layer = next(iter(queue.plan.landable), None) if queue else None
        return layer and (layer.change.commit, layer.parent)

    def describe(self, branch: str, why: str) -> str:
        rules, where = self._verifier.rules, "origin"
        if not self._stacker.has_origin:
            where = "this checkout, which has no origin"
        return (
            f"lands on {branch} by pushing to {where}, once `{rules.verify}` passes "
            f"({rules.slots} at a time), because {why}"
        )

    def advance(self, changes: Sequence[Change]) -> Progress:
        if now() >= self._resume_at:
            try:
                self._advance(changes)
                self._fault = None
            except CheckoutFault as why:
                if str(why) != self._fault:
                    log(self._held.name, f"nothing can land for now. It keeps trying. {why}")
                self._fault, self._resume_at = str(why), now() + _FAULT_PAUSE
                self._fetched_for = set()
        queue = [id for it in self._queues.values() for id in it.order()]
        runs = [[it.lease_id for it in run.changes] for run in self._verifier.under_way]
        return Progress(queue, runs)

    def close(self) -> None:
        self._verifier.close()

    def _advance(self, changes: Sequence[Change]) -> None:
        self._verifier.collect()
        is_watching = self._held.is_red or any(it.is_watched for it in self._queues.values())
        is_unseen = any(_key(it) not in self._fetched_for for it in changes)
        pace = _WATCH_SECONDS if is_watching else _FETCH_SECONDS if changes else math.inf
        is_due = now() - self._stacker.fetched_at >= pace
        if is_fresh := is_unseen or is_due:
            self._fetch(changes)
        self._decide(changes)
        if self._pushable():
            if not is_fresh:  # a chain's branch may have moved while it was verified
                self._fetch(changes)
                self._decide(changes)
            for queue in self._pushable():
                queue.push()
        elif changes:
            self._read_ahead()
        elif self._is_busy and not self._verifier.under_way:
            self._rest()
        self._is_busy |= bool(changes)

    def _pushable(self) -> list[BranchQueue]:
        return [
            it for it in self._queues.values() if it.may_push and it.name not in self.never_pushed
        ]

    def _fetch(self, changes: Sequence[Change]) -> None:
        self._stacker.fetch({*self._queues, *intake.branches_for(changes)})
        self._patches, self._fetched_for = {}, set(map(_key, changes))

    def _decide(self, changes: Sequence[Change]) -> None:
        self._sort(changes)
        queues = list(self._queues.values())
        for queue in queues:
            queue.decide()
            others = (it.plan for it in queues if it is not queue)
            useful = queue.plan.useful.union(*(it.useful for it in others))
            if self._verifier.stop_all_but(useful):
                self._held.news.set()
            earlier = queues[: queues.index(queue)]
            is_hushed = any(it.plan.wants_quiet for it in earlier) or (
                not queue.plan.wants_quiet and any(it.plan.wants_quiet for it in queues)
            )
            if not is_hushed:
                queue.start_runs()
            queue.settle()

    def _sort(self, changes: Sequence[Change]) -> None:
        """Give each queue its changes, the queue with the most urgent first."""
        stacker, default = self._stacker, self.default
        shares: dict[str, dict[Patch, Change]] = {}
        endings: list[Ending] = []
        for change in filter(self._held.holds, changes):
            branch = change.target or default
            found = self._patches.get(_key(change)) or intake.patch_for(stacker, change, branch)
            if isinstance(found, Conclusion):
                endings.append((change, found))
            else:
                self._patches[_key(change)] = found
                shares.setdefault(branch, {})[found] = change
        self._conclude(endings)
        names = [
            it for it in dict.fromkeys([*shares, *self._queues, default]) if it in stacker.tips
        ]
        self._queues = {
            name: self._queues.get(name)
            or BranchQueue(name, stacker, self._verifier, self._held, self._conclude)
            for name in names
        }
        for name, queue in self._queues.items():
            queue.changes = shares.get(name, {})

    def _conclude(self, endings: Sequence[Ending]) -> None:
        """Branches go first: were the lander killed between the two, the next would do both."""
        done = [it for it in endings if it[1].outcome is RunOutcome.COMPLETED]
        self._delete_branches([it for it in done if it[0].is_last_stage])
        for change, conclusion in endings:
            self._held.conclude(change, conclusion)

    def _delete_branches(self, landed: Sequence[Ending]) -> None:
        stacker, swaps = self._stacker, dict[str, Swap]()
        try:
            for change, conclusion in landed:
                assert conclusion.commit is not None
                swaps |= branches.deletions(stacker.git, stacker.tips, change, conclusion.commit)
            if swaps:
                stacker.swap(swaps)
        except CheckoutFault as why:
            log(self._held.name, f"branches that have landed could not be deleted. {why}")

    def _read_ahead(self) -> None:
        """Use the time that verify takes, a little at once so that news is not kept waiting."""
        waiting = ((name, patch) for name, it in self._queues.items() for patch in it.changes)
        unread = list(islice((it for it in waiting if it[1] not in self._read), _READ_AHEAD))
        for branch, patch in unread:
            self._stacker.read_ahead(branch, patch)
            self._read.add(patch)

    def _rest(self) -> None:
        self._is_busy = False
        self._read.clear()
        if not (self._held.is_red or self.never_pushed):
            log(self._held.name, "nothing is waiting to land")
        self._stacker.tidy()


def _key(change: Change) -> tuple[int, int]:
    return change.lease_id, change.task["version"]
