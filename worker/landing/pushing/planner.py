"""One branch's decisions: what to verify, what lands, and who is to blame. No I/O.

Waiting changes are stacked on the branch's head, one commit each, so each commit is a prefix of
the stack. The longest that has passed may land. A failure is narrowed down until it is one change
above a commit that passed. That change is a suspect: it is taken out, and the rest go on while its
commit is run again. A pass clears it. It is blamed only when it has kept failing, the commit below
it has passed and is on the branch, and something else has passed meanwhile.

When very many are broken, each change is first screened: verified alone, on the head. Those that
pass are then stacked, and verified together.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from onelane.worker.landing.pushing import sizing
from onelane.worker.landing.pushing.evidence import VerifyHistory
from onelane.worker.landing.pushing.sizing import BreakageRate

C = TypeVar("C", bound=Hashable)

_SCREENED_BATCH = 8


class Misfit(NamedTuple):
    """A change that cannot be stacked. With no conflicts, it would add nothing."""

    conflicts: Sequence[str]


class Layer(NamedTuple, Generic[C]):
    change: C
    parent: str
    commit: str


@dataclass
class VerifyPlan(Generic[C]):
    start: list[str] = field(default_factory=list)  # commits to verify
    singles: dict[str, C] = field(default_factory=dict)  # commits that are not on the stack
    useful: set[str] = field(default_factory=set)  # a run of any other commit may be stopped
    wants_quiet: bool = False  # nothing else is to start, on any branch
    landable: list[Layer[C]] = field(default_factory=list)
    culprits: list[Layer[C]] = field(default_factory=list)
    misfits: dict[C, Misfit] = field(default_factory=dict)  # with the branch itself
    is_head_broken: bool = False


class Planner(Generic[C]):
    """`stacked(parent, change)` must remember its answers."""

    def __init__(
        self, stacked: Callable[[str, C], str | Misfit], evidence: VerifyHistory, slots: int
    ) -> None:
        self.stack: list[Layer[C]] = []
        self._stacked = stacked
        self._evidence = evidence
        self._slots = slots
        self._rate = BreakageRate()
        self._head = ""
        self._suspects: dict[C, Layer[C]] = {}
        self._screened: dict[C, Layer[C]] = {}  # under way, or passed
        self._counted: set[C] = set()  # of those, the ones that the rate has heard of
        self._seconded: dict[C, set[C]] = {}  # for a suspect, the others in a prefix that failed
        self._on_branch: set[str] = set()  # of the commits that suspects stand on
        self._passed_over: set[C] = set()  # they did not fit on the stack
        self._broken_head: str | None = None
        self._plan: VerifyPlan[C] = VerifyPlan()
        self._free = 0

    @property
    def suspects(self) -> list[Layer[C]]:
        return list(self._suspects.values())

    def decide(
        self,
        head: str,
        changes: Sequence[C],
        *,
        are_fixes: bool = False,
        check_head: bool = False,
    ) -> VerifyPlan[C]:
        """`changes` are in the allocator's order. A fix is expected to stand on a failing head."""
        evidence, plan = self._evidence, VerifyPlan[C]()
        self._plan = plan
        self._follow(head, set(changes))
        good = self._longest_passed()
        plan.landable = self.stack[:good]
        self._accuse(good)
        self._hear_screenings()
        failing = self._shortest_failed(good)
        plan.useful |= {it.commit for it in self.stack[good:failing]}
        self._free = self._slots - len(evidence.running)
        if evidence[head].failures and not are_fixes:
            self._doubt_head(changes)
            return plan
        if check_head and not evidence[head].has_passed and not changes:
            self._ensure(head, 1)
        for suspect in self.suspects:
            self._try(suspect, are_fixes)
        if failing is None and self._rate.is_high(len(self._suspects)):
            self._screen(changes, good)
        else:
            self._extend(changes, good, failing)
        plan.landable = self.stack[: self._longest_passed()]  # a new layer may have passed before
        plan.start = [it for it in plan.start if all(it != done.commit for done in plan.landable)]
        if not are_fixes:
            self._run_a_control()
        return plan

    def _follow(self, head: str, changes: set[C]) -> None:
        """Keep what is still true: the layers on the head, up to the first change that has left."""
        commits = [it.commit for it in self.stack]
        landed = commits.index(head) + 1 if head in commits else 0
        for layer in self.stack[:landed]:
            if layer.change not in self._screened:
                self._rate.count(is_broken=False)
            for others in self._seconded.values():
                others.discard(layer.change)
        kept = self.stack[landed:] if landed or head == self._head else []
        gone = next((at for at, it in enumerate(kept) if it.change not in changes), len(kept))
        self.stack, self._head = kept[:gone], head
        while self.stack and not self._is_tried(self.stack[-1].commit):
            self.stack.pop()  # so that a more urgent change can go ahead of it
        self._on_branch &= {it.parent for it in (*self.suspects, *self._screened.values())}
        self._on_branch |= {head, *commits[:landed]}
        footing = self._on_branch | {it.commit for it in self.stack}
        self._suspects = {
            change: it
            for change, it in self._suspects.items()
            if change in changes
            and it.parent in footing
            and not self._evidence[it.commit].has_passed
        }
        self._screened = {
            change: it
            for change, it in self._screened.items()
            if change in changes and self._is_tried(it.commit)
        }
        innocent = changes - self._suspects.keys()
        self._seconded = {
            change: others
            for change, others in self._seconded.items()
            if change in self._suspects and others <= innocent
        }
        self._passed_over &= changes
        for change in self._passed_over:
            if isinstance(found := self._stacked(head, change), Misfit):
                self._plan.misfits[change] = found

    def _is_tried(self, commit: str) -> bool:
        standing = self._evidence[commit]
        return bool(standing.has_passed or standing.failures or self._evidence.runs_of(commit))

    def _longest_passed(self) -> int:
        passed = [at for at, it in enumerate(self.stack, 1) if self._evidence[it.commit].has_passed]
        good = max(passed, default=0)
        for layer in self.stack[:good]:
            self._evidence.excuse(layer.commit)
        return good

    def _shortest_failed(self, good: int) -> int | None:
        above = enumerate(self.stack[good:], good + 1)
        return next((at for at, it in above if self._evidence[it.commit].failures), None)

    def _accuse(self, good: int) -> None:
        if self._shortest_failed(good) == good + 1:
            suspect = self.stack[good]
            self._suspects[suspect.change] = suspect
            self._screened.pop(suspect.change, None)
            if longer := self._shortest_failed(good + 1):
                self._seconded[suspect.change] = {it.change for it in self.stack[good + 1 : longer]}
            for layer in self.stack[good + 1 :]:
                self._evidence.forget_failures(layer.commit)
            del self.stack[good:]

    def _hear_screenings(self) -> None:
        for change, layer in list(self._screened.items()):
            standing = self._evidence[layer.commit]
            if standing.failures:
                self._suspects[change] = self._screened.pop(change)
            elif not standing.has_passed:
                self._plan.useful.add(layer.commit)
            elif change not in self._counted:
                self._rate.count(is_broken=False)
                self._counted.add(change)
        self._counted &= self._screened.keys()

    def _doubt_head(self, changes: Sequence[C]) -> None:
        """Nobody is blamed while the head fails. A change that mends it may still land."""
        evidence, head, plan = self._evidence, self._head, self._plan
        if self._broken_head != head:
            for layer in (*self.stack, *self.suspects):
                evidence.forget_failures(layer.commit)
        self.stack, self._suspects, plan.useful = list(plan.landable), {}, set()
        self._screened = {}
        plan.is_head_broken = not self._repeat(head)
        self._broken_head = head if plan.is_head_broken else None
        for change in changes if plan.is_head_broken and not plan.landable else ():
            commit = self._stacked(head, change)
            if isinstance(commit, Misfit):
                plan.misfits[change] = commit
            elif evidence[commit].has_passed:
                self.stack = plan.landable = [Layer(change, head, commit)]
                return
            elif not evidence[commit].failures:
                plan.singles[commit] = change
                self._ensure(commit, 1)

    def _try(self, suspect: Layer[C], is_fix: bool) -> None:
        evidence, (change, parent, commit) = self._evidence, suspect
        self._plan.singles[commit] = change
        is_founded = is_fix or evidence[parent].has_passed
        if not is_founded and evidence[parent].failures:  # an earlier head, which failed
            del self._suspects[change]
        elif not is_founded:
            self._ensure(parent, 1)
        elif self._repeat(commit, is_seconded=change in self._seconded):
            pass
        elif self._seconded.get(change):
            pass  # the longer prefix's failure is its own only if the others in it land
        elif parent in self._on_branch and (is_fix or evidence.has_passed_since(commit)):
            self._plan.culprits.append(suspect)
            self._rate.count(is_broken=True)
            del self._suspects[change]

    def _repeat(self, commit: str, *, is_seconded: bool = False) -> bool:
        """Run a commit that has failed again. Return whether that is needed."""
        evidence, plan = self._evidence, self._plan
        wanted = evidence.failures_wanted(commit, is_seconded=is_seconded)
        if wanted and evidence.must_run_alone(commit):
            plan.useful.add(commit)
            if not (evidence.running or plan.start or plan.wants_quiet):
                plan.start.append(commit)
            plan.wants_quiet = True
        elif wanted:
            self._ensure(commit, wanted)
        return bool(wanted)

    def _ensure(self, commit: str, runs: int) -> None:
        plan = self._plan
        plan.useful.add(commit)
        missing = runs - self._evidence.runs_of(commit) - plan.start.count(commit)
        plan.start += [commit] * min(missing, self._room)

    @property
    def _room(self) -> int:
        return 0 if self._plan.wants_quiet else self._free - len(self._plan.start)

    def _extend(self, changes: Sequence[C], good: int, failing: int | None) -> None:
        running = [at for at, it in enumerate(self.stack, 1) if self._evidence.runs_of(it.commit)]
        if failing:
            known = {good, failing, *(it for it in running if good < it < failing)}
            lengths = sizing.between(known, self._room)
        else:
            reached = max([good, *running])
            step = self._rate.step(self._slots, len(self._suspects))
            self._grow(changes, reached + step * self._room)
            lengths = sizing.onward(reached, len(self.stack), step, self._room)
        for length in lengths:
            self._ensure(self.stack[length - 1].commit, 1)

    def _screen(self, changes: Sequence[C], good: int) -> None:
        plan = self._plan
        placed = {it.change for it in (*self.stack, *self.suspects, *plan.culprits)}
        waiting = [it for it in changes if it not in placed and it not in plan.misfits]
        sound = [it for it in waiting if it in self._counted]
        is_last = len(sound) == len(waiting)
        if self._room and len(self.stack) == good and (is_last or len(sound) >= _SCREENED_BATCH):
            self._grow(sound, good + len(sound))
        if len(self.stack) > good:
            self._ensure(self.stack[-1].commit, 1)
        for change in waiting:
            if self._room > 0 and change not in self._screened:
                commit = self._stacked(self._head, change)
                if isinstance(commit, Misfit):
                    plan.misfits[change] = commit
                else:
                    self._screened[change] = Layer(change, self._head, commit)
                    plan.singles[commit] = change
                    self._ensure(commit, 1)

    def _grow(self, changes: Sequence[C], length: int) -> None:
        plan = self._plan
        placed = {it.change for it in (*self.stack, *self.suspects, *plan.culprits)}
        for change in changes:
            if len(self.stack) >= length:
                return
            if change in placed or change in plan.misfits:
                continue
            parent = self.stack[-1].commit if self.stack else self._head
            found = self._stacked(parent, change)
            if isinstance(found, str):
                self.stack.append(Layer(change, parent, found))
                self._passed_over.discard(change)
            elif self.stack:  # what it conflicts with may never land
                self._passed_over.add(change)
            else:
                plan.misfits[change] = found

    def _run_a_control(self) -> None:
        """The head is run again when nothing else can show that the machine still works."""
        evidence, plan = self._evidence, self._plan
        unproven = [it for it in self.suspects if not evidence.has_passed_since(it.commit)]
        others = plan.useful - {it.commit for it in self.suspects}
        if unproven and (not others or len(unproven) > 2 or evidence.runs_of(self._head)):
            self._ensure(self._head, 1)
