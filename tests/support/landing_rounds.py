"""The planner against a made-up verify, a round at a time. A commit spells its changes."""

from dataclasses import dataclass, field

from onelane.worker.landing.pushing.evidence import RunEnding, VerifyHistory
from onelane.worker.landing.pushing.planner import Misfit, Planner


def held_in(commit):
    return [int(it) for it in commit.split()[1:]]


@dataclass
class Rounds:
    waiting: list
    passes: object  # given the changes in a commit, and the runs of this round that began before it
    slots: int = 4
    clashes: object = lambda change, below: False
    ending: object = lambda running: running  # the runs that end in a round
    head: str = "base"
    rounds: int = 0
    runs: int = 0
    blamed: list = field(default_factory=list)
    conflicted: list = field(default_factory=list)
    heads: list = field(default_factory=list)
    passed: set = field(default_factory=set)
    is_head_broken: bool = False

    def __post_init__(self):
        self.evidence = VerifyHistory()
        self.planner = Planner(self._stacked, self.evidence, self.slots)

    @property
    def landed(self):
        return held_in(self.head)

    def finish(self):
        while self.step():
            assert self.rounds < 5_000
        return self

    def step(self):
        """Return whether anything ran."""
        while self._act(self.planner.decide(self.head, self.waiting)):
            pass
        running = list(self.evidence.running)
        assert len(running) <= self.slots
        for position, trial in enumerate(self.ending(running)):
            if passed := self.passes(held_in(trial.commit), position):
                self.passed.add(trial.commit)
            self.evidence.end(trial, RunEnding(passed))
        self.rounds += bool(running)
        self.runs += len(running)
        return bool(running)

    def _act(self, plan):
        stopped = [it for it in self.evidence.running if it.commit not in plan.useful]
        for trial in stopped:
            self.evidence.abandon(trial)
        for commit in plan.start:
            self.evidence.begin(commit)
        self.is_head_broken = plan.is_head_broken
        self.blamed += [it.change for it in plan.culprits]
        self.conflicted += plan.misfits
        if plan.landable:
            self.head = plan.landable[-1].commit
            self.heads.append(self.head)
        ended = {*(it.change for it in (*plan.landable, *plan.culprits)), *plan.misfits}
        self.waiting = [it for it in self.waiting if it not in ended]
        return bool(ended or stopped)

    def _stacked(self, parent, change):
        return Misfit(["a file"]) if self.clashes(change, held_in(parent)) else f"{parent} {change}"
