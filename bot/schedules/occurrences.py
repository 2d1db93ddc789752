"""Adding each schedule's task when it is due, in the transaction that moves the schedule on."""

from collections.abc import Sequence

from onelane.bot.core.actors import Address, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.slices import in_slices
from onelane.bot.core.steps import Step
from onelane.bot.core.text import Text, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.schedules import registry, standing
from onelane.bot.schedules.rows import LastOccurrence, Occurrence, Schedule, Schedules
from onelane.bot.tasks import adding, lookup
from onelane.bot.tasks.asking import escalation, threads
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, State, Task

_MOST_AT_ONCE = 100
_PAUSE_SECONDS = 0.01  # between those, for other operations
_CLOCK_TOLERANCE = 60.0


async def _add_those_due(txn: Transaction) -> None:
    state = txn.model[Schedules]
    if not (rows := state.table.rows):
        return
    if txn.now < state.latest_plan - _CLOCK_TOLERANCE:
        _plan_again(txn, state)
    state.collect(txn.due)
    if not state.overdue:
        return
    for _ in range(min(len(state.overdue), _MOST_AT_ONCE)):
        id, due_at = state.overdue.popleft()
        if due_at is not None and id in rows and rows[id].next_at == due_at:
            await _occur(txn, rows[id], due_at)
    state.collect(txn.due)  # so that the writer wakes for the new deadlines
    if state.overdue:
        txn.due(txn.now + _PAUSE_SECONDS)


STEP = Step("adding scheduled tasks", _add_those_due)


def is_under_way(txn: Transaction, last: LastOccurrence) -> bool:
    """A chain is over once any stage has failed or been cancelled, as it is for `task wait`."""
    backlog = txn.model[Backlog]
    is_open = any(id in backlog.tasks.rows for id in last.stages)
    return is_open and not any(id in backlog.graph.broken for id in last.stages)


async def superseded(txn: Transaction, tasks: Sequence[Task]) -> dict[int, LastOccurrence]:
    """Those that have ended and whose schedule has run since, each with its latest run."""
    schedules, latest = txn.model[Schedules].table.rows, dict[int, LastOccurrence]()
    async for some in in_slices(it for it in tasks if schedules and not it.resident):
        chains = [it.chain or it.id for it in some]
        for it in await txn.store.select(Occurrence, "occurrences_of", chains):
            last = schedules[it.schedule].last if it.schedule in schedules else None
            if last and it.task not in last.stages:
                latest[it.task] = last
    return {it.id: latest[it.chain or it.id] for it in tasks if (it.chain or it.id) in latest}


def _plan_again(txn: Transaction, state: Schedules) -> None:
    """The clock has been put back. A plan made while it was a year fast would wait a year."""
    for schedule in state.table:
        if schedule.planned_at > txn.now and schedule.next_at is not None:
            registry.plan(txn, schedule)
    state.latest_plan = txn.now


async def _occur(txn: Transaction, schedule: Schedule, due_at: float) -> None:
    if schedule.last and is_under_way(txn, schedule.last):
        registry.plan(txn, txn.update(schedule, skipped=schedule.skipped + 1))
        return
    try:
        owner = standing.owner_of(txn, schedule)
    except Forbidden as refusal:
        _stop(txn, schedule, refusal.text)
        return
    draft = schedule.draft
    if owner.role < Role.MEMBER:
        if schedule.last and await _was_turned_down(txn, schedule.last):
            _stop(txn, schedule, say("Its last task was cancelled instead of approved."))
            return
        draft = adding.awaiting_approval(draft)
    chain = adding.add(txn, draft, schedule.stages)
    threads.begin(txn, chain[-1], owner)
    txn.insert(Occurrence(txn.next_id(Occurrence), schedule.id, due_at, chain[-1].id))
    last = LastOccurrence(due_at, chain[-1].key, tuple(it.id for it in chain))
    registry.plan(txn, txn.update(schedule, last=last, skipped=0))


async def _was_turned_down(txn: Transaction, last: LastOccurrence) -> bool:
    """Or a non-member could ask the same thing of the members for ever."""
    stages = await lookup.by_id(txn, Task, () if last.is_excused else last.stages)
    return any(
        it.state is State.CANCELLED and it.hold is HoldKind.APPROVAL for it in stages.values()
    )


def _stop(txn: Transaction, schedule: Schedule, why: Text) -> None:
    registry.pause(txn, schedule, why)
    text = say(
        "The schedule `{}` {} is paused. {} A member can `/allocate schedule resume {}`.",
        *(schedule.key, shortened(schedule.draft.title, 80), why, schedule.key),
    )
    notices.tell(txn, Address(user=escalation.person_for(txn, schedule.draft)[1:]), text)
