"""The one way that a lease begins, and the one way that it ends."""

from collections.abc import Sequence

from msgspec.structs import astuple, replace

from onelane.bot.core.actors import THE_HUB, Address
from onelane.bot.core.text import Text, count, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.scheduling import drops, people, turns
from onelane.bot.scheduling.agent_sets import lowest_bit
from onelane.bot.scheduling.buttons import on_lease
from onelane.bot.scheduling.evaluate import evaluate_pair, evaluate_task
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Reservation
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import handover, lifecycle, pushes
from onelane.bot.tasks.asking import decisions, escalation
from onelane.bot.tasks.events import (
    Cancelled,
    Completed,
    Failed,
    Leased,
    MarkedDone,
    Requeued,
    ReviewSkipped,
)
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import COMPLETED, Ending, HoldKind, Lease, State, Tally, Task
from onelane.bot.tasks.terms import Evidence, Stage, turn_of

MOST_UNSPENT = 5
VERDICTS = {Ending.CHANGES, Ending.QUESTION, Ending.NO_CHANGE, Ending.SUPERSEDED}

_FIRST_BACKOFF = 5.0
_LONGEST_BACKOFF = 300.0
_HOW = {
    Ending.RETURNED: "handed it back",
    Ending.REFUSED: "had no room to start it",
    Ending.UNPREPARED: "could not prepare for it",
    Ending.REVOKED: "stopped or restarted while running it",
    Ending.BLOCKED: "was refused for a red main that the hub does not know of",
    Ending.OVER_BUDGET: "stopped it for a budget, and reported no cost",
}


def claim(txn: Transaction, task: Task, agent: Agent) -> list[Code]:
    """Recheck, lease and reserve; or say why not. The lease is what takes it out of the queue."""
    state = txn.model[Allocator]
    obstacles, misfits = evaluate_task(state, task), evaluate_pair(state, task, agent)
    if obstacles or misfits:
        return [reason.code for reason in obstacles] + misfits
    terms = task.terms
    if terms.awaits_green:
        txn.update(task, terms=replace(terms, awaits_green=False))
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
    if task.work:
        handover.show_notes(txn, task)
    for resource in terms.exclusive:
        if agent.profile.lands and resource == turn_of(terms):
            turns.join(txn, lease, resource)
        else:
            id = txn.next_id(Reservation)
            txn.insert(Reservation(id, task.tenant, resource, lease.id, task.id))
    if state.backlog.collision_of:
        lifecycle.end_collision(txn, task)
    if agent.is_person:
        tell(txn, agent.account, people.briefing(task), on_lease(task, lease, once=True))
    return []


def renew(txn: Transaction, lease: Lease, evidence: Evidence | None = None) -> Lease:
    """Evidence that is left here survives its author's death."""
    state = txn.model[Allocator]
    run, expires_at = state.meters.get(lease.id), _expiry(txn, state.agents[lease.agent])
    if run and run.stopped_at and txn.now > run.stopped_at + budgets.SECONDS_TO_STOP:
        expires_at = lease.expires_at
    return txn.update(
        lease,
        expires_at=expires_at,
        asked=False,
        version=state.tasks[lease.task].version,
        evidence=merged(lease.evidence, evidence),
    )


def end(
    txn: Transaction,
    lease: Lease,
    ending: Ending,
    evidence: Evidence | None = None,
    *,
    final: bool = False,
    excused: bool = False,
    by: str = "",
) -> Task:
    """Move the task on, and free the slot and the resources.

    An `excused` ending is none of the task's doing, so it counts towards no bound. `by` is whoever
    cancelled it, or gave a verdict in its holder's place.
    """
    state = txn.model[Allocator]
    task, agent = state.tasks.rows[lease.task], state.agents.rows[lease.agent]
    if lease.evidence:
        evidence = merged(lease.evidence, evidence)
    is_completed = ending is COMPLETED
    if evidence or not is_completed or task.chain or task.id in state.graph.dependents:
        speaker = by if by and ending in VERDICTS else agent.name
        task = handover.record(txn, task, speaker, ending, evidence)
    if is_completed:
        task = lifecycle.close(txn, task, Completed(task.id, agent.name, lease.id))
    elif ending is Ending.CANCELLED:
        task = lifecycle.close(txn, task, Cancelled(task.id, by, lease.id))
    elif lease.id in state.landings.rows and ending in drops.ENDINGS:
        times = 0 if excused else drops.note(txn, lease, task, ending)
        event = Requeued(task.id, agent.name, lease.id, ending)
        task = _requeue(txn, task, event, backoff(times - 1) if times else 0)
    elif ending in (Ending.FAILED, Ending.EXPIRED) and not excused:
        task = _spend_attempt(txn, task, Failed(task.id, agent.name, lease.id, ending), final)
    else:
        task = _hand_back(
            txn, task, agent, Requeued(task.id, agent.name, lease.id, ending), excused
        )
    txn.update(lease, ended_at=txn.now, outcome=ending, evidence=evidence)
    if lease.id in state.meters:
        txn.update(state.meters[lease.id], is_live=False, activity=None)
    if task.terms.exclusive:
        if landing := state.landings.rows.get(lease.id):
            turns.leave(txn, landing, is_decided=is_completed or ending in VERDICTS)
        for reservation in list(state.reservations_of[lease.id]):
            txn.delete(reservation)
    return task


def stands_alone(state: Allocator, lease: Lease) -> bool:
    """Whether, were it completed without evidence, `end` would change only it and its task."""
    task, graph = state.tasks.rows[lease.task], state.graph
    return not (
        lease.evidence
        or lease.id in state.meters
        or task.chain
        or task.terms.stage
        or task.terms.exclusive
        or task.id in graph.dependents
        or task.id in graph.pending
        or task.id in graph.broken
        or task.key in state.backlog.collision_of
    )


def complete_all(txn: Transaction, agent: Agent, held: Sequence[Lease]) -> list[Task]:
    """`end` for many of one agent's leases, each of which `stands_alone`."""
    live = txn.model[Allocator].tasks.rows
    tasks = [live[lease.task] for lease in held]
    lifecycle.complete_all(txn, tasks, [Completed(it.task, agent.name, it.id) for it in held])
    txn.finish_all(held, ended_at=txn.now, outcome=COMPLETED)
    return tasks


def take(txn: Transaction, lease: Lease, ending: Ending, by: str, *, excused: bool = True) -> Task:
    """End a lease on someone else's word. Agents find out at their next call; people are told."""
    agent = txn.model[Allocator].agents[lease.agent]
    task = end(txn, lease, ending, by=by, excused=excused and ending is Ending.REVOKED)
    tell_of_taking(txn, agent, task, by)
    return task


def keep_last_words(txn: Transaction, lease: Lease, task: Task, evidence: Evidence) -> None:
    """A run that was cancelled saves its work afterwards. Say where, for whoever retries it."""
    if (left := merged(lease.evidence, evidence)) != lease.evidence:
        txn.update(lease, evidence=left)
        if task.state is State.CANCELLED and task.finished_at == lease.ended_at:
            holder = txn.model[Allocator].agents[lease.agent].name
            handover.record(txn, task, holder, Ending.CANCELLED, left)


def tell_of_taking(txn: Transaction, holder: Agent, task: Task, by: str) -> None:
    if holder.is_person and holder.name != by:
        text = say("Stop work on {}: {} took it back.", label(task), who(by))
        tell(txn, holder.account, text)


def tell_of_edit(txn: Transaction, before: Task, by: str) -> None:
    """An agent learns of an edit when it renews. A person has to be told."""
    state = txn.model[Allocator]
    if (lease := state.lease_of.get(before.id)) is None:
        return
    holder, task = state.agents[lease.agent], txn.latest(before)
    if holder.is_person and holder.name != by and task.version != before.version:
        edited = say("{} edited {}, which you hold.", who(by), label(task))
        body = people.instructions(task) if task.body != before.body else ""
        tell(txn, holder.account, lines(edited, body))


def cancel(txn: Transaction, task: Task, by: str) -> Task:
    if (doubt := pushes.caveat(task)) and by not in (THE_HUB, escalation.person_for(txn, task)):
        escalation.tell(txn, task, say("{} cancelled {}, but {}", who(by), label(task), doubt))
    if lease := txn.model[Allocator].lease_of.get(task.id):
        return take(txn, lease, Ending.CANCELLED, by)
    return lifecycle.close(txn, task, Cancelled(task.id, by))


def complete_by_hand(
    txn: Transaction, stages: Sequence[Task], evidence: Evidence | None, by: str
) -> None:
    """Close tasks, even failed ones, on a person's word. A review that is closed so was skipped."""
    notes = evidence.notes if evidence else None
    for number, stage in enumerate(stages):
        if lease := txn.model[Allocator].lease_of.get(stage.id):
            take(txn, lease, Ending.REVOKED, by)
        if number:
            handover.inherit(txn, stage, txn.latest(stages[number - 1]))
        if (stage := txn.latest(stage)).hold is not None and stage.hold.is_escalation:
            lifecycle.release(txn, stage, by, is_moot=True)  # in case work comes back to it
        if stage.terms.stage is Stage.REVIEW:
            stage = handover.record(txn, stage, by, Ending.ACCEPTED, evidence)
            lifecycle.close(txn, stage, ReviewSkipped(stage.id, by, notes))
        else:
            stage = handover.record(txn, stage, by, Ending.COMPLETED, evidence)
            lifecycle.close(txn, stage, MarkedDone(stage.id, by))


def backoff(times: int) -> float:
    return min(_FIRST_BACKOFF * 2.0 ** min(times, 16), _LONGEST_BACKOFF)


def tell(txn: Transaction, account: str, text: Text, buttons: Sequence[Button] = ()) -> None:
    if account.startswith("@"):
        notices.tell(txn, Address(user=account[1:]), text, buttons)


def _spend_attempt(txn: Transaction, task: Task, failure: Failed, final: bool) -> Task:
    task = txn.update(task, attempts=task.attempts + 1, refusals=0)
    if task.attempts < task.max_attempts and not final:
        event = Requeued(task.id, failure.by, failure.lease, failure.ending)
        return _requeue(txn, task, event, backoff(task.attempts - 1))
    task = lifecycle.close(txn, task, failure)
    if escalation.decider_for(txn, task) != failure.by:
        escalation.ask(txn, task)
    return task


def _hand_back(txn: Transaction, task: Task, agent: Agent, event: Requeued, excused: bool) -> Task:
    state, ending = txn.model[Allocator], event.ending
    if ending in VERDICTS:
        return _requeue(txn, txn.update(task, refusals=0), event, 0)
    if ending is Ending.RESTING and not agent.is_person:  # it is the worker that waits
        return _requeue(txn, task, event, 0)
    run = state.meters.get(event.lease)
    if ending is Ending.OVER_BUDGET and run and (run.stopped_at or run.dollars):
        task = _requeue(txn, task, event, 0)
        return budgets.hold_if_spent(txn, task, run.earlier + run.dollars)
    if ending is Ending.BLOCKED:
        state.hold(holds(txn))
        waiting = replace(task.terms, awaits_green=True)
        if state.stops_merging(waiting):
            return _requeue(txn, txn.update(task, terms=waiting), event, 0)
    if ending is Ending.RETURNED and agent.is_person and not excused and task.hold is None:
        return _keep_from(txn, _requeue(txn, task, event, 0), agent)
    if ending is Ending.REVOKED:
        task = _requeue(txn, task, event, 0)
    else:
        fleet = state.pools[task.tenant].fleet
        has_taker = fleet.able(task.terms.demand) & fleet.free & ~fleet.positions.bit[agent.id]
        delay = 0 if has_taker and not task.refusals else backoff(task.refusals)
        task = _requeue(txn, txn.update(task, refusals=task.refusals + 1), event, delay)
    is_orderly = agent.drain is not None and ending in (Ending.RETURNED, Ending.REVOKED)
    is_waiting = ending is Ending.RESTING or (ending is Ending.REFUSED and task.terms.fixes)
    return task if excused or is_orderly or is_waiting else _count_unspent(txn, task, event)


def _keep_from(txn: Transaction, task: Task, person: Agent) -> Task:
    """A person who gives a task back is not handed it again."""
    demand = task.terms.demand
    if demand.target is not None:
        why = say("{} gave it back, and it is meant for nobody else", who(person.name))
        return escalation.hold(txn, task, HoldKind.STALLED, why)
    demand = replace(demand, given_back_by=(*demand.given_back_by, person.name))
    return txn.update(task, terms=replace(task.terms, demand=demand))


def _count_unspent(txn: Transaction, task: Task, event: Requeued) -> Task:
    tally = task.tally or Tally()
    task = txn.update(task, tally=(tally := replace(tally, unspent=tally.unspent + 1)))
    if tally.unspent < MOST_UNSPENT or task.hold is not None:
        return task
    left = task.history[-1].evidence if task.history else None
    why = say(
        "it has come back unfinished {}. The last time, {} {}{}",
        *(count(tally.unspent, "time"), who(event.by), _HOW[event.ending]),
        f": {decisions.quoted(left.notes)}" if left and left.notes else "",
    )
    return escalation.hold(
        txn, txn.update(task, not_before=None, refusals=0), HoldKind.STALLED, why
    )


def _requeue(txn: Transaction, task: Task, event: Requeued, delay: float) -> Task:
    lifecycle.note(txn, task, event)
    not_before = txn.now + delay if delay else None
    return txn.update(task, not_before=not_before, ready_at=txn.now + delay)


def _expiry(txn: Transaction, agent: Agent) -> float:
    return txn.now + (2 * txn.policy.timing.ttl if agent.is_person else txn.policy.lease_seconds)


def merged(old: Evidence | None, new: Evidence | None) -> Evidence | None:
    if old is None or new is None:
        return old or new
    return Evidence(*(it or was for it, was in zip(astuple(new), astuple(old), strict=True)))
