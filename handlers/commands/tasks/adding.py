"""Adding tasks: one, a chain of stages, or a batch."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.operations import Later
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.explain import Explanation, explain
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, escalation, graph, lifecycle, lookup, threads
from onelane.bot.tasks.follow_ups import FollowUps
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.binding import bound
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import fields, holders
from onelane.handlers.commands.tasks.declarations import ADD
from onelane.handlers.commands.tasks.fields import FieldValues
from onelane.handlers.commands.tasks.views import Brief, brief

MOST_IN_A_BATCH = 10_000

_ARGS = {arg.name: arg for arg in ADD}


class AddedOne(Result, frozen=True):
    id: str  # of the last stage, for a chain
    title: str
    state: State
    stages: list[Brief]
    reasons: list[Explanation]  # of the first stage

    def describe(self) -> Text:
        status = joined((reason.describe() for reason in self.reasons), " ")
        if not self.stages:
            return lines(say("Added `{}` {}", self.id, self.title), status)
        chain = joined(say("{} `{}`", stage.stage, stage.id) for stage in self.stages)
        first = say("{}: {}", str(self.stages[0].stage).title(), status)
        return lines(say("Added `{}` {}", self.id, self.title), say("Stages: {}.", chain), first)


class NewTask(Struct, frozen=True):
    id: str


class AddedMany(Result, frozen=True):
    tasks: list[NewTask]

    def describe(self) -> Text:
        return say("Added {}.", count(len(self.tasks), "task"))


class _Draft(NamedTuple):
    task: Task
    stages: tuple[str, ...]
    after: tuple[str, ...]


async def add(
    txn: Transaction,
    actor: Actor,
    given: FieldValues,
    after: tuple[str, ...] = (),
    stages: tuple[str, ...] = (),
    held: bool = False,
) -> Later[AddedOne]:
    draft = _draft(actor, given, after, stages, held)
    holders.clearance(txn, actor).require_for(draft.task)
    named = await lookup.resolve(txn, actor.tenant, draft.after)
    chain = _create(txn, draft, named, _follow_ups(txn, actor))
    threads.begin(txn, chain[-1], actor)

    def answer() -> AddedOne:
        latest = [txn.latest(task) for task in chain]
        return AddedOne(
            id=latest[-1].key,
            title=latest[-1].title,
            state=txn.model[Allocator].state_of(latest[-1]),
            stages=[brief(txn, it) for it in latest] if latest[0].chain else [],
            reasons=explain(txn.model[Allocator], latest[0]),
        )

    return Later(answer)


async def add_many(
    txn: Transaction, actor: Actor, tasks: object, project: str | None = None
) -> AddedMany:
    usual = {"project": project} if project else {}
    drafts: list[_Draft] = []
    clearance = holders.clearance(txn, actor)
    async for items in in_slices(nested.items_of("tasks", tasks, MOST_IN_A_BATCH)):
        try:
            for item in items:
                values = usual | nested.read_object(_ARGS, item, "title")
                drafts.append(_draft(actor, **bound(_draft, values)))
                clearance.require_for(drafts[-1].task)
        except Invalid as refusal:
            raise nested.placed(f"task {len(drafts) + 1}", refusal) from None
    named = await lookup.resolve(txn, actor.tenant, {name for it in drafts for name in it.after})
    added, follow_ups = list[NewTask](), _follow_ups(txn, actor)
    async for some in in_slices(drafts):
        added.extend(NewTask(_create(txn, draft, named, follow_ups)[-1].key) for draft in some)
    return AddedMany(tasks=added)


def _draft(
    actor: Actor,
    given: FieldValues,
    after: tuple[str, ...] = (),
    stages: tuple[str, ...] = (),
    held: bool = False,
) -> _Draft:
    task = fields.with_values(fields.blank(actor, held=held), given)
    return _Draft(task, chains.checked(stages) if stages else (), after)


def _create(
    txn: Transaction, draft: _Draft, named: Mapping[str, Task], follow_ups: FollowUps | None
) -> list[Task]:
    task, pipeline = draft.task, chains.pipeline_for(txn, draft.task.terms, draft.stages)
    stages = chains.stages_for(task.terms, pipeline) if pipeline else ()
    if follow_ups:
        task = follow_ups.admit(task, [it.stage for it in stages or [task.terms]])
    chain = chains.add(txn, task, stages) if stages else [lifecycle.add(txn, task)]
    if draft.after:
        graph.relink(txn, chain[0], (), [named[name] for name in draft.after])
    if task.hold is HoldKind.APPROVAL and not follow_ups:
        escalation.ask(txn, chain[-1])
    return chain


def _follow_ups(txn: Transaction, actor: Actor) -> FollowUps | None:
    return None if actor.lease is None else FollowUps(txn, actor.lease)
