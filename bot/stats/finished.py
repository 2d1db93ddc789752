"""The work that has landed, been done or failed lately. A chain counts once."""

from collections.abc import Collection
from functools import partial

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.rows import State, Task

EVERY = 2**31 - 1


class FinishedCounts(Struct, frozen=True):
    done: int
    failed: int
    landed: int  # of those done


class _Total(Struct):
    tasks: int


async def latest(
    txn: Transaction, tenant: str, since: float, states: Collection[State], most: int, skip: int = 0
) -> list[Task]:
    found, end = list[Task](), min(skip + most, EVERY)
    for state in states:
        found += await txn.store.select(Task, "finished_since", tenant, since, state, end)
    return sorted(found, key=lambda it: (it.finished_at, it.id), reverse=True)[skip:end]


async def counts(txn: Transaction, tenant: str, since: float, most: int = EVERY) -> FinishedCounts:
    """Each stops at `most`."""
    select = partial(txn.store.select, _Total)
    [done] = await select("finished_count", tenant, since, State.DONE, most)
    [failed] = await select("finished_count", tenant, since, State.FAILED, most)
    [landed] = await select("landed_count", tenant, since, most) if done.tasks else [done]
    return FinishedCounts(done.tasks, failed.tasks, landed.tasks)
