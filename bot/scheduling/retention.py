"""Summing what has finished, and forgetting what finished long ago, a slice at a time."""

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import rollups

_ROWS_PER_SLICE = 2_000
_RECORDS = (
    "events",
    "rounds",
    "rollups",
    "deliveries",
    "collisions",
    "signals",
    "observations",
    "occurrences",
)


class _Id(Struct):
    id: int


async def prune(txn: Transaction) -> bool:
    """Delete one slice, and sum one period. True means that there may be more."""
    state, before = txn.model[Allocator], txn.now - txn.policy.retention_seconds
    deleted = [await txn.execute(f"forget_{it}", before, _ROWS_PER_SLICE) for it in _RECORDS]
    if (
        not state.backlog.staged_imports.rows
    ):  # an import relies on the tasks that its earlier turns found
        deleted.append(await _forget_tasks(txn, before))
    for agent in state.agents:
        if not agent.fresh and agent.seen_at < before:
            agents.leave(txn, agent, agent.name)
    return await rollups.sum_next(txn, before) or _ROWS_PER_SLICE in deleted


async def _forget_tasks(txn: Transaction, before: float) -> int:
    old = await txn.store.select(_Id, "forgettable_tasks", before, _ROWS_PER_SLICE)
    if ids := [task.id for task in old]:
        for query in ("forget_edges", "forget_runs", "forget_leases", "forget_tasks"):
            await txn.execute(query, ids)
    return len(ids)
