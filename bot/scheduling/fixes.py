"""A blocker's fix as an ordinary task: first in line, and exempt from that blocker's hold."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import chains, lifecycle
from onelane.bot.tasks.rows import HIGHEST_PRIORITY, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Stage, Terms

PRIORITY = HIGHEST_PRIORITY + 2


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
    then: Sequence[str] = (),
) -> Task:
    """It needs the capability that is named after the blocker, such as `red-main`.

    With stages to follow it, it is the author of a chain. They need no such capability.
    """
    terms = Terms(Demand(tenant, (blocker,)), project, fixes=blocker)
    draft = replace(
        lifecycle.draft(THE_HUB, title, terms),
        body=body,
        metadata=metadata,
        priority=PRIORITY,
    )
    if not then:
        return lifecycle.add(txn, replace(draft, max_attempts=max_attempts))
    pipeline = (f"{Stage.AUTHOR}:{blocker}", *then)
    stages = chains.stages_for(replace(terms, demand=Demand(tenant)), pipeline)
    return txn.update(chains.add(txn, draft, stages)[0], max_attempts=max_attempts)
