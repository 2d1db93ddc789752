"""Changes that have landed: the commit, where the time went, and who is told."""

import re
from collections import defaultdict
from typing import ClassVar

from msgspec.structs import replace

from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import handover, lifecycle, lookup
from onelane.bot.tasks.asking import digests, escalation, threads
from onelane.bot.tasks.events import Landed
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import Evidence, Stage
from onelane.bot.tasks.work import NO_WORK

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LEASES_COUNTED = 1_000


class Delivery(Row, frozen=True):
    """One chain's way to its branch. The rest of its `seconds` were spent waiting."""

    table: ClassVar[str] = "deliveries"
    tenant: str
    landed_at: float
    rounds: int
    seconds: float
    authoring: float
    review: float
    people: float
    landing: float


def commit_on_branch(evidence: Evidence | None) -> str | None:
    said = evidence and evidence.data and evidence.data.get("landed")
    return said.lower() if isinstance(said, str) and _SHA.fullmatch(said.lower()) else None


async def record(txn: Transaction, task: Task, by: str, commit: str | None) -> None:
    """An integrate stage that is not yet done becomes so. Only a lander names the `commit`."""
    task, person = txn.latest(task), escalation.person_for(txn, task)
    task = handover.revise(txn, task, replace(task.work or NO_WORK, landed=True, landed_as=commit))
    event = Landed(task.id, by, commit, person)
    if task.state is State.DONE:
        lifecycle.note(txn, task, event)
    else:
        lifecycle.close(txn, task, event)
    txn.insert(await _measure(txn, task))
    if person != by and threads.of(txn, task) is None:  # or its thread says so
        digests.add(txn, person, digests.Item(task.chain_id, task.title, commit))


async def _measure(txn: Transaction, task: Task) -> Delivery:
    stages = await lookup.stages_of(txn, task)
    worked, people = defaultdict[Stage | None, float](float), 0.0
    for stage in stages[: [it.id for it in stages].index(task.id) + 1]:
        people += stage.tally.with_people if stage.tally else 0
        for lease in await lookup.leases_of(txn, stage, _LEASES_COUNTED):
            worked[stage.terms.stage] += (lease.ended_at or txn.now) - lease.started_at
    authoring, landing = worked.pop(Stage.AUTHOR, 0.0), worked.pop(Stage.INTEGRATE, 0.0)
    return Delivery(
        id=txn.next_id(Delivery),
        tenant=task.tenant,
        landed_at=txn.now,
        rounds=(task.work or NO_WORK).round,
        seconds=txn.now - _began(txn, task),
        authoring=authoring,
        review=sum(worked.values(), 0.0),
        people=people,
        landing=landing,
    )


def _began(txn: Transaction, task: Task) -> float:
    """Waiting for `--at` is no part of a delivery."""
    is_later = task.starts_at is not None and task.created_at < task.starts_at < txn.now
    return (is_later and task.starts_at) or task.created_at
