"""The hub processes that serve one seat, and which of them leads.

Each one records a pulse. Whichever finds another silent strikes it off, and takes the lead if that
leaves it vacant. A leader's transactions check its term, so one that thaws can decide nothing.
"""

from typing import ClassVar

from bot.errors import Refusal
from bot.policy import Timing
from bot.tables import Row
from bot.transaction import Transaction

_PULSES_MISSED = 4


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


async def pulse(txn: Transaction, name: str) -> int | None:
    """Say that this replica is alive. Return its term, if it leads."""
    others = await roster(txn)
    ours = others.pop(name, None)
    live = []
    for other in others.values():
        if _is_live(txn, other):
            live.append(other)
        else:
            _strike_off(txn, other)
    if stranger := next((other for other in live if other.seat != txn.policy.seat), None):
        raise Refusal("Seat {} is on it. Give each seat its own DATABASE_URL.", stranger.seat)
    ours = ours or txn.insert(Replica(txn.next_id(Replica), name, txn.policy.seat, txn.now))
    if ours.term is None and all(other.term is None for other in live):
        ours = _take_the_lead(txn, ours)
    return txn.ensure(ours, seen_at=txn.now).term


async def leave(txn: Transaction, name: str) -> None:
    if ours := (await roster(txn)).get(name):
        _strike_off(txn, ours)


async def require_term(txn: Transaction, term: int) -> None:
    if all(replica.term != term for replica in (await roster(txn)).values()):
        raise Deposed("Another replica has taken the lead.")


def _is_live(txn: Transaction, replica: Replica) -> bool:
    # The clock can step either way. A pulse from the future must not keep the lead for ever.
    silence = abs(txn.now - replica.seen_at)
    return txn.store.is_shared and silence < _PULSES_MISSED * pulse_seconds(txn.policy.timing)


def _strike_off(txn: Transaction, replica: Replica) -> None:
    txn.delete(replica)
    for id in replica.sending:
        if notice := txn.model.outbox.notices.rows.get(id):
            txn.update(notice, attempts=notice.attempts + 1)  # it may have landed


def _take_the_lead(txn: Transaction, replica: Replica) -> Replica:
    for board in txn.model.bridge.boards:
        txn.ensure(board, cold=True)  # the last leader's last call may or may not have landed
    return txn.update(replica, term=txn.model.revision + 1)
