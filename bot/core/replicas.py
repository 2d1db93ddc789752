"""The hub processes that serve one seat, and which of them leads.

A leader's transactions check its term, so one that thaws can decide nothing.
"""

from typing import ClassVar

from onelane.bot.core.errors import Refusal
from onelane.bot.core.policy import Timing
from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction


class Replica(Row, frozen=True):
    table: ClassVar[str] = "replicas"
    name: str
    seat: str
    seen_at: float
    term: int | None = None  # the revision at which it took the lead
    sending: tuple[int, ...] = ()  # notices that no other replica may send


class Deposed(Refusal):
    code = "deposed"


def pulse_seconds(timing: Timing) -> float:
    """A leader is replaced one pulse after it is missed, which is well within a beat."""
    return min(timing.beat / 8, 3.0)


def patience_seconds(timing: Timing) -> float:
    """How long a silent replica may hold the database's lock."""
    return min(max(timing.beat / 4, 3.0), 10.0)


async def roster(txn: Transaction) -> dict[str, Replica]:
    return {row.name: row for row in await txn.current(Replica, lambda _: True, "replicas")}


async def require_term(txn: Transaction, term: int) -> None:
    if all(replica.term != term for replica in (await roster(txn)).values()):
        raise Deposed("Another replica has taken the lead.")
