"""A task's life: the one table of what may happen in each state, and the functions that make it so.

Nothing else changes a task's state or its hold, so nothing happens to a task without its event.
`LEASED` is never stored: it is an open task with a live lease. So a lease's row is written just
after the event that begins or ends it, by `scheduling.leases`.

Holds, prerequisites and back-off are not states. They only keep an open task from being leased.
"""

import secrets
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import graph, rollups
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import (
    Added,
    Answered,
    Approved,
    Cancelled,
    Completed,
    Dismissed,
    Edited,
    Failed,
    Held,
    Landed,
    Leased,
    MarkedDone,
    Noted,
    NothingNeeded,
    Refunded,
    Reopened,
    Requeued,
    Resumed,
    Retried,
    ReviewSkipped,
    TaskEvent,
)
from onelane.bot.tasks.lookup import KEY_LENGTH
from onelane.bot.tasks.rows import HoldKind, State, Tally, Task
from onelane.bot.tasks.terms import Terms

OPEN, LEASED = State.OPEN, State.LEASED
DONE, FAILED, CANCELLED = State.DONE, State.FAILED, State.CANCELLED

_APPROVED = (HoldKind.APPROVAL, HoldKind.LANDING)
_UNHELD_ENDS: dict[type[TaskEvent], State] = dict.fromkeys(
    (MarkedDone, NothingNeeded, ReviewSkipped, Landed), DONE
)

TRANSITIONS: dict[State, dict[type[TaskEvent], State]] = {
    OPEN: {
        Leased: LEASED,
        **_UNHELD_ENDS,
        Cancelled: CANCELLED,
        **dict.fromkeys(
            (Edited, Held, Resumed, Approved, Answered, Noted, Retried, Refunded, Reopened), OPEN
        ),
    },
    LEASED: {
        Completed: DONE,
        Requeued: OPEN,
        Failed: FAILED,
        Cancelled: CANCELLED,
        **dict.fromkeys((Edited, Held, Resumed, Approved, Noted, Refunded), LEASED),
    },
    FAILED: {
        Retried: OPEN,
        Refunded: OPEN,
        Reopened: OPEN,
        **_UNHELD_ENDS,
        **dict.fromkeys((Edited, Resumed, Approved, Noted, Dismissed), FAILED),
    },
    CANCELLED: {
        Retried: OPEN,
        Reopened: OPEN,
        **_UNHELD_ENDS,
        **dict.fromkeys((Edited, Resumed, Approved, Noted), CANCELLED),
    },
    DONE: {
        Edited: DONE,  # by an import, which keeps finished tasks in line with their file
        Landed: DONE,
        Reopened: OPEN,
    },
}


class IllegalTransition(Exception):
    """A defect: whoever takes an order must first ask `allows`."""


def allows(txn: Transaction, task: Task, kind: type[TaskEvent]) -> bool:
    return kind in TRANSITIONS[txn.model[Backlog].state_of(task)]


def note(txn: Transaction, task: Task, event: TaskEvent) -> State:
    """Record an event that the table allows, and return the state that it leads to."""
    state = LEASED if task.id in txn.model[Backlog].lease_of else task.state
    if (after := TRANSITIONS[state].get(type(event))) is None:
        raise IllegalTransition(f"task {task.key} is {state}, so this cannot happen: {event}")
    txn.record(task.tenant, event)
    return after


def draft(creator: str, title: str, terms: Terms) -> Task:
    """A task that has yet to be added. Give it its other fields with `replace`."""
    return Task(0, "", terms.demand.tenant, title, terms, creator, 0.0, 0.0)


def new_key() -> str:
    return secrets.token_hex(KEY_LENGTH // 2)


def add(txn: Transaction, draft: Task, id: int | None = None) -> Task:
    task = store(txn, draft, id or txn.next_id(Task), draft.source)
    announce(txn, (task,))
    return task


def store(txn: Transaction, draft: Task, id: int, source: str | None) -> Task:
    """The first half of `add`, for an import, whose tasks are hidden until it is whole."""
    key, now = draft.key or new_key(), txn.now
    end = None if draft.state is OPEN else now
    return txn.insert(
        replace(draft, id=id, key=key, source=source, created_at=now, ready_at=now, finished_at=end)
    )


def announce(txn: Transaction, tasks: Iterable[Task]) -> None:
    for task in tasks:
        txn.record(task.tenant, Added(task.id, task.creator, task.state))


def hold(txn: Transaction, task: Task, event: Held) -> Task:
    """A live lease runs on; the hold stops the next."""
    note(txn, task, event)
    return txn.update(task, hold=event.hold, hold_reason=event.reason, ready_at=txn.now)


def release(txn: Transaction, task: Task, by: str, *, is_moot: bool = False) -> Task:
    """A hold is moot once the work has gone another way. Ending it then approves nothing."""
    kind = Approved if task.hold in _APPROVED and not is_moot else Resumed
    note(txn, task, kind(task.id, by))
    backlog, task = txn.model[Backlog], txn.latest(task)
    was_next = task.resident and not (
        task.id in backlog.graph.pending or task.id in backlog.lease_of
    )
    tally = _afresh(task, txn.now - task.ready_at if was_next else 0)
    return txn.update(task, hold=None, hold_reason=None, ready_at=txn.now, tally=tally)


def close(
    txn: Transaction,
    task: Task,
    event: Completed | MarkedDone | NothingNeeded | ReviewSkipped | Landed | Failed | Cancelled,
) -> Task:
    task = txn.update(task, state=note(txn, task, event), finished_at=txn.now)
    backlog = txn.model[Backlog]
    if backlog.edges.rows:
        graph.settle(txn, task)
    if backlog.collision_of:
        end_collision(txn, task)
    return task


def complete_all(txn: Transaction, tasks: Sequence[Task], events: Sequence[Completed]) -> None:
    """`close` for leased tasks of one tenant that have no edges left."""
    txn.record_all(tasks[0].tenant, events)
    txn.finish_all(tasks, state=TRANSITIONS[LEASED][Completed], finished_at=txn.now)


async def retry(txn: Transaction, tasks: Collection[Task], by: str) -> None:
    """Give tasks a fresh set of attempts. Those that they had parked wait for them again."""
    await reopen(txn, [(task, Retried(task.id, by)) for task in tasks])
    for task in tasks:
        if task.hold is HoldKind.STALLED:
            release(txn, txn.latest(task), by)


async def reopen(
    txn: Transaction, tasks: Sequence[tuple[Task, Retried | Reopened]], *waiting: Task
) -> None:
    """Pass as `waiting` the open tasks that must wait again for any of these that were done."""
    await rollups.take_back_failures(txn, [task for task, _ in tasks])
    reopened = {task.id: task for task in waiting}
    async for some in in_slices(tasks):
        for task, event in some:
            reopened[task.id] = txn.update(
                task,
                state=note(txn, task, event),
                finished_at=None,
                ready_at=txn.now,
                attempts=0,
                refusals=0,
                refunds=0,
                not_before=task.starts_at if task.awaits_start and task.finished_at else None,
                tally=_afresh(task, _time_failed(txn, task)),
            )
    await graph.unsettle(txn, reopened)


async def refund(txn: Transaction, task: Task, attempts: int, by: str) -> None:
    note(txn, task, Refunded(task.id, by))
    txn.update(task, attempts=max(task.attempts - attempts, 0), refunds=task.refunds + 1)
    if task.state is FAILED:
        await rollups.take_back_failures(txn, [task])
        reopened = txn.update(task, state=OPEN, finished_at=None, ready_at=txn.now)
        await graph.unsettle(txn, {task.id: reopened})


def dismiss(txn: Transaction, task: Task, by: str) -> Task:
    note(txn, task, Dismissed(task.id, by))
    return txn.update(task, tally=replace(task.tally or Tally(), dismissed=True))


def end_collision(txn: Transaction, task: Task) -> None:
    if collision := txn.model[Backlog].collision_of.get(task.key):
        txn.update(collision, ended_at=txn.now)


def _afresh(task: Task, waited: float) -> Tally | None:
    """Once a person has acted, for whom it `waited`."""
    if not (task.tally or task.terms.stage):
        return None
    tally = task.tally or Tally()
    tally = replace(tally, unspent=0, dropped=0, escalated=False, dismissed=False)
    tally = replace(tally, own_hold=False, held_apart=False)
    return replace(tally, with_people=tally.with_people + max(waited, 0))


def _time_failed(txn: Transaction, task: Task) -> float:
    return txn.now - task.finished_at if task.state is FAILED and task.finished_at else 0
