"""Changing tasks and their edges."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.diagnosis.explain import Explanation, explain
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, cycles, editing, graph, lifecycle, lookup
from onelane.bot.tasks.events import Edited
from onelane.bot.tasks.fields import FIELDS
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Edge, State, Task
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.schedules import timing
from onelane.handlers.commands.tasks import fields, holders
from onelane.handlers.commands.tasks.fields import FieldValues
from onelane.handlers.commands.tasks.views import Brief, brief


class Updated(Result, frozen=True):
    task: Brief
    reasons: list[Explanation]

    def describe(self) -> Text:
        reasons = (reason.describe() for reason in self.reasons)
        return lines(say("Updated {}", self.task.describe()), *reasons)


class Packaged(Result, frozen=True):
    ids: list[str]

    def describe(self) -> Text:
        return say("Packaged {}.", count(len(self.ids), "task"))


@dataclass(slots=True)
class _Revision:
    task: Task
    wanted: Task
    edges: list[Edge] = field(default_factory=list)
    after: set[int] = field(default_factory=set)


async def edit(
    txn: Transaction,
    actor: Actor,
    id: str,
    given: FieldValues,
    after: tuple[str, ...] | None = None,
    add_after: tuple[str, ...] = (),
    drop_after: tuple[str, ...] = (),
    clear: tuple[str, ...] = (),
    at: str | None = None,
    zone: str | None = None,
) -> Later[Updated]:
    values = {name: None for name in clear if name in FIELDS} | given
    if after is None and "after" in clear:
        after = ()
    timetable = timing.timetable_for(txn, actor, timing.When(at=at, zone=zone))
    if not (values or add_after or drop_after or timetable) and after is None:
        raise Invalid('Say what to change, such as `--priority 5` or `--title "..."`.')
    task = await lookup.task_named(txn, actor.tenant, id)
    stages = await _revisions(txn, await lookup.covered_by(txn, task))
    shared = {name: value for name, value in values.items() if FIELDS[name].given.whole_chain}
    dropped = await _ids(txn, actor, drop_after)
    first = next(iter(stages.values()))
    if after is not None:
        own_chain = {it.id for it in await lookup.stages_of(txn, task)}
        first.after = await _ids(txn, actor, after) | (first.after & own_chain)
        first.wanted = replace(first.wanted, unresolved=None)
    first.after |= await _ids(txn, actor, add_after)
    for stage in stages.values():
        stage.wanted = fields.with_values(stage.wanted, values if stage.task is task else shared)
        stage.after -= dropped
    await _revise(txn, actor, stages)
    if timetable and timetable.start:
        _postpone(txn, txn.latest(first.task), timetable.start, timetable.zone, actor.name)
    if "budget" in values:
        await budgets.set_for_chain(txn, task, values["budget"], actor.name)
        for it in await lookup.stages_of(txn, task):
            await budgets.release_if_covered(txn, it, actor.name)
    return _edited(txn, task)


async def repair(
    txn: Transaction, actor: Actor, id: str, after: tuple[str, ...] = (), drop: bool = False
) -> Later[Updated]:
    task = await lookup.task_named(txn, actor.tenant, id)
    if not task.unresolved:
        raise Refusal("{} has no repair finding. See `/allocate why {}`.", label(task), task.key)
    if bool(after) == drop:
        raise Invalid("Give either `--after ID` for what was meant, or `--drop`.")
    revisions = await _revisions(txn, [task])
    revisions[task.id].after |= await _ids(txn, actor, after)
    revisions[task.id].wanted = replace(task, unresolved=None)
    await _revise(txn, actor, revisions)
    return _edited(txn, task)


async def package(
    txn: Transaction,
    actor: Actor,
    ids: tuple[str, ...],
    priority: int | None = None,
    after: tuple[str, ...] = (),
    in_order: bool = False,
) -> Packaged:
    """A package has no scheduler of its own, and so no state: only priority and edges."""
    if priority is None and not after and not in_order:
        raise Invalid("Give `--priority N`, `--after ID` or `--in-order`.")
    named = await lookup.resolve(txn, actor.tenant, ids)
    members = {task.id: await lookup.covered_by(txn, task) for task in named.values()}
    revisions = await _revisions(txn, (task for stages in members.values() for task in stages))
    common = await _ids(txn, actor, after)
    for stages in members.values():
        revisions[stages[0].id].after |= common
    for earlier, later in pairwise(members) if in_order else ():
        revisions[members[later][0].id].after.add(earlier)
    if priority is not None:
        for revision in revisions.values():
            revision.wanted = replace(revision.task, priority=priority)
    await _revise(txn, actor, revisions)
    return Packaged(ids=[stages[-1].key for stages in members.values()])


def _postpone(txn: Transaction, task: Task, start: float, zone: str, by: str) -> None:
    if (state := txn.model[Allocator].state_of(task)) is not State.OPEN:
        now = "running" if state is State.LEASED else state
        raise Refusal("{} is {}. --at is for a task that is waiting.", label(task), now)
    lifecycle.note(txn, task, Edited(task.id, by, ("at",)))
    not_before = None if txn.due(start) else start
    txn.update(task, starts_at=start, not_before=not_before, start_zone=zone)


async def _ids(txn: Transaction, actor: Actor, names: tuple[str, ...]) -> set[int]:
    return {task.id for task in (await lookup.resolve(txn, actor.tenant, names)).values()}


async def _revisions(txn: Transaction, tasks: Iterable[Task]) -> dict[int, _Revision]:
    """Each starts as the task stands."""
    revisions = {task.id: _Revision(task, task) for task in tasks}
    for edge in await lookup.edges_of(txn, revisions):
        revisions[edge.task].edges.append(edge)
        revisions[edge.task].after.add(edge.prerequisite)
    return revisions


async def _revise(txn: Transaction, actor: Actor, revisions: dict[int, _Revision]) -> None:
    for it in revisions.values():
        if it.task.state is State.DONE:
            raise Refusal("{} is done, and stays as it was. Add a new task.", label(it.task))
        relinked = it.after != {edge.prerequisite for edge in it.edges}
        holders.clearance(txn, actor).require_to_change(it.task, it.wanted, relinked=relinked)
        editing.check(txn, it.task, it.wanted)
        dropped = {edge.prerequisite for edge in it.edges} - it.after
        await chains.check_shape(txn, it.task, it.wanted, dropped)
    wanted = {id: it.after for id, it in revisions.items()}
    if any(it.after - {edge.prerequisite for edge in it.edges} for it in revisions.values()):
        await cycles.refuse(txn, wanted)
    known = await lookup.by_id(txn, Task, set().union(*wanted.values()))
    for it in revisions.values():
        prerequisites = [known[id] for id in sorted(it.after)]
        relinked = graph.relink(txn, it.task, it.edges, prerequisites)
        editing.revise(txn, it.task, it.wanted, actor.name, relinked=relinked)
        leases.tell_of_edit(txn, it.task, actor.name)


def _edited(txn: Transaction, task: Task) -> Later[Updated]:
    def answer() -> Updated:
        latest = txn.latest(task)
        return Updated(task=brief(txn, latest), reasons=explain(txn.model[Allocator], latest))

    return Later(answer)
