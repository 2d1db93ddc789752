"""Idempotency keys: proof that a request has already run, with what it answered."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

from onelane.bot.core.operations import InTurns, Later, Operation, Promised, answer_of
from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction

T = TypeVar("T")
U = TypeVar("U")

KEPT_SECONDS = 2 * 86400


class Receipt(Row, frozen=True):
    table: ClassVar[str] = "receipts"
    account: str
    key: str
    answer: str
    created_at: float


async def find(txn: Transaction, account: str, key: str) -> Receipt | None:
    found = txn.pending(Receipt, lambda receipt: receipt.key == key and receipt.account == account)
    found = found or await txn.store.select(Receipt, "receipt", account, key)
    return found[0] if found else None


def keep(txn: Transaction, account: str, key: str, answer: str = "") -> None:
    txn.insert(Receipt(txn.next_id(Receipt), account, key, answer, txn.now))


def once(
    account: str, key: str, operation: Operation[T], conclude: Callable[[Transaction, T], U]
) -> Operation[U | None]:
    """The receipt, the effect and the conclusion are committed together. A repeat gives None."""

    async def run(txn: Transaction) -> Promised[U | None]:
        if await find(txn, account, key):
            return None
        outcome = await operation(txn)
        if isinstance(outcome, InTurns):
            return outcome.then(partial(once, account, key, conclude=conclude))
        keep(txn, account, key)
        return Later(lambda: conclude(txn, answer_of(outcome)))

    return run
