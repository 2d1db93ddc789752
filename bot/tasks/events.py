"""What can happen to a task. `lifecycle` says when each may, and records it."""

from collections.abc import Collection
from itertools import islice
from typing import TypeAlias

import msgspec

from onelane.bot.core.events import NEIGHBOURS, Event, EventRun, Numbered, in_runs
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.rows import Ending, HoldKind, State

_RUNS_PER_QUERY = 50


class Added(Event, frozen=True, tag="added"):
    by: str
    state: State = State.OPEN  # an import can bring tasks that are already finished


class Edited(Event, frozen=True, tag="edited"):
    by: str
    fields: tuple[str, ...]


class Held(Event, frozen=True, tag="held"):
    by: str
    hold: HoldKind
    reason: str


class Resumed(Event, frozen=True, tag="resumed"):
    by: str


class Approved(Event, frozen=True, tag="approved"):
    by: str


class Leased(Event, frozen=True, tag="leased"):
    by: str  # here, and wherever a lease ends, its holder
    lease: int


class Completed(Event, frozen=True, tag="completed"):
    by: str
    lease: int


class Requeued(Event, frozen=True, tag="requeued"):
    by: str
    lease: int
    ending: Ending


class Failed(Event, frozen=True, tag="failed"):
    by: str
    lease: int
    ending: Ending


class MarkedDone(Event, frozen=True, tag="marked_done"):
    """Nobody held it: its work was done elsewhere."""

    by: str


class Cancelled(Event, frozen=True, tag="cancelled"):
    by: str
    lease: int | None = None


class Retried(Event, frozen=True, tag="retried"):
    by: str


class Refunded(Event, frozen=True, tag="refunded"):
    """Its last failure was not its fault, so it has that attempt back."""

    by: str


class Reopened(Event, frozen=True, tag="reopened"):
    """It runs again, because a later stage asked for changes or met a newer commit."""

    by: str
    cause: Ending
    reason: str | None = None


class Answered(Event, frozen=True, tag="answered"):
    by: str
    answer: str


class Noted(Event, frozen=True, tag="noted"):
    by: str
    note: str


class Dismissed(Event, frozen=True, tag="dismissed"):
    """It stays failed, and no longer needs a person."""

    by: str


class NothingNeeded(Event, frozen=True, tag="no_change"):
    by: str
    reason: str | None = None


class ReviewSkipped(Event, frozen=True, tag="review_skipped"):
    by: str
    reason: str | None = None


class Landed(Event, frozen=True, tag="landed"):
    """It follows `completed`, or stands in for it if the lander's lease had ended."""

    by: str
    commit: str | None  # on the branch
    told: str


class Told(Event, frozen=True, tag="told"):
    """It met a bound. This changes nothing, so it may happen in any state."""

    by: str
    person: str


TaskEvent: TypeAlias = (
    Added
    | Edited
    | Held
    | Resumed
    | Approved
    | Leased
    | Completed
    | Requeued
    | Failed
    | MarkedDone
    | Cancelled
    | Retried
    | Refunded
    | Reopened
    | Answered
    | Noted
    | Dismissed
    | NothingNeeded
    | ReviewSkipped
    | Landed
    | Told
)
_DECODER = msgspec.json.Decoder(list[TaskEvent])


def newest(txn: Transaction) -> int:
    """The number of the last event that is committed."""
    return txn.model.last_ids.get(EventRun.table, 0)


async def after(
    txn: Transaction, tenant: str, cursor: int, most: int, tasks: Collection[int] | None = None
) -> list[Numbered[TaskEvent]]:
    """A tenant's events, or some tasks', in order. Like rows, they include this transaction's."""
    near = list({id // NEIGHBOURS for id in tasks or ()})
    query, where = ("events_after", tenant) if tasks is None else ("events_near", near)
    found: list[Numbered[TaskEvent]] = []
    while len(found) < most and cursor < newest(txn):
        runs = await txn.store.select(EventRun, query, where, cursor, _RUNS_PER_QUERY)
        read = in_runs(runs if tasks is None else _naming(runs, tasks), _DECODER, cursor)
        wanted = (it for it in read if tasks is None or it.event.subject in tasks)
        found += islice(wanted, most - len(found))
        cursor = runs[-1].id if len(runs) == _RUNS_PER_QUERY else newest(txn)
    unsaved = (it for it in txn.unsaved_events(tenant) if it.number > cursor)
    wanted = (it for it in unsaved if tasks is None or it.event.subject in tasks)
    return [*found, *islice(wanted, most - len(found))]


def _naming(runs: list[EventRun], tasks: Collection[int]) -> list[EventRun]:
    """Searching is far quicker than decoding. `by` always follows the subject."""
    marks = [f'"subject":{id},' for id in tasks]
    return [run for run in runs if any(mark in run.events for mark in marks)]
