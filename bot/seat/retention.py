"""Forgetting the seat's own records. Episodes, tenures, claims and their timeline stay for good."""

from onelane.bot.core import receipts
from onelane.bot.core.transaction import Transaction

_ROWS_PER_SLICE = 5_000


async def prune(txn: Transaction) -> bool:
    """Delete one slice. True means that there may be more."""
    kept = {"forget_receipts": receipts.KEPT_SECONDS, "forget_alarms": txn.policy.retention_seconds}
    deleted = [await txn.execute(it, txn.now - kept[it], _ROWS_PER_SLICE) for it in kept]
    return _ROWS_PER_SLICE in deleted
