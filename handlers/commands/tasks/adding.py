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
from onelane.bot.schedules import registry
from onelane.bot.schedules.recurrence import Recurrence
from onelane.bot.scheduling.diagnosis.explain import Explanation, explain
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import adding, chains, lookup
from onelane.bot.tasks.asking import threads
from onelane.bot.tasks.follow_ups import FollowUps
from onelane.bot.tasks.rows import State, Task
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.binding import bound
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.base.zones import local_time
from onelane.handlers.commands.schedules import managing, timing
from onelane.handlers.commands.schedules.managing import ShownSchedule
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
    starts_at: float | None = None
    zone: str | None = None  # in which `--at` was read

    def describe(self) -> Text:
        status = joined(map(self._in_words, self.reasons), " ")
        if not self.stages:
            return lines(say("Added `{}` {}", self.id, self.title), status)
        chain = joined(say("{} `{}`", stage.stage, stage.id) for stage in self.stages)
        first = say("{}: {}", str(self.stages[0].stage).title(), status)
        return lines(say("Added `{}` {}", self.id, self.title), say("Stages: {}.", chain), first)

    def _in_words(self, reason: Explanation) -> Text:
        if reason.code is Code.SCHEDULED and self.starts_at and self.zone:
            return say("It will start {}.", local_time(self.starts_at, self.zone))
        return reason.describe()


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
    when: timing.When,
    after: tuple[str, ...] = (),
    stages: tuple[str, ...] = (),
    held: bool = False,
) -> Later[AddedOne] | Later[ShownSchedule]:
    draft = _draft(actor, given, after, stages, held)
    holders.clearance(txn, actor).require_for(draft.task)
    zone, start, recurrence = timing.timetable_for(txn, actor, when) or (None, None, None)
    if recurrence:
        return _add_schedule(txn, actor, draft, recurrence)
    if start and not txn.due(start):
        draft = draft._replace(
            task=replace(draft.task, starts_at=start, not_before=start, start_zone=zone)
        )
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
            starts_at=start,
            zone=zone,
        )

    return Later(answer)


def _add_schedule(
    txn: Transaction, actor: Actor, draft: _Draft, recurrence: Recurrence
) -> Later[ShownSchedule]:
    if draft.after:
        raise Invalid("A schedule cannot wait for other tasks. Leave out --after or --every.")
    schedule = registry.add(txn, actor, draft.task, draft.stages, recurrence)
    return Later(lambda: managing.shown(txn, txn.latest(schedule), managing.AddedSchedule))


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
    after = [named[name] for name in draft.after]
    return adding.add(txn, draft.task, draft.stages, after, follow_ups)


def _follow_ups(txn: Transaction, actor: Actor) -> FollowUps | None:
    return None if actor.lease is None else FollowUps(txn, actor.lease)
