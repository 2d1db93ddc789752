"""How the lead passes between replicas.

Each one records a pulse. Whichever finds another silent strikes it off, and takes the lead if that
leaves it vacant.
"""

from collections.abc import Sequence

from onelane.bot.core.errors import Refusal
from onelane.bot.core.replicas import Replica, pulse_seconds, roster
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers.rows import Branch
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import attachment
from onelane.bot.ownership.registry import BranchSpec

_PULSES_MISSED = 4


async def join(txn: Transaction, name: str, specs: Sequence[BranchSpec]) -> list[Branch]:
    """A replica's first pulse. With its settings in one transaction, all that are live agree."""
    has_slack = all(spec.board for spec in specs)
    await pulse(txn, name)
    if has_slack and not txn.model[Bridge].boards.rows and len(await roster(txn)) > 1:
        raise Refusal("A hub with no Slack is running on it. Stop that, then start this one.")
    return registry.register(txn, specs)


def require_agreement(txn: Transaction, *, has_slack: bool) -> None:
    """For each later pulse: Slack may have been added or detached while a replica was frozen."""
    if has_slack != bool(txn.model[Bridge].boards.rows):
        change = "detached from" if has_slack else "added to"
        raise Refusal("Slack was {} this seat. Restart this hub with the new settings.", change)


async def detach_slack(txn: Transaction, *, force: bool) -> list[str]:
    has_boards = bool(txn.model[Bridge].boards.rows)
    if has_boards and any(_is_live(txn, replica) for replica in (await roster(txn)).values()):
        raise Refusal("A hub is running on this database. Stop every one of them first.")
    return attachment.detach_all(txn, force=force)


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


def _is_live(txn: Transaction, replica: Replica) -> bool:
    # The clock can step either way. A pulse from the future must not keep the lead for ever.
    silence = abs(txn.now - replica.seen_at)
    return txn.store.is_shared and silence < _PULSES_MISSED * pulse_seconds(txn.policy.timing)


def _strike_off(txn: Transaction, replica: Replica) -> None:
    txn.delete(replica)
    for id in replica.sending:
        if notice := txn.model[Outbox].notices.rows.get(id):
            txn.update(notice, attempts=notice.attempts + 1)  # it may have landed


def _take_the_lead(txn: Transaction, replica: Replica) -> Replica:
    for board in txn.model[Bridge].boards:
        txn.ensure(board, cold=True)  # the last leader's last call may or may not have landed
    return txn.update(replica, term=txn.model.revision + 1)
