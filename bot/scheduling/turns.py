"""A branch's turn, which all of one lander's leases there share.

It stays one reservation, in the name of the oldest of them, and lasts until the last has ended.
"""

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.rows import Landing, Reservation
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Lease


def join(txn: Transaction, lease: Lease, resource: str) -> None:
    turn = txn.model[Allocator].reserved.get((lease.tenant, resource))
    if turn is None:
        id, holder = txn.next_id(Reservation), (lease.id, lease.task, lease.agent)
        turn = txn.insert(Reservation(id, lease.tenant, resource, *holder, moved_at=txn.now))
    txn.insert(Landing(lease.id, turn.id, lease.agent))


def leave(txn: Transaction, landing: Landing, *, is_decided: bool) -> None:
    """If this was the last, the turn is left in its name, to be freed with its other resources."""
    state = txn.model[Allocator]
    txn.delete(landing)
    if others := state.landings_on[landing.turn]:
        turn, heir = state.reservations[landing.turn], state.leases[next(iter(others)).id]
        moved_at, told = (txn.now, None) if is_decided else (turn.moved_at, turn.told)
        txn.ensure(turn, lease=heir.id, task=heir.task, moved_at=moved_at, told=told)
