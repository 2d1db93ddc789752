"""What verify has said of each commit, and how far one failure can be believed."""

import math
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

_USUAL_FAILURES = 3
# In passes, with no flake seen. An unknown suite must fail once more, and a steady one once less.
_UNKNOWN_BELOW, _STEADY_IF_SECONDED, _STEADY_FROM = 2, 4, 14
_MOST_FAILURES = 10
_MOST_COMMITS = 5_000
_TOLERATED_DOUBT = 0.002  # that every repeat of a failure was a flake too


@dataclass(eq=False)
class Trial:
    """One run of verify."""

    commit: str
    began: int
    is_alone: bool


class RunEnding(NamedTuple):
    passed: bool
    how: str = ""  # such as "--verify exited 1"
    output: str = ""  # the end of it
    code: int | None = None
    is_setup: bool = False  # it ended before verify itself began
    is_overdue: bool = False


@dataclass
class CommitRecord:
    has_passed: bool = False
    failures: int = 0  # since it last passed
    has_failed_alone: bool = False
    first_failed: int = 0
    last_tried: int = 0  # when its latest failure began
    ending: RunEnding | None = None  # of its latest run


class VerifyHistory:
    """Its times are a count of events, since only their order matters."""

    def __init__(self) -> None:
        self.running: list[Trial] = []
        self.flakes = 0
        self._of: dict[str, CommitRecord] = {}  # the least lately asked about comes first
        self._clock = count(1)
        self.passes = 0
        self._pass_began = self._pass_ended = 0  # the latest of each
        self._passes_in_company = False

    def __getitem__(self, commit: str) -> CommitRecord:
        standing = self._of[commit] = self._of.pop(commit, CommitRecord())
        if len(self._of) > _MOST_COMMITS:
            del self._of[next(iter(self._of))]
        return standing

    def begin(self, commit: str) -> Trial:
        for other in self.running:
            other.is_alone = False
        self.running.append(Trial(commit, next(self._clock), not self.running))
        return self.running[-1]

    def abandon(self, trial: Trial) -> None:
        self.running.remove(trial)

    def end(self, trial: Trial, ending: RunEnding) -> None:
        self.running.remove(trial)
        standing, time = self[trial.commit], next(self._clock)
        standing.ending = ending
        if ending.passed:
            self.excuse(trial.commit)
            standing.has_passed = True
            self.passes += 1
            self._passes_in_company |= trial.began < self._pass_ended
            self._pass_began, self._pass_ended = max(self._pass_began, trial.began), time
        else:
            standing.first_failed = standing.first_failed or time
            standing.last_tried = max(standing.last_tried, trial.began)
            standing.failures += 1
            standing.has_failed_alone |= trial.is_alone

    def excuse(self, commit: str) -> None:
        """Its failures were flakes, since it, or a commit that holds it, has passed."""
        self.flakes += self[commit].failures
        self.forget_failures(commit)

    def forget_failures(self, commit: str) -> None:
        standing = self[commit]
        standing.failures, standing.first_failed, standing.has_failed_alone = 0, 0, False

    def forget(self, commit: str) -> None:
        self._of.pop(commit, None)

    def runs_of(self, commit: str) -> int:
        return sum(it.commit == commit for it in self.running)

    def failures_wanted(self, commit: str, *, is_seconded: bool) -> int:
        """How many more it takes to believe that it fails, if a longer prefix has too or not."""
        needed = _USUAL_FAILURES + (self.passes < _UNKNOWN_BELOW)
        if self.passes >= (_STEADY_IF_SECONDED if is_seconded else _STEADY_FROM):
            needed -= 1
        if (ending := self[commit].ending) and ending.is_overdue:
            needed = _USUAL_FAILURES - 1  # each costs the whole time limit
        if self.flakes:
            rate = (self.flakes + 1) / (self.flakes + self.passes + 2)
            repeats = math.ceil(math.log(_TOLERATED_DOUBT, rate))
            needed = min(max(1 + repeats, _USUAL_FAILURES), _MOST_FAILURES)
        return max(needed - self[commit].failures, int(self.must_run_alone(commit)))

    def must_run_alone(self, commit: str) -> bool:
        """Runs may be failing each other, as when they all want one port."""
        is_trusted = self._passes_in_company and not self.flakes
        return not (is_trusted or self[commit].has_failed_alone)

    def has_passed_since(self, commit: str) -> bool:
        """Whether anything has, beside or after its failures. If not, the machine may be broken."""
        standing = self[commit]
        return self._pass_began > standing.first_failed and self._pass_ended > standing.last_tried
