"""Random verbs, sent in turn to two models on one database, and checked against the database."""

import asyncio
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from onelane.bot.core.errors import Refusal, Stale
from onelane.bot.scheduling import retention
from onelane.bot.scheduling.constraints import own_obstacles
from onelane.bot.scheduling.diagnosis.explain import reasons_for
from onelane.bot.scheduling.diagnosis.outlook import survey
from onelane.bot.scheduling.evaluate import evaluate_pair, evaluate_task
from onelane.bot.scheduling.queues import rank_of
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import work
from tests.support.seat import ADMIN, Clock, Seat, agent

NAMES = st.sampled_from(["a", "b", "c"])
CAPABILITIES = st.lists(st.sampled_from(["py", "gpu", "prepare"]), unique=True, max_size=2)
PICK = st.integers(0, 1_000)
TERMS = st.fixed_dictionaries(
    {"priority": st.integers(0, 2)},
    optional={
        "needs": st.sampled_from(["py", "gpu"]),
        "exclusive": st.sampled_from(["x", "y", "x,y"]),
        "resources": st.sampled_from(["gb=1", "gb=2"]),
        "project": st.sampled_from(["default", "web"]),
        "join": st.just("all_settled"),
        "attempts": st.integers(1, 2),
    },
)
OUTCOMES = [
    "completed",
    "failed",
    "cancelled",
    "returned",
    "refused",
    "unprepared",
    "changes",
    "question",
    "no_change",
    "superseded",
    "blocked",
    "resting",
]
BROKEN_PROMISES = """
SELECT 'two leases' FROM leases WHERE ended_at IS NULL GROUP BY task HAVING count(*) > 1
UNION SELECT 'over its slots' FROM leases JOIN agents ON agents.id = agent WHERE ended_at IS NULL
    GROUP BY agent HAVING count(*) > max(slots) OR max(left_at) IS NOT NULL
UNION SELECT 'shared resource' FROM tasks, json_each(terms, '$.exclusive')
    JOIN leases ON task = tasks.id AND ended_at IS NULL JOIN agents ON agents.id = agent
    GROUP BY value HAVING 1 < count(DISTINCT CASE
        WHEN value LIKE 'integrate:%' AND json_extract(profile, '$.lands') THEN name ELSE task END)
UNION SELECT 'leased and not open' FROM tasks WHERE state <> 'open'
    AND EXISTS (SELECT 1 FROM leases WHERE task = tasks.id AND ended_at IS NULL)
UNION SELECT 'edge out of date' FROM edges
    JOIN tasks t ON t.id = task JOIN tasks p ON p.id = prerequisite
    WHERE wait <> CASE WHEN t.finished_at IS NOT NULL OR p.state = 'done' THEN 'over'
        WHEN p.finished_at IS NULL THEN 'pending' ELSE 'broken' END
"""


class TwoSeats(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "seat.db"
        self.runner, self.clock = asyncio.Runner(), Clock()
        self.seats = [
            self.runner.run(Seat.open(self.path, self.clock, retention_seconds=600)) for _ in "ab"
        ]

    def teardown(self):
        for seat in self.seats:
            self.runner.run(seat.close())
        self.runner.close()
        self.folder.cleanup()

    def run(self, call):
        async def on_next_seat():
            self.seats.reverse()
            return await call(self.seats[0])

        return self.runner.run(on_next_seat())

    def do(self, verb, actor=ADMIN, **arguments):
        with suppress(Refusal):
            return self.run(lambda seat: seat.do(verb, actor, **arguments))

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.path)) as database:
            return database.execute(query, parameters).fetchall()


class Allocation(TwoSeats):
    def __init__(self):
        super().__init__()
        self.ids = []
        self.leases = {}  # every lease that was ever handed out, to its agent

    def id(self, pick):
        return self.ids[pick % len(self.ids)]

    @initialize(tasks=st.lists(TERMS, min_size=3, max_size=8))
    def begin(self, tasks):
        added = self.do("task batch", tasks=[{"title": "t", **terms} for terms in tasks])
        self.ids = [task.id for task in added.tasks]
        self.do("project add", name="web")
        self.heartbeat("a", ["py", "gpu"], 2, 2, None, True, None)

    @rule(terms=TERMS, after=st.lists(PICK, max_size=2), to=st.none() | NAMES, chain=st.booleans())
    def add(self, terms, after, to, chain):
        more = {"after": list(map(self.id, after)), "stages": "author,integrate" * chain}
        if added := self.do("task add", title="t", to=to, **more, **terms):
            self.ids.append(added.id)

    @rule(pick=PICK, terms=TERMS, after=st.lists(PICK, max_size=2))
    def edit(self, pick, terms, after):
        self.do("task edit", id=self.id(pick), after=list(map(self.id, after)), **terms)

    @rule(picks=st.lists(PICK, min_size=2, max_size=3))
    def package(self, picks):
        self.do("task package", ids=list(map(self.id, picks)), priority=3, in_order=True)

    @rule(
        number=st.integers(0, 3), after=st.integers(0, 3), update=st.booleans(), drop=st.booleans()
    )
    def import_and_repair(self, number, after, update, drop):
        record = {"id": f"row{number}", "title": "t", "after": f"row{after}"}
        if self.do("task import", records=[record], update=update):
            self.ids.append(record["id"])
            self.do("task repair", id=record["id"], drop=drop)

    @rule(verb=st.sampled_from(["hold", "resume", "cancel", "retry"]), pick=st.none() | PICK)
    def in_bulk(self, verb, pick):
        self.do(f"task {verb}", **({"needs": "py"} if pick is None else {"ids": self.id(pick)}))

    @rule(pick=PICK, joins=st.sampled_from(["all_success", "all_settled"]))
    def park_and_free(self, pick, joins):
        if added := self.do("task add", title="t", after=self.id(pick), join=joins):
            self.ids.append(added.id)
        self.do("task cancel", ids=self.id(pick))
        self.do("task retry", state="failed,cancelled")

    @rule(verb=st.sampled_from(["done", "fail", "giveback", "renew"]), pick=PICK)
    def as_admin(self, verb, pick):
        self.do(f"task {verb}", id=self.id(pick))

    @rule(
        name=NAMES,
        can=CAPABILITIES,
        slots=st.integers(0, 3),
        gb=st.integers(0, 3),
        generation=st.sampled_from([None, None, "g1", "g2"]),
        healthy=st.sampled_from([True, True, False]),
        stages=st.sampled_from([None, None, [], ["author"], ["integrate"]]),
    )
    def heartbeat(self, name, can, slots, gb, generation, healthy, stages):
        offer = {"capabilities": can, "slots": slots, "resources": {"gb": gb}, "healthy": healthy}
        self.do("agent heartbeat", agent(name), generation=generation, stages=stages, **offer)

    @rule(name=NAMES, verb=st.sampled_from(["leave", "fetch", "repaired", "drain", "resume"]))
    def as_agent(self, name, verb):
        self.do(f"agent {verb}", agent(name))

    @precondition(lambda self: self.leases)
    @rule(
        pick=st.integers(0, 3), outcome=st.sampled_from(OUTCOMES), skew=st.sampled_from([0, 0, 1])
    )
    def report(self, pick, outcome, skew):
        id = sorted(self.leases)[-1 - pick % len(self.leases)]
        query = "SELECT * FROM leases WHERE id = ? AND ended_at IS NULL", id
        before = self.sql(*query)
        said = {"lease_id": id, "fence": id - skew, "outcome": outcome, "condition": "checkout"}
        answer = self.do("agent fetch", agent(self.leases[id]), results=[said])
        if before:
            assert answer.results[0].accepted == (not skew)
            assert self.sql(*query) == (before if skew else [])

    @precondition(lambda self: self.leases)
    @rule(pick=PICK, verb=st.sampled_from(["renew", "complete", "fail", "return"]))
    def use_any_lease(self, pick, verb):
        id = sorted(self.leases)[pick % len(self.leases)]
        for (is_live,) in self.sql("SELECT ended_at IS NULL FROM leases WHERE id = ?", id):
            try:
                self.run(lambda seat: seat.do(f"lease {verb}", lease_id=id, fence=id))
            except Stale:
                assert not is_live
            else:
                assert is_live

    @rule(verb=st.sampled_from(["pause", "resume"]), name=st.sampled_from(["default", "web"]))
    def switch_project(self, verb, name):
        self.do(f"project {verb}", name=name)

    @rule(stops=st.sampled_from([None, "py", "web"]))
    def switch_blocker(self, stops):
        self.do(
            "blocker report" if stops else "blocker clear",
            key="outage",
            **({"stops": stops} if stops else {}),
        )

    @rule(seconds=st.sampled_from([5, 20, 1_000]))
    def wait(self, seconds):
        self.run(lambda seat: seat.wait(seconds))
        self.run(lambda seat: seat.writer.run(retention.prune))

    @rule(pick=PICK)
    def why_says_what_the_next_round_does(self, pick):
        if said := self.do("task why", id=self.id(pick)):
            assert self.do("allocate").assigned == 0
            shown = self.do("task show", id=said.id)
            assert (shown.state == "leased") == (said.reasons[0].code == "leased")

    @rule(name=NAMES, can=CAPABILITIES)
    def a_preview_is_what_the_round_then_does(self, name, can):
        _, preview, ran = self.run(
            lambda seat: asyncio.gather(
                seat.do("agent heartbeat", agent(name), capabilities=can, slots=3),
                seat.do("allocate preview"),
                seat.do("allocate"),
            )
        )
        pairs = [[(it.task.id, it.agent) for it in its] for its in (preview.now, ran.assignments)]
        assert pairs[0] == pairs[1]

    @invariant()
    def the_database_keeps_its_promises(self):
        assert self.sql(BROKEN_PROMISES) == []
        assert self.sql("SELECT * FROM rounds WHERE rejected") == []
        live = "SELECT leases.id, name FROM leases JOIN agents ON agents.id = agent"
        self.leases.update(self.sql(live))

    @invariant()
    def nothing_runnable_is_left_beside_free_capacity(self):
        state = self.runner.run(self.seats[0].look(lambda model: model[Allocator]))
        firsts = Counter()
        for task in state.tasks:
            obstacles = evaluate_task(state, task)
            firsts[obstacles[0].code if obstacles else "ready"] += 1
            assert obstacles or all(evaluate_pair(state, task, it) for it in state.agents)
            assert "assignable" not in [reason.code for reason in reasons_for(state, task)]
        seen = survey(state, "default")
        assert firsts == Counter(ready=seen.ready, leased=seen.leased, **seen.waiting)

    @invariant()
    def the_overviews_agree_with_the_queues(self):
        state = self.runner.run(self.seats[0].look(lambda model: model[Allocator]))
        pool = state.pools["default"]
        queued = [it for it in state.tasks if not own_obstacles(state.backlog, it)]
        for stage, queues in pool.stages.items():
            ranks = [rank_of(it) for it in queued if it.terms.demand.stage is stage]
            assert (queues.size, queues.first(3)) == (len(ranks), sorted(ranks, reverse=True)[:3])
        staffed = [it for it in queued if pool.fleet.able(it.terms.demand) & pool.fleet.present]
        ready = sum(not evaluate_task(state, it) for it in staffed)
        assert work.up_next(state, "default", 1)[1] == ready


TestAllocation = Allocation.TestCase
TestAllocation.settings = settings(max_examples=30, stateful_step_count=40)
