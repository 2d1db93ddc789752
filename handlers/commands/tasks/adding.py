"""Adding tasks: one, a chain of stages, or a batch."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.operations import Later
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.explain import Explanation, explain
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, graph, lifecycle, lookup
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import Stage, Terms
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.binding import bound
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import fields
from onelane.handlers.commands.tasks.declarations import ADD, STAGES
from onelane.handlers.commands.tasks.fields import FieldValues
from onelane.handlers.commands.tasks.views import Brief, brief

MOST_IN_A_BATCH = 10_000

_MOST_STAGES = 20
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
    stages: list[Terms]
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
    chain = _create(txn, draft, await lookup.resolve(txn, actor.tenant, draft.after))

    def answer() -> AddedOne:
        latest = [txn.latest(task) for task in chain]
        return AddedOne(
            id=latest[-1].key,
            title=latest[-1].title,
            state=txn.model[Allocator].state_of(latest[-1]),
            stages=[brief(txn, it) for it in latest] if draft.stages else [],
            reasons=explain(txn.model[Allocator], latest[0]),
        )

    return Later(answer)


async def add_many(txn: Transaction, actor: Actor, tasks: object) -> AddedMany:
    drafts: list[_Draft] = []
    async for items in in_slices(nested.items_of("tasks", tasks, MOST_IN_A_BATCH)):
        try:
            for item in items:
                values = nested.read_object(_ARGS, item, "title")
                drafts.append(_draft(actor, **bound(_draft, values)))
        except Invalid as refusal:
            raise nested.placed(f"task {len(drafts) + 1}", refusal) from None
    named = await lookup.resolve(txn, actor.tenant, {name for it in drafts for name in it.after})
    added: list[NewTask] = []
    async for some in in_slices(drafts):
        added.extend(NewTask(_create(txn, draft, named)[-1].key) for draft in some)
    return AddedMany(tasks=added)


def _draft(
    actor: Actor,
    given: FieldValues,
    after: tuple[str, ...] = (),
    stages: tuple[str, ...] = (),
    held: bool = False,
) -> _Draft:
    task = fields.with_values(fields.blank(actor, held=held), given)
    return _Draft(task, _stages(task.terms, stages) if stages else [], after)


def _stages(terms: Terms, words: tuple[str, ...]) -> list[Terms]:
    """`review:senior` is a review stage that needs `senior`, in place of the task's own needs."""
    chain = []
    for word in STAGES if words == ("all",) else nested.items_of("stages", words, _MOST_STAGES):
        name, *needs = word.split(":")
        if name not in STAGES or "" in needs:
            raise Invalid("There is no stage “{}”. Choose from {}.", word, ", ".join(STAGES))
        chain.append(chains.at_stage(terms, Stage(name), set(needs or terms.demand.needs)))
        terms = replace(terms, demand=replace(terms.demand, target=None))  # --to is for the first
    return chain


def _create(txn: Transaction, draft: _Draft, named: Mapping[str, Task]) -> list[Task]:
    if draft.stages:
        chain = chains.add(txn, draft.task, draft.stages)
    else:
        chain = [lifecycle.add(txn, draft.task)]
    graph.relink(txn, chain[0], (), [named[name] for name in draft.after])
    return chain
