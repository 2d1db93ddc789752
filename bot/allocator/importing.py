"""The migration boundary. A backlog is planned whole, and only then written."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.allocator import editing, graph, lookup, tasks
from bot.allocator.rows import Edge, State, Task
from bot.allocator.slices import in_slices
from bot.errors import Invalid
from bot.transaction import Transaction

_SHORTEST_PREFIX = 4
_COUNTER = re.compile(r"\D*\d{1,9}")  # T-12 is not short for T-120
_ISSUE = re.compile(r"\d{1,5}")


@dataclass(slots=True)
class Entry:
    place: str  # such as "line 7"
    name: str
    fields: dict[str, Any]  # of a `Task`
    after: tuple[str, ...]
    hold: str | None
    state: State
    last_stage: str | None = None  # of its chain
    id: int = 0
    existing: Task | None = None
    prerequisites: tuple[int, ...] = ()


@dataclass(slots=True)
class Plan:
    new: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)  # from the task that has its id
    unchanged: int = 0
    expanded: dict[str, str] = field(default_factory=dict)
    outside: dict[int, Task] = field(default_factory=dict)  # prerequisites that exist already
    edges: dict[int, list[Edge]] = field(default_factory=dict)  # of the tasks that exist already


async def plan(txn: Transaction, tenant: str, entries: Sequence[Entry], update: bool) -> Plan:
    """Changes nothing."""
    planned, named = Plan(), _by_name(entries)
    existing = await lookup.exactly(txn, tenant, named)
    next_id = txn.model.last_ids.get(Task.table, 0) + 1
    for entry in entries:
        entry.existing = existing.get(entry.name)
        entry.id = entry.existing.id if entry.existing else next_id + len(planned.new)
        if entry.existing is None:
            planned.new.append(entry)
    planned.outside = {task.id: task for task in existing.values()}
    _join_chains(named)
    await _resolve(txn, tenant, named, planned)
    await _compare(txn, [entry for entry in entries if entry.existing], planned)
    written = {entry.id: entry for entry in planned.new + (planned.changed if update else [])}
    for entry in planned.changed if update else ():
        if entry.existing:
            editing.check(txn, entry.existing, editing.differences(entry.existing, entry.fields))
    await graph.refuse_cycles(
        txn,
        {id: entry.prerequisites for id, entry in written.items()},
        lambda id: f"{written[id].name} ({written[id].place})" if id in written else None,
    )
    return planned


async def apply(txn: Transaction, planned: Plan, creator: str, update: bool) -> None:
    known = dict(planned.outside)
    async for entries in in_slices(planned.new):
        for entry in entries:
            known[entry.id] = tasks.create(
                txn,
                creator,
                source=entry.name,
                hold=entry.hold,
                state=entry.state,
                finished_at=None if entry.state is State.OPEN else txn.now,
                **entry.fields,
            )
    async for entries in in_slices(planned.new):
        for entry in entries:
            for id in entry.prerequisites:
                graph.link(txn, known[entry.id], known[id])
    async for entries in in_slices(planned.changed if update else ()):
        for entry in entries:
            task, prerequisites = known[entry.id], [known[id] for id in entry.prerequisites]
            graph.relink(txn, task, planned.edges.get(task.id, ()), prerequisites)
            editing.revise(txn, task, editing.differences(task, entry.fields))


def _by_name(entries: Iterable[Entry]) -> dict[str, Entry]:
    named: dict[str, Entry] = {}
    for entry in entries:
        if (first := named.setdefault(entry.name, entry)) is not entry:
            raise Invalid(
                "{}: the id `{}` is already used on {}. Give each task its own.",
                *(entry.place.capitalize(), entry.name, first.place),
            )
    return named


def _join_chains(named: dict[str, Entry]) -> None:
    for entry in named.values():
        if entry.last_stage is None:
            continue
        if (last := named.get(entry.last_stage)) is None:
            raise Invalid(
                "{}: its last stage, `{}`, is not in the file. Add it, or empty `last_stage`.",
                *(entry.place.capitalize(), entry.last_stage),
            )
        entry.fields["chain"] = last.fields["chain"] = last.id


def _may_expand(name: str, full: str, is_the_files: bool) -> bool:
    """A short number is a missing issue's, whichever of the hub's ids happens to begin with it."""
    is_numbered = _COUNTER.fullmatch(full) if is_the_files else _ISSUE.fullmatch(name)
    return len(name) >= _SHORTEST_PREFIX and not is_numbered


async def _resolve(txn: Transaction, tenant: str, named: dict[str, Entry], planned: Plan) -> None:
    ids = {name: entry.id for name, entry in named.items()}
    strangers: set[str] = set()
    async for entries in in_slices(list(named.values())):
        strangers.update(name for entry in entries for name in entry.after if name not in ids)
    ordered = sorted(named) if strangers else []
    for name, found in (await lookup.candidates(txn, tenant, strangers)).items():
        meanings = {task.id: task.key for task in found}
        if not any(name in (task.key, task.source) for task in found):
            start = bisect_left(ordered, name)
            longer = (full for full in ordered[start : start + 2] if full.startswith(name))
            meanings.update((named[full].id, full) for full in longer)
            full = next(iter(meanings.values()), "")
            if len(meanings) != 1 or not _may_expand(name, full, is_the_files=not found):
                continue
            planned.expanded[name] = full
        [ids[name]] = meanings
        planned.outside.update((task.id, task) for task in found)
    async for entries in in_slices(list(named.values())):
        for entry in entries:
            entry.prerequisites = tuple({ids[name]: 0 for name in entry.after if name in ids})
            unresolved = strangers and tuple(name for name in entry.after if name not in ids)
            entry.fields["unresolved"] = unresolved or None


async def _compare(txn: Transaction, known: Sequence[Entry], planned: Plan) -> None:
    async for entries in in_slices(known):
        for edge in await lookup.edges_of(txn, [entry.id for entry in entries]):
            planned.edges.setdefault(edge.task, []).append(edge)
        for entry in entries:
            task = planned.outside[entry.id]
            stored = {edge.prerequisite for edge in planned.edges.get(task.id, ())}
            differs = stored != set(entry.prerequisites) or editing.differences(task, entry.fields)
            if differs:
                planned.changed.append(entry)
            else:
                planned.unchanged += 1
