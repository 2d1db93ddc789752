"""Adding tasks. A task is a prompt that an agent will run, so a non-member's arrives held."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Invalid
from onelane.bot.core.operations import Later
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.explain import Explanation, explain
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import graph, lifecycle, lookup
from onelane.bot.tasks.rows import UNAPPROVED, State, Task
from onelane.bot.tasks.terms import Stage, Terms
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import fields
from onelane.handlers.commands.tasks.declarations import ADD, STAGES
from onelane.handlers.commands.tasks.views import Brief, brief

MOST_IN_A_BATCH = 10_000

_MOST_STAGES = 20
_ARGS = {arg.name: arg for arg in ADD}


class Added(Result, frozen=True):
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
    fields: dict[str, Any]
    stages: list[Terms]
    after: tuple[str, ...]


async def add(txn: Transaction, actor: Actor, **values: Any) -> Later[Added]:
    draft = _draft(actor, values)
    chain = _create(txn, actor, draft, await lookup.resolve(txn, actor.tenant, draft.after))

    def answer() -> Added:
        latest = [txn.latest(task) for task in chain]
        return Added(
            id=latest[-1].key,
            title=latest[-1].title,
            state=txn.model[Allocator].state_of(latest[-1]),
            stages=[brief(txn, it) for it in latest] if draft.stages else [],
            reasons=explain(txn.model[Allocator], latest[0]),
        )

    return Later(answer)


async def add_many(txn: Transaction, actor: Actor, tasks: object) -> AddedMany:
    drafts: list[_Draft] = []
    async for items in in_slices(fields.items_of("tasks", tasks, MOST_IN_A_BATCH)):
        try:
            for item in items:
                drafts.append(_draft(actor, fields.read_object(_ARGS, item, "title")))
        except Invalid as refusal:
            raise fields.placed(f"task {len(drafts) + 1}", refusal) from None
    named = await lookup.resolve(txn, actor.tenant, {name for it in drafts for name in it.after})
    added: list[NewTask] = []
    async for some in in_slices(drafts):
        added.extend(NewTask(_create(txn, actor, draft, named)[-1].key) for draft in some)
    return AddedMany(tasks=added)


def initial_hold(actor: Actor, held: bool) -> str | None:
    if actor.role < Role.MEMBER:
        return UNAPPROVED
    return "it was added held" if held else None


def _draft(actor: Actor, values: fields.Values) -> _Draft:
    given = fields.task_fields(values, fields.plain_terms(actor.tenant))
    given["hold"] = initial_hold(actor, values.get("held", False))
    stages = _stages(given.pop("terms"), values["stages"]) if values.get("stages") else []
    return _Draft(given, stages, values.get("after", ()))


def _stages(terms: Terms, words: tuple[str, ...]) -> list[Terms]:
    """`review:senior` is a review stage that needs `senior`, in place of the task's own needs."""
    chain = []
    for word in STAGES if words == ("all",) else fields.items_of("stages", words, _MOST_STAGES):
        name, *needs = word.split(":")
        if name not in STAGES or "" in needs:
            raise Invalid("There is no stage “{}”. Choose from {}.", word, ", ".join(STAGES))
        chain.append(lifecycle.at_stage(terms, Stage(name), set(needs or terms.demand.needs)))
        terms = replace(terms, demand=replace(terms.demand, target=None))  # --to is for the first
    return chain


def _create(txn: Transaction, actor: Actor, draft: _Draft, named: Mapping[str, Task]) -> list[Task]:
    if draft.stages:
        chain = lifecycle.create_chain(txn, actor.name, stages=draft.stages, **draft.fields)
    else:
        chain = [lifecycle.create(txn, actor.name, **draft.fields)]
    graph.relink(txn, chain[0], (), [named[name] for name in draft.after])
    return chain
