"""What a lease's holder reports, and all that follows from it."""

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, leases, quota_pause, repairs
from onelane.bot.scheduling.records import Condition
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Ending, Lease, Task
from onelane.bot.tasks.terms import Evidence


def complete(txn: Transaction, lease: Lease, evidence: Evidence | None) -> Task:
    state = txn.model[Allocator]
    agent = state.agents.rows[lease.agent]
    task = leases.end(txn, lease, Ending.COMPLETED, evidence)
    agents.note_success(txn, agent, lease.project)
    if state.observations.rows:
        repairs.note_success(txn, agent, task)
    if state.strikes.rows:
        quota_pause.note_success(txn, task)
    return task


async def fail(txn: Transaction, lease: Lease, evidence: Evidence | None, final: bool) -> Task:
    """`final` is the holder's verdict on the task itself: no retry, and no sign of a wall."""
    state = txn.model[Allocator]
    task = state.tasks[lease.task]
    if final or state.agents[lease.agent].is_person:
        return leases.end(txn, lease, Ending.FAILED, evidence, final=final)
    if quota_pause.is_excused(txn, lease, task):
        return leases.end(txn, lease, Ending.FAILED, evidence, refunded=True)
    leases.end(txn, lease, Ending.FAILED, evidence)
    await quota_pause.note_failure(txn, lease, task)
    return txn.latest(task)


def fail_to_prepare(
    txn: Transaction, lease: Lease, evidence: Evidence | None, condition: Condition
) -> Task:
    state = txn.model[Allocator]
    agent, task = state.agents[lease.agent], state.tasks[lease.task]
    if repairs.is_preparation(txn, agent, task):
        return leases.end(txn, lease, Ending.FAILED, evidence)  # which is what bounds it
    repairs.observe(txn, agent, task, condition, (evidence and evidence.notes) or "")
    return leases.end(txn, lease, Ending.UNPREPARED, evidence)
