"""The migration boundary. A backlog is planned whole, and only then written.

Both take many short transactions, so other work goes on meanwhile. See `intakes`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from onelane.bot.core import bulk
from onelane.bot.core.errors import Invalid, Unavailable
from onelane.bot.core.operations import Runner
from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import chains, cycles, editing, graph, lifecycle, lookup, portions
from onelane.bot.tasks.imports import drift, imported_chains, scopes, staged_imports, tracked
from onelane.bot.tasks.imports.import_orders import (
    REVEALS_PER_CHANGE,
    FollowTracker,
    HoldAbsent,
    RevealTasks,
    ReviseTasks,
    edges_of,
)
from onelane.bot.tasks.imports.import_plan import Entry, Plan
from onelane.bot.tasks.imports.staged_imports import Turns
from onelane.bot.tasks.rows import StagedImport, Task
from onelane.bot.tasks.source import BacklogSource
from onelane.bot.tasks.trust import Clearance

_SHORTEST_PREFIX = 4
_COUNTED_PER_TURN = 20_000
_COUNTER = re.compile(r"\D*\d{1,9}")  # T-12 is not short for T-120
_ISSUE = re.compile(r"\d{1,5}")


async def run(
    writer: Runner,
    tenant: str,
    entries: Sequence[Entry],
    by: Clearance,
    *,
    update: bool,
    dry_run: bool,
    lease: int | None = None,
    source: BacklogSource | None = None,
) -> Plan:
    """`lease` is that of the run which is importing, if one is."""
    most = 0
    async for some in in_slices(entries, _COUNTED_PER_TURN):
        most += await writer.decide(imported_chains.most_tasks, some)
    async with staged_imports.opened(writer, tenant, most) as turns:
        scope = source and await scopes.identify(turns, source, entries)
        drifted = source and scope and await drift.follow(turns, source, scope, entries)
        plan = await _plan(turns, entries)
        plan.absent, plan.renumbered = drifted or ([], 0)
        plan.holds_absent = bool(source and source.is_whole and not by.actor.is_run)
        gone = [it.id for it in plan.absent if plan.holds_absent]
        if len(plan.new) > most:
            raise Unavailable("A project's pipeline changed during the import. Run it again.")
        if update:
            plan.updates = plan.changed
        elif source:  # what its tracker has changed, and not what people here have
            plan.changed = [it for it in plan.changed if not tracked.is_old_news(it)]
            plan.updates = [] if by.actor.is_run else plan.changed
        async for some in in_slices(plan.new):
            for entry in some:
                by.require_for(entry.draft)
        if plan.updates and (dry_run or plan.new):
            await turns.change(partial(_rehearse, plan.new, plan.updates, by))
        if dry_run:
            await turns.change(partial(_closing, turns.staged, 0, (), (), by))
        else:
            if scope:
                await turns.take(scopes.remember, scope)
            if lease is not None:
                await turns.take(imported_chains.admit_follow_ups, lease, plan.new)
            await _write(turns, plan.new)
            await turns.change(
                partial(_closing, turns.staged, len(plan.new), plan.updates, gone, by)
            )
    return plan


async def _plan(turns: Turns, records: Sequence[Entry]) -> Plan:
    plan, entries = Plan(), list[Entry]()
    async for some in in_slices(records):
        entries += await turns.take(imported_chains.staged, turns.staged.tenant, some)
    named = _by_name(entries)
    for entry in entries:
        entry.id = entry.existing.id if entry.existing else turns.staged.first_task + len(plan.new)
        if entry.existing is None:
            plan.new.append(entry)
    if found := imported_chains.group(named):
        async for some_chains in in_slices(found):
            for stages in some_chains:
                imported_chains.join(stages)
        plan.new.sort(key=attrgetter("id"))
    await _resolve(turns, named, plan)
    async for some in in_slices(entry for entry in entries if entry.existing):
        plan.changed += await turns.take(_differing, some)
    plan.records = sum(not entry.is_implied for entry in entries)
    await cycles.refuse_among_new(*_proposal(plan.new))
    return plan


async def _write(turns: Turns, new: Sequence[Entry]) -> None:
    """Every task comes before any edge, since an edge may point forward."""
    made: dict[int, Task] = {}
    async for some in in_slices(new):
        made |= await turns.take(_create, turns.staged, some)
        for entry in some:
            entry.draft = made[entry.id]  # which frees the draft's memory for the next slice
    async for pairs in in_slices((entry.id, id) for entry in new for id in entry.prerequisites):
        await turns.take(_link, pairs, made)


async def _create(
    txn: Transaction, staged: StagedImport, entries: Sequence[Entry]
) -> dict[int, Task]:
    txn.update(staged, written=txn.latest(staged).written + len(entries))
    return {it.id: lifecycle.store(txn, it.draft, it.id, it.name) for it in entries}


async def _link(
    txn: Transaction, pairs: Sequence[tuple[int, int]], made: Mapping[int, Task]
) -> None:
    older = await lookup.by_id(txn, Task, (id for _, id in pairs if id not in made))
    for task, prerequisite in pairs:
        graph.link(txn, made[task], made.get(prerequisite) or older[prerequisite])


async def _check(
    txn: Transaction, new: Sequence[Entry], updates: Sequence[Entry], by: Clearance
) -> None:
    async for some in in_slices(updates):
        current = await lookup.by_id(txn, Task, (entry.id for entry in some))
        edges = await edges_of(txn, [it for it in some if current[it.id].chain])
        for entry in some:
            task = current[entry.id]
            editing.check(txn, task, wanted := entry.wanted(task))
            by.require_to_change(task, wanted, relinked=True)
            had = {edge.prerequisite for edge in edges.get(task.id, ())}
            await chains.check_shape(txn, task, wanted, had.difference(entry.prerequisites))
    await cycles.refuse(txn, *_proposal([*new, *updates]))


async def _rehearse(
    new: Sequence[Entry], updates: Sequence[Entry], by: Clearance, txn: Transaction
) -> Sequence[bulk.BulkOrder]:
    """Refuse before anything is written."""
    _require_turns_for(txn, len(new), len(updates))
    await _check(txn, new, await tracked.alterable(txn, updates), by)
    return ()


async def _closing(
    staged: StagedImport,
    new: int,
    updates: Sequence[Entry],
    gone: Sequence[int],
    by: Clearance,
    txn: Transaction,
) -> Sequence[bulk.BulkOrder]:
    """The old tasks were not hidden, so they may have changed since the rehearsal."""
    _require_turns_for(txn, new, len(updates) + len(gone))
    updates = await tracked.alterable(txn, updates)
    await _check(txn, (), updates, by)
    name = by.actor.name
    return (
        ReviseTasks(updates, name),
        RevealTasks(staged.id, new),
        FollowTracker(updates, name),
        HoldAbsent(gone, name),
    )


def _require_turns_for(txn: Transaction, new: int, updates: int) -> None:
    if new / REVEALS_PER_CHANGE + updates > portions.TASKS_PER_TURN:
        bulk.require_turns(txn)


def _proposal(entries: Iterable[Entry]) -> tuple[cycles.Proposal, cycles.Namer]:
    by_id = {entry.id: entry for entry in entries}
    return (
        {id: entry.prerequisites for id, entry in by_id.items()},
        lambda id: f"{by_id[id].name} ({by_id[id].place})" if id in by_id else None,
    )


def _by_name(entries: Iterable[Entry]) -> dict[str, Entry]:
    named: dict[str, Entry] = {}
    for entry in entries:
        if (first := named.setdefault(entry.name, entry)) is not entry:
            raise Invalid(
                "{}: the id `{}` is already used on {}. Give each task its own.",
                *(entry.place.capitalize(), entry.name, first.place),
            )
    return named


def _may_expand(name: str, full: str, is_the_files: bool) -> bool:
    """A short number is a missing issue's, whichever of the hub's ids happens to begin with it."""
    is_numbered = _COUNTER.fullmatch(full) if is_the_files else _ISSUE.fullmatch(name)
    return len(name) >= _SHORTEST_PREFIX and not is_numbered


async def _resolve(turns: Turns, named: dict[str, Entry], plan: Plan) -> None:
    ids = {name: entry.id for name, entry in named.items()}
    strangers: set[str] = set()
    async for entries in in_slices(named.values()):
        strangers.update(name for entry in entries for name in entry.after if name not in ids)
    stored: dict[str, list[Task]] = {}
    async for names in in_slices(strangers):
        stored |= await turns.take(lookup.candidates, turns.staged.tenant, names)
    ordered = sorted(name for name in named if not named[name].is_tracked) if strangers else []
    for name, found in stored.items():
        meanings = {task.id: task.key for task in found}
        if not any(name in (task.key, task.source) for task in found):
            start = bisect_left(ordered, name)
            longer = (full for full in ordered[start : start + 2] if full.startswith(name))
            meanings.update((named[full].id, full) for full in longer)
            full = next(iter(meanings.values()), "")
            if len(meanings) != 1 or not _may_expand(name, full, is_the_files=not found):
                continue
            plan.expanded[name] = full
        [ids[name]] = meanings
    async for entries in in_slices(named.values()):
        for entry in entries:
            entry.prerequisites = tuple({ids[name]: 0 for name in entry.after if name in ids})
            if strangers and (unresolved := tuple(it for it in entry.after if it not in ids)):
                entry.draft = replace(entry.draft, unresolved=unresolved)


async def _differing(txn: Transaction, entries: Sequence[Entry]) -> list[Entry]:
    edges = await edges_of(txn, entries)
    return [
        entry
        for entry in entries
        if {edge.prerequisite for edge in edges[entry.id]} != set(entry.prerequisites)
        or (entry.existing and editing.differences(entry.existing, entry.wanted(entry.existing)))
    ]
