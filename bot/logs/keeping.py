"""Adding to a run's output, within the limits for one run and for all."""

import math
from collections.abc import Sequence

from onelane.bot.core.transaction import Transaction
from onelane.bot.logs.rows import Extent, LogChunk, Logs, LogTotal
from onelane.bot.tasks.rows import Lease
from onelane.common.api import LOG_END_BYTES, LOG_START_BYTES
from onelane.common.printable import harmless
from onelane.common.redaction import redacted

MOST_BYTES = 256 << 20

_ROW_BYTES = 128
_ROWS_PER_SLICE = 500
_LAST_PLACE = 2**62


async def append(
    txn: Transaction, lease: Lease, agent: str, starts: int, ends: int, text: str
) -> None:
    """A chunk that is sent again, because its answer was lost, is kept once."""
    last = await extent_before(txn, lease.id, _LAST_PLACE)
    if last is not None and starts < last.ends:
        return
    text = redacted(harmless(text))
    place, weight = last.place + last.weight if last else 0, len(text.encode()) + _ROW_BYTES
    of_run = lease.task, lease.id, agent, txn.now
    txn.insert(LogChunk(txn.next_id(LogChunk), *of_run, starts, ends, place, weight, text))
    total = _add_to_total(txn, weight)
    if (middle_ends := place + weight - LOG_END_BYTES) > LOG_START_BYTES:
        middle = lease.id, LOG_START_BYTES, middle_ends
        total = await _forget(txn, await txn.store.select(Extent, "log_extents_between", *middle))
    if total > MOST_BYTES:
        await _forget(txn, await _oldest(txn, total - MOST_BYTES))


async def extent_before(txn: Transaction, lease: int, place: int) -> Extent | None:
    if new := txn.pending(LogChunk, lambda it: it.lease == lease and it.place < place):
        return Extent(new[-1].id, new[-1].ends, new[-1].place, new[-1].weight)
    return next(iter(await txn.store.select(Extent, "log_extent_before", lease, place)), None)


async def prune(txn: Transaction) -> bool:
    """Delete one slice. True means that there may be more."""
    before = txn.now - txn.policy.retention_seconds
    if old := await txn.store.select(Extent, "oldest_log_extents", before, _ROWS_PER_SLICE):
        await _forget(txn, old)
    return len(old) == _ROWS_PER_SLICE


async def _oldest(txn: Transaction, weight: int) -> list[Extent]:
    """Enough of them to weigh this much."""
    chosen, most = list[Extent](), min(weight // _ROW_BYTES + 1, _ROWS_PER_SLICE)
    for extent in await txn.store.select(Extent, "oldest_log_extents", math.inf, most):
        if weight > 0:
            chosen.append(extent)
            weight -= extent.weight
    return chosen


async def _forget(txn: Transaction, extents: Sequence[Extent]) -> int:
    await txn.execute("forget_log_chunks", [extent.id for extent in extents])
    return _add_to_total(txn, -sum(extent.weight for extent in extents))


def _add_to_total(txn: Transaction, weight: int) -> int:
    if (total := next(iter(txn.model[Logs].totals), None)) is None:
        return txn.insert(LogTotal(txn.next_id(LogTotal), weight)).weight
    return txn.update(total, weight=total.weight + weight).weight
