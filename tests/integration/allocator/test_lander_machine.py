"""The allocator's state machine, with two landers that push, die and report late."""

from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from tests.integration.allocator import test_state_machine as plain
from tests.integration.allocator.test_state_machine import PICK, TERMS
from tests.support.landers import LANDED, SHA
from tests.support.seat import agent

LANDERS = st.sampled_from(["x", "y"])
BROKEN_PROMISES = """
SELECT 'a lease that is not on its turn' FROM leases
    JOIN agents ON agents.id = agent LEFT JOIN landings ON landings.id = leases.id
    WHERE (ended_at IS NULL AND json_extract(profile, '$.lands') IS 1) <> (turn IS NOT NULL)
UNION SELECT 'a turn that outlived its leases' FROM reservations WHERE lander IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM landings WHERE turn = reservations.id AND landings.id = lease)
UNION SELECT 'leased with no approval' FROM landings
    JOIN leases ON leases.id = landings.id JOIN tasks ON tasks.id = task
    WHERE project = 'web' AND json_extract(work, '$.may_land') IS NOT 1
UNION SELECT 'landed and not done' FROM tasks WHERE json_extract(terms, '$.stage') = 'integrate'
    AND json_extract(work, '$.landed_as') IS NOT NULL AND state <> 'done'
"""


class WithLanders(plain.Allocation):
    def __init__(self):
        super().__init__()
        self.generations = Counter()
        self.pushed = []  # what each lander was allowed to push, and has yet to report

    def as_lander(self, verb, name, **arguments):
        return self.do(verb, agent(name), generation=f"g{self.generations[name]}", **arguments)

    def held_by(self, name):
        fetched = self.as_lander("agent fetch", name)
        return fetched.assignments if fetched else []

    @initialize(tasks=st.lists(TERMS, min_size=4, max_size=8))
    def begin(self, tasks):
        self.do("project add", name="web", approve_landings=True)
        for terms in tasks:
            self.change_becomes_ready(terms, None)
        self.lander_starts("x", 3, False)
        self.lander_starts("y", 3, False)

    @rule(terms=TERMS, branch=st.sampled_from([None, "release"]))
    def change_becomes_ready(self, terms, branch):
        terms = {**terms, "join": "all_success", "branch": branch}
        added = self.do("task add", title="t", stages="author,review,integrate", **terms)
        for stage in added.stages[:2]:
            self.do("task done", id=stage.id, commit=SHA)
        self.ids.append(added.id)

    @rule(name=LANDERS, slots=st.integers(0, 4), restarts=st.booleans())
    def lander_starts(self, name, slots, restarts):
        self.generations[name] += restarts
        self.as_lander("agent heartbeat", name, lands=True, stages="integrate", slots=slots)

    @rule(name=LANDERS)
    def lander_leaves(self, name):
        self.as_lander("agent leave", name)

    @rule()
    def approve(self):
        self.do("task approve", all=True)

    @rule(name=LANDERS, most=st.integers(1, 3), cancel=st.booleans())
    def lander_pushes(self, name, most, cancel):
        if not (held := self.held_by(name)):
            return
        queue, stack = [it.lease_id for it in held], held[:most]
        lost = self.as_lander("landing report", name, queue=queue, verifying=[queue[:most]]).lost
        leases = [{k: getattr(it, k) for k in ("lease_id", "fence", "version")} for it in stack]
        ruling = self.as_lander("landing begin", name, leases=leases, commit=LANDED)
        assert ruling.lost == [id for id in queue[:most] if id in lost]
        if ruling.granted:
            self.pushed += [(name, it) for it in stack]
            assert not (cancel and self.do("task cancel", ids=stack[0].chain_id))

    @precondition(lambda self: self.pushed)
    @rule(pick=PICK)
    def lander_says_that_it_landed(self, pick):
        name, it = self.pushed[pick % len(self.pushed)]
        said = {"lease_id": it.lease_id, "fence": it.fence, "outcome": "completed", "commit": SHA}
        query = "SELECT count(*) FROM deliveries"
        before, was = self.sql(query)[0][0], self.do("task show", id=it.task_id)
        results = [{**said, "evidence": {"landed": LANDED}}]
        if was and self.as_lander("agent fetch", name, results=results):
            is_next = all(stage.state == "done" for stage in was.stages[:-1])
            is_news = is_next and was.state != "done"
            assert self.sql(query)[0][0] <= before + is_news
            assert not is_next or self.do("task show", id=it.task_id).state == "done"

    @invariant()
    def landers_keep_their_promises(self):
        assert self.sql(BROKEN_PROMISES) == []


TestWithLanders = WithLanders.TestCase
TestWithLanders.settings = settings(max_examples=4, stateful_step_count=30)
