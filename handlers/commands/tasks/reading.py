"""One task, why it waits, and lists of tasks."""

from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from onelane.bot.core import steps
from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import StepIsAside
from onelane.bot.core.operations import InTurns
from onelane.bot.core.text import Text, count, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import rounds
from onelane.bot.scheduling.diagnosis import explain, places
from onelane.bot.scheduling.diagnosis.explain import Explanation, reasons_for, wanted
from onelane.bot.scheduling.diagnosis.places import QueuePlace
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import waits
from onelane.bot.stats.readers import DAY
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.fields import FIELDS
from onelane.bot.tasks.rows import Attempt, Ending, HoldKind, Join, Lease, Parent, State, Task
from onelane.bot.tasks.terms import Demand, Evidence, Terms
from onelane.bot.tasks.work import NO_WORK, Work
from onelane.handlers.commands.base.paging import PAGE, cells, more
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.schedules import managing
from onelane.handlers.commands.schedules.managing import ShownSchedule
from onelane.handlers.commands.tasks import fields, finished, spending
from onelane.handlers.commands.tasks.filters import Filter
from onelane.handlers.commands.tasks.search import Search
from onelane.handlers.commands.tasks.spending import ChainUsage
from onelane.handlers.commands.tasks.views import Brief, brief, setback

_MOST_SHOWN = 50
_MOST_NAMED = 10
_LONGEST_CELL = 200
_SAID_ELSEWHERE = {
    "title",
    "body",
    "context",
    "metadata",
    "priority",
    "project",
    "attempts",
    "budget",
}.union(name for name, field in FIELDS.items() if field.owner is Demand)

_REMARKS = {
    Ending.CHANGES: "asked for changes",
    Ending.QUESTION: "asked",
    Ending.ANSWERED: "answered",
    Ending.NOTED: "noted",
}


class Try(Struct, frozen=True):
    lease_id: int
    agent: str
    started_at: float
    ended_at: float | None
    outcome: Ending | None
    evidence: Evidence | None

    def cells(self) -> list[Text]:
        left = self.evidence or Evidence()
        notes = shortened(" ".join((left.notes or "").split()), _LONGEST_CELL)
        commit = (left.commit or "")[:12]
        evidence = joined((left.branch or "", commit, f"PR #{left.pr}" if left.pr else "", notes))
        return cells(who(self.agent), moment(self.started_at), self.outcome or "running", evidence)


class Shown(Result, frozen=True):
    id: str
    state: State
    title: str
    body: str
    metadata: dict[str, Any] | None
    priority: int
    terms: Terms
    join: Join
    attempts: int
    max_attempts: int
    hold: str | None  # why it is held
    hold_kind: HoldKind | None
    fields: dict[str, Any]  # all that were given, as `add` takes them
    source: str | None
    creator: str
    created_at: float
    starts_at: float | None
    finished_at: float | None
    version: int
    prerequisites: int
    after: list[Brief]  # the first of them
    stages: list[Brief]
    work: Work  # for a chain's id, this and the history are its current stage's
    history: tuple[Attempt, ...]
    parent: Parent | None  # the run that added it
    leases: list[Try]  # the latest
    usage: ChainUsage
    reasons: list[Explanation]
    chain_reasons: list[Explanation]  # for a chain that has yet to reach its last stage

    def describe(self) -> Text:
        facts = say(
            "Priority {}; project {}; needs {}; {} of {} used; added by {}.",
            *(self.priority, self.terms.project, wanted(self.terms.demand)),
            *(self.attempts, count(self.max_attempts, "attempt"), who(self.creator)),
        )
        others = joined(
            f"{name} {','.join(value) if isinstance(value, list) else value}"
            for name, value in self.fields.items()
            if name not in _SAID_ELSEWHERE and not (name == "stage" and self.stages)
        )
        after = joined(say("`{}` ({})", it.id, it.state) for it in self.after[:_MOST_NAMED])
        if {it.id for it in self.after} <= {it.id for it in self.stages}:
            after = say("")  # its stages say so
        stages = joined(say("{} `{}` ({})", it.stage, it.id, it.state) for it in self.stages)
        return lines(
            say("`{}` {}", self.id, self.title),
            *(reason.describe() for reason in self.chain_reasons or self.reasons),
            facts,
            others and say("With {}.", others),
            shortened(self.body, 2_000),
            after and say("After {}: {}.", count(self.prerequisites, "task"), after),
            stages and say("Stages: {}.", stages),
            say("A run of `{}` added it.", self.parent.task_id) if self.parent else "",
            _progress(self.work),
            self.usage.describe(),
            *(_remark(it) for it in [it for it in self.history if it.outcome in _REMARKS][-5:]),
            setback(self.history) if self.chain_reasons else "",  # or it is in the listing
            *self._whole_notes(),
        )

    def _whole_notes(self) -> list[Text]:
        """What each earlier stage left, and the last run's notes where the listing cuts them."""
        left = {
            it.stage: (it.agent, it.evidence.notes)
            for it in self.history
            if it.outcome is Ending.COMPLETED and it.evidence and it.evidence.notes
            if it.task_id != self.id and any(it.task_id == stage.id for stage in self.stages)
        }
        last = self.leases[-1] if self.leases else None
        notes = (last and last.evidence and last.evidence.notes) or ""
        if last and last.outcome not in _REMARKS and len(notes) > _LONGEST_CELL:
            left[None] = last.agent, notes
        return [say("{} left: {}", who(agent), notes) for agent, notes in left.values()]

    def listing(self) -> Listing:
        return Listing(("Agent", "Started", "Outcome", "Left"), [it.cells() for it in self.leases])


class Why(Result, frozen=True):
    id: str
    title: str
    state: State
    reasons: list[Explanation]
    chain_reasons: list[Explanation]  # for a chain that has yet to reach its last stage
    landing: QueuePlace | None

    def describe(self) -> Text:
        reasons = (it.describe() for it in self.chain_reasons or self.reasons)
        return lines(say("`{}` {}", self.id, self.title), *reasons)


class BriefWithReason(Brief, frozen=True):
    reason: Code
    holder: str | None

    def cells(self) -> list[Text]:
        reason = self.state if self.reason is Code.FINISHED else waits.words_for(self.reason)
        if self.holder:
            reason = say("{}, with {}", reason, who(self.holder))
        return cells(self.describe(), f"priority {self.priority}", reason)


class Listed(Result, frozen=True):
    tasks: list[BriefWithReason]
    cursor: int | None
    just_finished: list[finished.FinishedTask]  # the last few, if no filter was given

    def describe(self) -> Text:
        if not self.just_finished:
            return lines(say("{}.", count(len(self.tasks), "task")), more(self.cursor))
        return lines(
            say("Finished lately (`/allocate finished` has more):"),
            *(say("• {}", it.describe()) for it in self.just_finished),
            say("{}.", count(len(self.tasks), "unfinished task")),
            more(self.cursor),
        )

    def listing(self) -> Listing:
        return Listing(("Task", "Priority", "Status"), [task.cells() for task in self.tasks])


async def show(txn: Transaction, actor: Actor, id: str) -> Shown | ShownSchedule:
    if schedule := managing.named(txn, actor, id):
        return schedule
    task = await _settled(txn, actor, id)
    edges = await lookup.edges_of(txn, [task.id])
    after = await lookup.by_id(txn, Task, (edge.prerequisite for edge in edges[:_MOST_SHOWN]))
    stage = chains.current(await lookup.covered_by(txn, task))
    own = explain.explain(txn.model[Allocator], task)
    return Shown(
        id=task.key,
        state=txn.model[Allocator].state_of(task),
        title=task.title,
        body=task.body,
        metadata=task.metadata,
        priority=task.priority,
        terms=task.terms,
        join=task.join_policy,
        attempts=task.attempts,
        max_attempts=task.max_attempts,
        hold=task.hold_reason,
        hold_kind=task.hold,
        fields=fields.values_of(task),
        source=task.source,
        creator=task.creator,
        created_at=task.created_at,
        starts_at=task.starts_at,
        finished_at=task.finished_at,
        version=task.version,
        prerequisites=len(edges),
        after=[brief(txn, it) for it in after.values()],
        stages=[brief(txn, it) for it in await lookup.stages_of(txn, task)] if task.chain else [],
        leases=await _tries(txn, await lookup.leases_of(txn, task, _MOST_NAMED)),
        usage=await spending.of_chain(txn, task),
        work=stage.work or NO_WORK,
        history=stage.history or (),
        parent=task.parent,
        reasons=own,
        chain_reasons=await _for_a_chain(txn, task, stage),
    )


async def why(txn: Transaction, actor: Actor, id: str) -> Why | ShownSchedule:
    if schedule := managing.named(txn, actor, id):
        return schedule
    task = await _settled(txn, actor, id)
    state = txn.model[Allocator].state_of(task)
    stage = chains.current(await lookup.covered_by(txn, task))
    reasons, chain_reasons = await explain.why(txn, task), await _for_a_chain(txn, task, stage)
    if state is State.OPEN and rounds.STEP.is_aside(txn):
        reasons.insert(0, Explanation(Code.HUB_FAULT, task.key, StepIsAside(rounds.STEP.name).text))
        chain_reasons = chain_reasons and [reasons[0], *chain_reasons]
    landing = places.place_of(txn.model[Allocator], stage)
    return Why(
        id=task.key,
        title=task.title,
        state=state,
        reasons=reasons,
        chain_reasons=chain_reasons,
        landing=landing,
    )


async def listed(
    txn: Transaction,
    actor: Actor,
    chosen: Filter,
    held: bool = False,
    limit: int = PAGE,
    cursor: int = 0,
) -> Listed | InTurns[Listed]:
    def admits(task: Task) -> object:
        return (not held or task.hold or task.unresolved) and chosen.admits(task)

    states = chosen.states(State.OPEN, State.LEASED)
    await steps.take(txn, rounds.STEP)
    lately = []
    if chosen == Filter() and not (held or cursor):
        lately = await finished.latest(txn, actor.tenant, txn.now - DAY, finished.ENDS, _MOST_NAMED)
    answer = partial(_listed, lately)
    return await Search(actor.tenant, states, admits, limit, answer).run(txn, cursor)


async def _listed(
    lately: list[finished.FinishedTask], txn: Transaction, tasks: list[Task], cursor: int | None
) -> Listed:
    shown = [standing(txn, task) for task in tasks]
    return Listed(tasks=shown, cursor=cursor, just_finished=lately)


def standing(txn: Transaction, task: Task) -> BriefWithReason:
    state = txn.model[Allocator]
    [reason, *_], lease = reasons_for(state, task), state.lease_of.get(task.id)
    holder = state.agents[lease.agent].name if lease else None
    return BriefWithReason(**asdict(brief(txn, task)), reason=reason.code, holder=holder)


async def _for_a_chain(txn: Transaction, last: Task, stage: Task) -> list[Explanation]:
    """The reasons of the stage that a chain has got to; then any others of its last stage."""
    if stage.id == last.id:
        return []
    reasons, own = await explain.why(txn, stage), explain.explain(txn.model[Allocator], last)
    told = {it.message for it in reasons}
    later = [it for it in own if it.code not in explain.DEPENDENCY and it.message not in told]
    return [_placed(stage, it) for it in reasons] + [_placed(last, it) for it in later]


def _placed(stage: Task, reason: Explanation) -> Explanation:
    if reason.task_id != stage.key:
        return reason
    message = say("{} `{}`: {}", str(stage.terms.stage).title(), stage.key, reason.message)
    return replace(reason, message=message)


def _progress(work: Work) -> Text:
    facts = joined(
        (
            f"at {work.commit[:12]}" if work.commit else "",
            f"on {work.branch}" if work.branch else "",
            f"approved at {work.approved[:12]}" if work.approved else "",
            {True: "verify passed", False: "verify FAILED", None: ""}[work.passes_verify],
            f"landed as {work.landed_as[:12]}" if work.landed_as else "",
            f"sent back {count(work.round, 'time')}" if work.round else "",
        )
    )
    return facts and say("Its work: {}.", facts)


def _remark(it: Attempt) -> Text:
    notes = shortened(" ".join(((it.evidence and it.evidence.notes) or "").split()), 2_000)
    return say("{} {}: {}", who(it.agent), _REMARKS[it.outcome], notes)


async def _settled(txn: Transaction, actor: Actor, id: str) -> Task:
    """The task as it stands once this batch's earlier changes have had their round."""
    task = await lookup.task_named(txn, actor.tenant, id)
    await steps.take(txn, rounds.STEP)
    return txn.latest(task)


async def _tries(txn: Transaction, leases: list[Lease]) -> list[Try]:
    agents = await lookup.by_id(txn, Agent, (lease.agent for lease in leases))
    return [
        Try(it.id, agents[it.agent].name, it.started_at, it.ended_at, it.outcome, it.evidence)
        for it in leases
    ]
