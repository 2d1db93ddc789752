"""A blocker's fix as an ordinary task: first in line, and exempt from that blocker's hold."""

from typing import Any

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.rows import HIGHEST_PRIORITY, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Terms

_CREATOR = "onelane"


def create_fix(
    txn: Transaction,
    tenant: str,
    blocker: str,
    title: str,
    project: str = DEFAULT_PROJECT,
    **fields: Any,
) -> Task:
    """It needs the capability that is named after the blocker, such as `red-main`."""
    terms = Terms(Demand(tenant, (blocker,)), project, fixes=blocker)
    return lifecycle.create(txn, _CREATOR, title, terms, priority=HIGHEST_PRIORITY + 2, **fields)


def cancel_fix(txn: Transaction, id: int) -> None:
    """Fence its holder, if it has one. A fix that has already finished is left as it is."""
    if task := txn.model[Allocator].tasks.rows.get(id):
        leases.cancel(txn, task, _CREATOR)
