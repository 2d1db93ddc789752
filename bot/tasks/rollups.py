"""Totals of past work. Each ten minutes are summed once, so a week's totals read few rows."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from operator import add
from typing import ClassVar, NamedTuple

from msgspec import Struct

from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.rows import State, Task

SECONDS = 600


class Totals(NamedTuple):
    rounds: int
    assigned: int
    rejected: int
    most_unused: int
    completed: int
    failed: int
    seconds: float  # from added to done, summed over those completed


class Rollup(Row, frozen=True):
    """One tenant's totals. Between the first period and the last, no row means no work."""

    table: ClassVar[str] = "rollups"
    tenant: str
    started_at: float
    rounds: int
    assigned: int
    rejected: int
    most_unused: int
    completed: int
    failed: int
    seconds: float

    def totals(self) -> Totals:
        return Totals(*(getattr(self, name) for name in Totals._fields))


class _Moment(Struct):
    at: float | None


class _Bounds(Struct):
    first: float | None
    last: float | None


async def totals(txn: Transaction, tenant: str, start: float, end: float = math.inf) -> Totals:
    """From the periods that lie wholly inside, and from the tasks and rounds on either side."""
    select = partial(txn.store.select, Rollup)
    [summed] = await txn.store.select(_Bounds, "rollups_between", start, end - SECONDS)
    if summed.first is None or summed.last is None:
        parts = await select("work_between", start, end)
    else:
        parts = [
            *await select("work_between", start, summed.first),
            *await select("rollup_totals", tenant, summed.first, summed.last),
            *await select("work_between", summed.last + SECONDS, end),
        ]
    return _sum(part.totals() for part in parts if part.tenant == tenant)


async def sum_next(txn: Transaction, since: float) -> bool:
    """Sum the next period that saw work. True means that there may be more."""
    if not all(it.resident for it in txn.changes.before(Task).values()):
        return True  # a task has just been reopened, and the query would count it as failed
    [summed] = await txn.store.select(_Bounds, "rollups_between", since, math.inf)
    newest = [it.started_at for it in txn.pending(Rollup, lambda it: True)] + [summed.last or 0]
    unsummed = max(max(newest), _start_of(since)) + SECONDS
    [work] = await txn.store.select(_Moment, "first_work_since", unsummed)
    if work.at is None or work.at > txn.now - 2 * SECONDS:  # room for a clock that is set back
        return False
    start = _start_of(work.at)
    for it in await txn.store.select(Rollup, "work_between", start, start + SECONDS):
        txn.insert(Rollup(txn.next_id(Rollup), it.tenant, start, *it.totals()))
    return True


async def take_back_failures(txn: Transaction, reopened: Collection[Task]) -> None:
    """Pass the tasks as they were. One that is open again no longer counts as failed."""
    failures = Counter(
        (task.tenant, _start_of(task.finished_at))
        for task in reopened
        if task.state is State.FAILED and task.finished_at is not None
    )
    for key, failed in failures.items():
        for period in await txn.current(Rollup, partial(_is_at, key), "rollup_at", *key):
            txn.update(period, failed=period.failed - failed)


def _is_at(key: tuple[str, float], period: Rollup) -> bool:
    return (period.tenant, period.started_at) == key


def _start_of(moment: float) -> float:
    return moment // SECONDS * SECONDS


def _sum(parts: Iterable[Totals]) -> Totals:
    total = Totals(0, 0, 0, 0, 0, 0, 0.0)
    for part in parts:
        most_unused = max(total.most_unused, part.most_unused)
        total = Totals._make(map(add, total, part))._replace(most_unused=most_unused)
    return total
