"""What the passing of time does. It runs before every batch, so nothing outlives its deadline."""

from collections import defaultdict

from onelane.bot.core.steps import Step
from onelane.bot.core.text import count, duration, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.buttons import on_lease
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, Lease, Task

_TASKS_NAMED = 3
_GRACE_SECONDS = 5


async def _expire(txn: Transaction) -> None:
    state, silence = txn.model[Allocator], txn.policy.silence_seconds
    for agent in state.silences.passed(lambda heard: txn.due(heard + silence)):
        txn.update(agent, fresh=False)
    lost: defaultdict[int, list[Task]] = defaultdict(list)
    for lease in state.expiries.passed(txn.due):
        holder = state.agents[lease.agent]
        if holder.is_person and not lease.asked:
            _ask(txn, lease, holder)
        elif (run := state.meters.get(lease.id)) and run.stopped_at:
            leases.end(txn, lease, Ending.OVER_BUDGET)
        else:
            lost[holder.id].append(leases.end(txn, lease, Ending.EXPIRED))
    for id, tasks in lost.items():
        _report_loss(txn, state.agents[id], tasks)
    for task in state.backoffs.passed(txn.due):
        # A hold's own clock is `ready_at`, and runs on.
        ready_at = txn.now if task.awaits_start and task.hold is None else task.ready_at
        txn.update(task, not_before=None, ready_at=ready_at)
    for agent in state.rests.passed(txn.due):
        txn.update(agent, rests_until=None)
    for day in state.ledger.midnights.passed(txn.due) if state.ledger.days.rows else ():
        txn.delete(day)


async def _give_grace(txn: Transaction) -> None:
    """Its holder's result, or its renewal by the task's id, may be waiting for the bulk change."""
    for lease in txn.model[Allocator].expiries.passed(lambda at: txn.due(at - _GRACE_SECONDS)):
        txn.update(lease, expires_at=txn.now + 2 * _GRACE_SECONDS)


STEP = Step("ending leases that have run out", _expire, while_barred=_give_grace)


def _ask(txn: Transaction, lease: Lease, person: Agent) -> None:
    task, grace = txn.model[Allocator].tasks[lease.task], txn.policy.timing.ttl
    lease = txn.update(lease, asked=True, expires_at=txn.now + grace)
    text = say(
        "Still on {}? Say `/allocate renew {}` within {}, or it goes back to the queue.",
        *(label(task), task.key, duration(grace)),
    )
    leases.tell(txn, person.account, text, on_lease(task, lease, once=True))


def _report_loss(txn: Transaction, agent: Agent, tasks: list[Task]) -> None:
    named = joined(map(label, tasks[:_TASKS_NAMED]), "; ")
    text = say("{} went quiet and lost {}: {}.", who(agent.name), count(len(tasks), "lease"), named)
    if agent.is_person:
        # Otherwise each task in turn would wait out a person who has gone home.
        txn.update(agent, fresh=False)
        leases.tell(txn, agent.account, say("{} `/allocate join` when you are back.", text))
    creators = {task.creator for task in tasks if task.creator.startswith("@")}
    for account in sorted(creators or {f"@{admin}" for admin in txn.policy.admins}):
        if account != agent.name:
            leases.tell(txn, account, text)
