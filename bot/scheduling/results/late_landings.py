"""A lander's word that a change landed, after its lease has ended. The branch is the truth."""

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, handover, lookup, rollups
from onelane.bot.tasks.asking import deliveries, escalation
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, Lease, State, Task
from onelane.bot.tasks.terms import Evidence, Stage
from onelane.bot.tasks.work import NO_WORK


async def accept(txn: Transaction, lease: Lease, evidence: Evidence, commit: str) -> None:
    if deliveries.commit_on_branch(lease.evidence):
        return  # it has said so before
    txn.update(lease, evidence=leases.merged(lease.evidence, evidence))
    state, task = txn.model[Allocator], (await lookup.by_id(txn, Task, [lease.task]))[lease.task]
    if task.state is State.DONE or task.terms.stage is not Stage.INTEGRATE:
        return
    lander, approved = state.agents[lease.agent].name, (task.work or NO_WORK).approved
    is_current = chains.current(await lookup.stages_of(txn, task)).id == task.id
    if not is_current or approved not in (None, evidence.commit):
        text = say(
            "An earlier version of {} landed as {} before it could be stopped. Revert that commit "
            "if it is not wanted. `/allocate show {}` says where the rest stands.",
            *(label(task), commit, task.chain_id),
        )
        escalation.tell(txn, task, text)
        return
    if live := state.lease_of.get(task.id):
        leases.take(txn, live, Ending.REVOKED, lander)
    if task.state is State.CANCELLED:
        text = say(
            "{} was cancelled, but had already landed as {}, so it is done. Revert that commit if "
            "it is not wanted.",
            *(label(task), commit),
        )
        escalation.tell(txn, task, text)
    await rollups.take_back_failures(txn, [task])
    handover.record(txn, task, lander, Ending.COMPLETED, evidence)
    await deliveries.record(txn, task, lander, commit)
