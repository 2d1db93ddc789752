"""Sharing out a change to many tasks, so that each turn is short."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.backlog import Backlog

T = TypeVar("T")

TASKS_PER_TURN = 1_000  # a change to no more than this is one transaction

_EDGES_PER_TASK = 2  # that cost as much to change


class _EdgeCount(Struct):
    task: int
    edges: int


async def of(
    txn: Transaction,
    items: Sequence[T],
    task_of: Callable[[T], int],
    *,
    with_edges: bool,
    extra_edges: Callable[[T], int] = lambda item: 0,
) -> AsyncIterator[list[T]]:
    """Heartbeats and renewals can see the tasks that are leased, so those share the last turn."""
    lease_of, most = txn.model[Backlog].lease_of, TASKS_PER_TURN * _EDGES_PER_TASK
    portion, leased, weight = list[T](), list[T](), 0
    async for some in in_slices(items):
        ids = list(map(task_of, some))
        counted = await txn.store.select(_EdgeCount, "edge_counts", ids) if with_edges else ()
        edges = {it.task: it.edges for it in counted}
        for id, item in zip(ids, some, strict=True):
            if id in lease_of:
                leased.append(item)
                continue
            portion.append(item)
            weight += _EDGES_PER_TASK + edges.get(id, 0) + extra_edges(item)
            if weight >= most:
                yield portion
                portion, weight = [], 0
    for rest in filter(None, (portion, leased)):
        yield rest
