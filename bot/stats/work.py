"""How work has been moving, and what waits. The reasons are the allocator's own."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import islice, pairwise

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.constraints import own_obstacles
from onelane.bot.scheduling.diagnosis.outlook import head_of, prospect, survey
from onelane.bot.scheduling.evaluate import shared_obstacles
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import rollups
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms

_PERIODS = 14
_WAITS_SAMPLED = 10_000
_NEEDS_MENDING = (Code.HELD, Code.REPAIR_FINDING, Code.DEPENDENCY_FAILED)


class _Wait(Struct):
    seconds: float


async def ready_to_lease(
    txn: Transaction, tenant: str, leases: int
) -> tuple[float, float] | tuple[None, None]:
    """The median and the p90 of the waits before the latest leases."""
    sample = await txn.store.select(_Wait, "lease_waits", tenant, min(leases, _WAITS_SAMPLED))
    waits = sorted(it.seconds for it in sample)
    return (waits[len(waits) // 2], waits[len(waits) * 9 // 10]) if waits else (None, None)


async def completions(txn: Transaction, tenant: str, seconds: float) -> list[int]:
    """Tasks completed in each equal period of the last `seconds`, oldest first."""
    starts = [txn.now - seconds * (1 - n / _PERIODS) for n in range(_PERIODS)]
    return [
        (await rollups.totals(txn, tenant, start, end)).completed
        for start, end in pairwise([*starts, txn.now + 1])
    ]


def waiting(state: Allocator, tenant: str) -> dict[Code, int]:
    """Every open task under the first reason why it is not running, commonest first."""
    seen, lines = survey(state, tenant), state.pools[tenant].lines
    reasons, runnable = Counter(seen.waiting), defaultdict[Demand, int](int)
    for terms, ranks in seen.runnable.items():
        runnable[terms.demand] += len(ranks)
    for demand, tasks in runnable.items():
        reasons[prospect(state, head_of(state, lines[demand]))] += tasks
    return dict(reasons.most_common())


def up_next(state: Allocator, tenant: str, most: int) -> tuple[list[Task], int]:
    """The first runnable tasks that only need a free slot, and their total. The rest are stuck."""
    queues = [
        ranks for terms, ranks in _staffed(state, tenant) if not shared_obstacles(state, terms)
    ]
    first = nlargest(most, (rank for ranks in queues for rank in ranks[-most:]))
    return [state.tasks[id_of(rank)] for rank in first], sum(map(len, queues))


async def set_aside(txn: Transaction, tenant: str, most: int) -> list[Task]:
    """The newest tasks that are held or have a repair finding."""
    return await txn.store.select(Task, "tasks_set_aside", tenant, most)


def stuck(
    state: Allocator, tenant: str, aside: list[Task], most: int
) -> tuple[list[tuple[Task, int]], int]:
    """Tasks that time alone will not start, and their total.

    There are a few of each sort, each with how many it stands for.
    """
    pool = state.pools[tenant]
    moving = sum(len(ranks) for it, ranks in _staffed(state, tenant) if not _is_stopped(state, it))
    total = pool.queued - moving + sum(pool.waiting[code] for code in _NEEDS_MENDING)
    held = (state.tasks.rows.get(task.id) for task in aside)
    parked = (state.tasks[id] for id in state.graph.broken)
    sorts: list[Iterator[tuple[Task, int]]] = [
        _stuck_queues(state, tenant) if moving < pool.queued else iter(()),
        ((task, 1) for task in parked if task.tenant == tenant and _is_parked(state, task)),
        ((task, 1) for task in held if task and task.id not in state.lease_of),
    ]
    found = {task.id: (task, like) for sort in sorts for task, like in islice(sort, most)}
    return [pair for id, pair in found.items() if id not in state.backlog.hidden(tenant)], total


def _is_parked(state: Allocator, task: Task) -> bool:
    return Code.DEPENDENCY_FAILED in own_obstacles(state.backlog, task)


def _has_agent(state: Allocator, demand: Demand) -> bool:
    fleet = state.pools[demand.tenant].fleet
    return bool(fleet.able(demand) & fleet.present)


def _staffed(state: Allocator, tenant: str) -> Iterator[tuple[Terms, list[int]]]:
    """The queues that some agent is there for, however many others there are."""
    pool = state.pools[tenant]
    for demand in pool.lines.keys() & pool.fleet.meetable():
        if _has_agent(state, demand):
            yield from pool.lines[demand].queues.items()


def _is_stopped(state: Allocator, terms: Terms) -> bool:
    obstacles = shared_obstacles(state, terms)
    return bool(obstacles) and any(it.code is not Code.RESOURCE_BUSY for it in obstacles)


def _stuck_queues(state: Allocator, tenant: str) -> Iterator[tuple[Task, int]]:
    for demand, line in state.pools[tenant].lines.items():
        for terms, ranks in line.queues.items():
            if _is_stopped(state, terms) or not _has_agent(state, demand):
                yield state.tasks[id_of(ranks[-1])], len(ranks)
