"""What a lease's holder reports, and all that follows from it."""

from bot.allocator import agents, leases, repairs, walls
from bot.allocator.records import Condition
from bot.allocator.rows import Ending, Lease, Task
from bot.allocator.terms import Evidence
from bot.transaction import Transaction


def complete(txn: Transaction, lease: Lease, evidence: Evidence | None) -> Task:
    state = txn.model.allocator
    agent = state.agents.rows[lease.agent]
    task = leases.end(txn, lease, Ending.COMPLETED, evidence)
    agents.note_success(txn, agent, lease.project)
    if state.observations.rows:
        repairs.note_success(txn, agent, task)
    if state.strikes.rows:
        walls.note_success(txn, task)
    return task


async def fail(txn: Transaction, lease: Lease, evidence: Evidence | None, final: bool) -> Task:
    """`final` is the holder's verdict on the task itself: no retry, and no sign of a wall."""
    state = txn.model.allocator
    task = state.tasks[lease.task]
    if final or state.agents[lease.agent].is_person:
        return leases.end(txn, lease, Ending.FAILED, evidence, final=final)
    if walls.is_excused(txn, lease, task):
        return leases.end(txn, lease, Ending.FAILED, evidence, refunded=True)
    leases.end(txn, lease, Ending.FAILED, evidence)
    await walls.note_failure(txn, lease, task)
    return txn.latest(task)


def fail_to_prepare(
    txn: Transaction, lease: Lease, evidence: Evidence | None, condition: Condition
) -> Task:
    state = txn.model.allocator
    agent, task = state.agents[lease.agent], state.tasks[lease.task]
    if repairs.is_preparation(txn, agent, task):
        return leases.end(txn, lease, Ending.FAILED, evidence)  # which is what bounds it
    repairs.observe(txn, agent, task, condition, (evidence and evidence.notes) or "")
    return leases.end(txn, lease, Ending.UNPREPARED, evidence)
