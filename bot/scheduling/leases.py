"""The one way that a lease begins, and the one way that it ends."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, count, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling.agent_sets import lowest_bit
from onelane.bot.scheduling.buttons import on_lease
from onelane.bot.scheduling.evaluate import evaluate_pair, evaluate_task
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Reservation
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import graph, lifecycle
from onelane.bot.tasks.events import Cancelled, Completed, Failed, Leased, MarkedDone, Requeued
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Attempt, Ending, Lease, Task
from onelane.bot.tasks.terms import Evidence

_FIRST_BACKOFF = 5.0
_LONGEST_BACKOFF = 300.0
_LONGEST_NOTES_CARRIED = 4_000


def claim(txn: Transaction, task: Task, agent: Agent) -> list[Code]:
    """Recheck, lease and reserve; or say why not. The lease is what takes it out of the queue."""
    state = txn.model[Allocator]
    obstacles, misfits = evaluate_task(state, task), evaluate_pair(state, task, agent)
    if obstacles or misfits:
        return [reason.code for reason in obstacles] + misfits
    terms = task.terms
    lease = Lease(
        txn.next_id(Lease),
        task.tenant,
        task.id,
        agent.id,
        lowest_bit(~state.pools[task.tenant].fleet.workloads[agent.id].slots),
        terms.project,
        terms.demand.resources or None,
        task.version,
        task.ready_at,
        txn.now,
        _expiry(txn, agent),
    )
    lifecycle.note(txn, task, Leased(task.id, agent.name, lease.id))
    txn.insert(lease)
    for resource in terms.exclusive:
        txn.insert(Reservation(txn.next_id(Reservation), task.tenant, resource, lease.id, task.id))
    lifecycle.end_collision(txn, task)
    if agent.is_person:
        text = say(
            "{} is yours. Finish with `/allocate done {}`, or `/allocate giveback {}`.",
            *(label(task), task.key, task.key),
        )
        tell(txn, agent.account, text, on_lease(task, lease, once=True))
    return []


def renew(txn: Transaction, lease: Lease, evidence: Evidence | None = None) -> Lease:
    """Evidence that is left here survives its author's death."""
    state = txn.model[Allocator]
    return txn.update(
        lease,
        expires_at=_expiry(txn, state.agents[lease.agent]),
        asked=False,
        version=state.tasks[lease.task].version,
        evidence=_merged(lease.evidence, evidence),
    )


def end(
    txn: Transaction,
    lease: Lease,
    ending: Ending,
    evidence: Evidence | None = None,
    *,
    final: bool = False,
    refunded: bool = False,
    by: str = "",
) -> Task:
    """Move the task on, and free the slot and the resources. `by` is whoever cancelled it."""
    state = txn.model[Allocator]
    task, agent = state.tasks.rows[lease.task], state.agents.rows[lease.agent]
    evidence = _merged(lease.evidence, evidence)
    if evidence or ending is not Ending.COMPLETED or task.id in state.graph.dependents:
        task = _remember(txn, task, agent.name, ending, evidence)
    if ending is Ending.COMPLETED:
        task = lifecycle.close(txn, task, Completed(task.id, agent.name, lease.id))
    elif ending is Ending.CANCELLED:
        task = lifecycle.close(txn, task, Cancelled(task.id, by, lease.id))
    elif ending in (Ending.FAILED, Ending.EXPIRED) and not refunded:
        task = _spend_attempt(txn, task, Failed(task.id, agent.name, lease.id, ending), final)
    else:
        task = _hand_back(txn, task, agent, Requeued(task.id, agent.name, lease.id, ending))
    txn.update(lease, ended_at=txn.now, outcome=ending, evidence=evidence)
    if task.terms.exclusive:
        for reservation in list(state.reservations_of[lease.id]):
            txn.delete(reservation)
    return task


def take(txn: Transaction, lease: Lease, ending: Ending, by: str) -> Task:
    """End a lease on someone else's word. Agents find out at their next call; people are told."""
    agent = txn.model[Allocator].agents[lease.agent]
    task = end(txn, lease, ending, by=by)
    tell_of_taking(txn, agent, task, by)
    return task


def tell_of_taking(txn: Transaction, holder: Agent, task: Task, by: str) -> None:
    if holder.is_person and holder.name != by:
        text = say("Stop work on {}: {} ended your lease.", label(task), who(by))
        tell(txn, holder.account, text)


def cancel(txn: Transaction, task: Task, by: str) -> Task:
    if lease := txn.model[Allocator].lease_of.get(task.id):
        return take(txn, lease, Ending.CANCELLED, by)
    return lifecycle.close(txn, task, Cancelled(task.id, by))


def complete_by_hand(txn: Transaction, task: Task, evidence: Evidence | None, by: str) -> Task:
    """Close a task that nobody holds, even a failed one, because its work was done elsewhere."""
    return lifecycle.close(
        txn, _remember(txn, task, by, Ending.COMPLETED, evidence), MarkedDone(task.id, by)
    )


def backoff(times: int) -> float:
    return min(_FIRST_BACKOFF * 2.0 ** min(times, 16), _LONGEST_BACKOFF)


def tell(txn: Transaction, account: str, text: Text, buttons: Sequence[Button] = ()) -> None:
    if account.startswith("@"):
        notices.tell(txn, Address(user=account[1:]), text, buttons)


def _remember(
    txn: Transaction, task: Task, by: str, ending: Ending, evidence: Evidence | None
) -> Task:
    attempt = Attempt(task.key, by, ending, task.terms.stage, _carried(evidence))
    return txn.update(task, history=graph.remembering(task, [attempt]))


def _spend_attempt(txn: Transaction, task: Task, failure: Failed, final: bool) -> Task:
    task = txn.update(task, attempts=task.attempts + 1, refusals=0)
    if task.attempts < task.max_attempts and not final:
        event = Requeued(task.id, failure.by, failure.lease, failure.ending)
        return _requeue(txn, task, event, backoff(task.attempts - 1))
    if task.creator != failure.by:
        text = say(
            "{} failed after {}. See `/allocate show {}`, then `/allocate retry {}`.",
            *(label(task), count(task.attempts, "attempt"), task.key, task.key),
        )
        tell(txn, task.creator, text)
    return lifecycle.close(txn, task, failure)


def _hand_back(txn: Transaction, task: Task, agent: Agent, event: Requeued) -> Task:
    if event.ending is Ending.REVOKED:
        return _requeue(txn, task, event, 0)
    fleet = txn.model[Allocator].pools[task.tenant].fleet
    has_taker = fleet.able(task.terms.demand) & fleet.free & ~fleet.positions.bit[agent.id]
    delay = 0 if has_taker and not task.refusals else backoff(task.refusals)
    return _requeue(txn, txn.update(task, refusals=task.refusals + 1), event, delay)


def _requeue(txn: Transaction, task: Task, event: Requeued, delay: float) -> Task:
    lifecycle.note(txn, task, event)
    not_before = txn.now + delay if delay else None
    return txn.update(task, not_before=not_before, ready_at=txn.now + delay)


def _expiry(txn: Transaction, agent: Agent) -> float:
    return txn.now + (2 * txn.policy.timing.ttl if agent.is_person else txn.policy.lease_seconds)


def _merged(old: Evidence | None, new: Evidence | None) -> Evidence | None:
    if old is None or new is None:
        return old or new
    return Evidence(
        new.branch or old.branch, new.pr or old.pr, new.notes or old.notes, new.data or old.data
    )


def _carried(evidence: Evidence | None) -> Evidence | None:
    if evidence is None or evidence.notes is None:
        return evidence
    return replace(evidence, notes=shortened(evidence.notes, _LONGEST_NOTES_CARRIED))
