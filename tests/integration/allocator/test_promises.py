"""Random runs and random orders, checked against a record of what was really written and approved.

1. A chain is done only on a commit that a review approved, unless a person's act says otherwise.
2. No work is lost: every run starts from the newest commit that its chain reported.
3. No loop is unbounded, and each bound ends with one person told.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from tests.integration.allocator.test_state_machine import PICK, TwoSeats
from tests.support.seat import ADMIN, agent, person

ANN = person("UANN")
WORKERS = ["a", "b"]
PIPELINES = st.sampled_from(["author,review,integrate", "author,review,test,integrate"])
OUTCOMES = st.sampled_from(
    [
        *["completed"] * 6,
        *["changes"] * 3,
        *("question", "no_change", "superseded", "failed", "returned", "unprepared", "blocked"),
    ]
)
LOOPS = st.sampled_from(
    [
        *(("review", "changes"), ("integrate", "changes"), ("integrate", "superseded")),
        *(("author", "returned"), ("review", "unprepared"), ("integrate", "blocked")),
    ]
)
EDITS = st.sampled_from([{"join": "all_settled"}, {"clear": "after"}, {"stage": "finalize"}])
ESCALATED = """
SELECT key FROM tasks WHERE state = 'failed' OR hold IN ('question', 'rework', 'stalled')
"""


@dataclass
class Truth:
    """What has really happened to one chain."""

    stages: list[str]
    head: str | None = None
    approved: str | None = None
    is_approved: bool = False
    rejected: str | None = None
    is_overruled: bool = False  # a person has closed a stage by hand
    said: list[str] = field(default_factory=list)  # each reason and answer
    endings: Counter = field(default_factory=Counter)  # since a person last acted


class Delivery(TwoSeats):
    def __init__(self):
        super().__init__()
        self.chains = {}
        self.numbers = count(1)

    def live(self):
        return [(it, held) for it in WORKERS for held in self.do("task mine", agent=it).assignments]

    def stage(self, pick):
        """A stage's id, or more often a chain's."""
        truth = list(self.chains.values())[pick % len(self.chains)]
        return truth, [*truth.stages, truth.stages[-1]][pick // 2 % (len(truth.stages) + 1)]

    def pass_time(self):
        self.run(lambda seat: seat.wait(80))
        for name in WORKERS:
            self.do("agent heartbeat", agent(name), stages=[])
        for name, lease in self.live():
            self.do("lease renew", agent(name), lease_id=lease.lease_id, fence=lease.fence)

    def finish(self, name, lease, outcome, commits):
        truth, number = self.chains[lease.chain_id], next(self.numbers)
        self.check_start(lease, truth)
        commit = f"{number:040x}" if commits else lease.commit
        said = {"outcome": outcome, "commit": commit, "notes": f"note {number}"}
        said |= {"lease_id": lease.lease_id, "fence": lease.fence, "condition": "checkout"}
        [receipt] = self.do("agent fetch", agent(name), results=[said]).results
        assert receipt.accepted
        truth.head = commit
        truth.endings[receipt.outcome] += 1
        if receipt.outcome in ("changes", "superseded"):
            truth.is_approved = False
        if receipt.outcome == "changes":
            truth.rejected = commit
            truth.said.append(said["notes"])
        elif receipt.outcome == "completed" and lease.stage == "review":
            truth.approved, truth.is_approved = commit, True
        elif receipt.outcome == "completed" and lease.stage == "integrate":
            is_reviewed = truth.is_approved and truth.approved in (None, commit)
            assert is_reviewed or truth.is_overruled
        elif receipt.outcome == "no_change":
            assert truth.head is None

    def check_start(self, lease, truth):
        assert lease.commit == truth.head
        notes = [it.evidence.notes for it in lease.history if it.evidence]
        assert all(it in notes for it in truth.said)
        if lease.stage == "review" and lease.commit and not truth.is_overruled:
            assert lease.commit != truth.rejected

    @initialize(pipelines=st.lists(PIPELINES, min_size=1, max_size=2))
    def begin(self, pipelines):
        for stages in pipelines:
            added = self.do("task add", ANN, title="t", stages=stages)
            self.chains[added.id] = Truth([it.id for it in added.stages])
        self.pass_time()

    @rule(runs=st.lists(st.tuples(PICK, OUTCOMES, st.booleans()), min_size=1, max_size=5))
    def work(self, runs):
        for pick, outcome, commits in runs:
            if live := self.live():
                self.finish(*live[pick % len(live)], outcome, commits)
        self.pass_time()

    @rule(loop=LOOPS)
    def keep_doing_the_same(self, loop):
        """With no person's help, everything comes to a stop."""
        stage, outcome = loop
        for _ in range(30):
            if not (live := self.live()):
                return
            for name, lease in live:
                ending = outcome if lease.stage == stage else "completed"
                self.finish(name, lease, ending, commits=lease.stage == "author")
            self.pass_time()
        raise AssertionError(f"{outcome} from {stage} goes on for ever")

    @rule(name=st.sampled_from(WORKERS))
    def die(self, name):
        for lease in self.do("task mine", agent=name).assignments:
            commit = self.chains[lease.chain_id].head = f"{next(self.numbers):040x}"
            fenced = {"lease_id": lease.lease_id, "fence": lease.fence}
            self.do("lease renew", agent(name), commit=commit, **fenced)
        self.do("agent leave", agent(name))
        self.pass_time()

    @rule(verb=st.sampled_from(["resume", "resume", "retry", "retry", "cancel"]), pick=PICK)
    def order(self, verb, pick):
        truth, id = self.stage(pick)
        if self.do(f"task {verb}", ANN, ids=id).count:
            truth.endings.clear()

    @rule(verb=st.sampled_from(["answer", "changes"]), pick=PICK)
    def speak(self, verb, pick):
        (truth, id), text = self.stage(pick), f"word {next(self.numbers)}"
        if self.do(f"task {verb}", ANN, id=id, **{"text" if verb == "answer" else "notes": text}):
            truth.said.append(text)
            truth.endings.clear()
            if verb == "changes":
                truth.rejected, truth.is_approved = truth.head, False

    @rule(pick=PICK, edit=EDITS)
    def try_to_go_round(self, pick, edit):
        self.do("task edit", ANN, id=self.stage(pick)[1], **edit)

    @rule(verb=st.sampled_from(["accept", "done"]), pick=PICK)
    def overrule(self, verb, pick):
        truth, id = self.stage(pick)
        if self.do(f"task {verb}", id=id):
            truth.is_overruled = True
            truth.endings.clear()
            events = self.do("task events", id=truth.stages[-1], limit=1_000).events
            acts = {it.by for it in events if it.kind in ("marked_done", "review_skipped")}
            assert acts == {ADMIN.name}

    @invariant()
    def done_means_approved_and_loops_are_short(self):
        for id, truth in self.chains.items():
            waited = self.do("task wait", id=id)
            if waited.verdict == "done":
                assert truth.is_approved or truth.is_overruled or waited.no_change
                assert waited.commit == truth.head
            assert truth.endings["changes"] <= 4
            assert truth.endings["superseded"] <= 5

    @invariant()
    def whatever_has_stopped_was_told_to_one_person(self):
        told = self.run(lambda seat: seat.told("UANN"))
        assert all(any(key in it for it in told) for (key,) in self.sql(ESCALATED))
        assert self.run(lambda seat: seat.told("UADMIN")) == []


TestDelivery = Delivery.TestCase
TestDelivery.settings = settings(
    max_examples=25,
    stateful_step_count=20,
    phases=[Phase.generate],  # shrinking takes minutes
)
