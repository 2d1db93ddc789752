"""The work that has landed, been done or failed lately. A chain counts once."""

from collections.abc import Collection

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.rows import State, Task

EVERY = 2**31 - 1


class FinishedCounts(Struct, frozen=True):
    done: int
    failed: int
    landed: int  # of those done


async def latest(
    txn: Transaction, tenant: str, since: float, states: Collection[State], most: int, skip: int = 0
) -> list[Task]:
    return await txn.store.select(Task, "finished_since", tenant, since, list(states), most, skip)


async def counts(txn: Transaction, tenant: str, since: float, most: int = EVERY) -> FinishedCounts:
    """Of the latest `most`."""
    [found] = await txn.store.select(FinishedCounts, "finished_counts", tenant, since, most)
    return found
