"""A blocker's fix as an ordinary task: first in line, and exempt from that blocker's hold."""

from typing import Any

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.rows import HIGHEST_PRIORITY, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Terms


def create_fix(
    txn: Transaction,
    tenant: str,
    blocker: str,
    title: str,
    project: str = DEFAULT_PROJECT,
    *,
    body: str = "",
    metadata: dict[str, Any] | None = None,
    max_attempts: int = 3,
) -> Task:
    """It needs the capability that is named after the blocker, such as `red-main`."""
    terms = Terms(Demand(tenant, (blocker,)), project, fixes=blocker)
    draft = replace(
        lifecycle.draft(THE_HUB, title, terms),
        body=body,
        metadata=metadata,
        priority=HIGHEST_PRIORITY + 2,
        max_attempts=max_attempts,
    )
    return lifecycle.add(txn, draft)


def cancel_fix(txn: Transaction, id: int) -> None:
    """Fence its holder, if it has one. A fix that has already finished is left as it is."""
    if task := txn.model[Allocator].tasks.rows.get(id):
        leases.cancel(txn, task, THE_HUB)
