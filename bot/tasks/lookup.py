"""Finding rows that may have left memory, and the one place where a prefix becomes a task."""

import asyncio
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator, Collection, Iterable
from itertools import islice
from typing import NamedTuple

from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.core.slices import in_slices
from onelane.bot.core.tables import R
from onelane.bot.core.text import Text, joined, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Edge, Lease, State, Task

KEY_LENGTH = 14
SCHEDULE_PREFIX = "sch-"
TASKS_PER_PAGE = 1_000

_PREFIX = re.compile(rf"[0-9a-f]{{1,{KEY_LENGTH - 1}}}")
_CANDIDATES_SHOWN = 5
_NAMES_PER_QUERY = 5_000
_IDS_PER_PAGE = 25_000  # where no index passes over the tasks that are not wanted
_GIVEN_UP = {State.FAILED, State.CANCELLED}


class Page(NamedTuple):
    tasks: list[Task]  # there may be none, and still more to come
    onward: int | None  # the id after which the next page begins, if there may be one


async def by_id(txn: Transaction, kind: type[R], ids: Iterable[int]) -> dict[int, R]:
    resident, written = txn.model.tables[kind].rows, txn.changes.after(kind)
    found = {id: resident.get(id) or written.get(id) for id in ids}
    missing = [id for id, row in found.items() if row is None]
    for start in range(0, len(missing), _NAMES_PER_QUERY):
        stored = await txn.store.rows(kind, missing[start : start + _NAMES_PER_QUERY])
        found.update((row.id, row) for row in stored)
    return {id: row for id, row in found.items() if row is not None}


async def edges_of(txn: Transaction, tasks: Collection[int]) -> list[Edge]:
    """Each task's are in order."""
    changed, stored = txn.changes.before(Edge), list[Edge]()
    async for some in in_slices(tasks):
        edges = await txn.store.select(Edge, "edges_of", some)
        stored += (edge for edge in edges if edge.id not in changed)
    wanted = set(tasks)
    return stored + txn.pending(Edge, lambda edge: edge.task in wanted)


async def leases_of(txn: Transaction, task: Task, most: int) -> list[Lease]:
    found = await txn.current(Lease, lambda it: it.task == task.id, "leases_of", task.id, most)
    return sorted(found, key=lambda lease: lease.id)[-most:]


async def stages_of(txn: Transaction, task: Task) -> list[Task]:
    """Its whole chain, in order; or itself alone."""
    if task.chain is None:
        return [task]
    found = await txn.current(Task, lambda it: it.chain == task.chain, "stages_of", task.chain)
    return sorted(_visible(txn, task.tenant, found), key=lambda it: (it.id == it.chain, it.id))


async def covered_by(txn: Transaction, task: Task) -> list[Task]:
    """What an id stands for. A chain goes by its last stage's, and its done stages are past."""
    if task.chain != task.id:
        return [task]
    stages = await stages_of(txn, task)
    return [*(it for it in stages if it.id != task.id and it.state is not State.DONE), task]


def are_in_memory(states: Iterable[State]) -> bool:
    return {State.OPEN, State.LEASED}.issuperset(states)


async def scan(
    txn: Transaction, tenant: str, states: Collection[State], after: int = 0
) -> AsyncIterator[Page]:
    """A tenant's tasks in these states, oldest first. No page takes long to find."""
    state, hidden = txn.model[Backlog], txn.model[Backlog].hidden(tenant)
    stored = {State.OPEN if it is State.LEASED else it for it in states}
    pages = _scan_memory if are_in_memory(states) else _scan_table
    async for tasks, onward in pages(txn, tenant, stored, after):
        shown = [task for task in tasks if state.state_of(task) in states and task.id not in hidden]
        yield Page(shown, onward)


async def _scan_memory(
    txn: Transaction, tenant: str, states: Collection[State], after: int
) -> AsyncIterator[Page]:
    rows = txn.model[Backlog].tasks.rows
    ids = sorted(rows) if states else []
    later = map(rows.__getitem__, islice(ids, bisect_right(ids, after), None))
    found = (task for task in later if task.tenant == tenant)
    while page := list(islice(found, TASKS_PER_PAGE)):
        yield Page(page, page[-1].id)
        await asyncio.sleep(0)


async def _scan_table(
    txn: Transaction, tenant: str, states: Collection[State], after: int
) -> AsyncIterator[Page]:
    written = txn.pending(Task, lambda task: task.tenant == tenant)
    newest = txn.model.last_ids.get(Task.table, 0)
    query, reach = "tasks_after", _IDS_PER_PAGE
    if _GIVEN_UP.issuperset(states):
        query, reach = "tasks_given_up_after", newest
    while after < newest:
        bounds = after, after + reach, list(states), TASKS_PER_PAGE
        stored = await txn.store.select(Task, query, tenant, *bounds)
        last = stored[-1].id if len(stored) == TASKS_PER_PAGE else after + reach
        page = {task.id: task for task in (*stored, *written) if after < task.id <= last}
        yield Page([page[id] for id in sorted(page)], last if last < newest else None)
        after = last


async def exactly(txn: Transaction, tenant: str, names: Collection[str]) -> dict[str, Task]:
    """Tasks by their full id, or by the id that they had in an imported file."""
    wanted, found = list(names), dict[int, Task]()
    for start in range(0, len(wanted), _NAMES_PER_QUERY):
        some = wanted[start : start + _NAMES_PER_QUERY]
        as_keys = json.dumps(dict.fromkeys(some), ensure_ascii=False)
        stored = await txn.store.select(Task, "tasks_named", tenant, some, as_keys)
        found.update((task.id, txn.latest(task)) for task in stored)
    found.update((task.id, task) for task in txn.pending(Task, lambda it: it.tenant == tenant))
    visible = _visible(txn, tenant, found.values())
    named = {task.source: task for task in visible if task.source}
    named.update((task.key, task) for task in visible)
    return {name: named[name] for name in names if name in named}


async def candidates(
    txn: Transaction, tenant: str, names: Collection[str]
) -> dict[str, list[Task]]:
    """For each name, a few of the tasks that it could mean."""
    exact = await exactly(txn, tenant, names) if names else {}
    found = {name: [exact[name]] if name in exact else [] for name in names}
    if prefixes := [name for name in names if name not in exact and _PREFIX.fullmatch(name)]:
        pending = txn.pending(Task, lambda it: it.tenant == tenant)
        written = {task.key: task for task in _visible(txn, tenant, pending)}
        keys = sorted(written)
        for prefix in prefixes:
            bounds = prefix, prefix + "g"
            stored = await txn.store.select(Task, "tasks_between", tenant, *bounds)
            low, high = (bisect_left(keys, bound) for bound in bounds)
            matching = {task.key: txn.latest(task) for task in stored}
            matching.update((key, written[key]) for key in keys[low:high][:_CANDIDATES_SHOWN])
            found[prefix] = _visible(txn, tenant, matching.values())
    return found


def _visible(txn: Transaction, tenant: str, tasks: Iterable[Task]) -> list[Task]:
    hidden = txn.model[Backlog].hidden(tenant)
    return [task for task in tasks if task.id not in hidden]


async def resolve(txn: Transaction, tenant: str, names: Collection[str]) -> dict[str, Task]:
    resolved = {}
    for name, tasks in (await candidates(txn, tenant, names)).items():
        if not tasks and name.startswith(SCHEDULE_PREFIX):
            raise NotFound(
                "`{}` is not a task's id. For schedules, see `/allocate schedule help`.", name
            )
        if not tasks:
            raise NotFound("No task has the id `{}`. `/allocate list` shows them.", name)
        if len(tasks) > 1:
            shown = joined(map(label, tasks[:_CANDIDATES_SHOWN]), "; ")
            raise Invalid("`{}` is ambiguous. Type more of the id: {}.", name, shown)
        resolved[name] = tasks[0]
    return resolved


async def task_named(txn: Transaction, tenant: str, name: str) -> Task:
    return (await resolve(txn, tenant, [name]))[name]


def label(task: Task) -> Text:
    stage = f" ({task.terms.stage})" if task.terms.stage else ""
    return say("`{}` {}{}", task.key, shortened(task.title, 80), stage)
