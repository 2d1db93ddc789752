"""What a tracker's new export may do to the tasks that an earlier one made."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lifecycle, lookup, pushes
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Cancelled, Held, MarkedDone
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.live_issues import LIVE, is_live
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.bot.tasks.source import AN_OUTSIDER, WRITTEN_BY, digest

FINISHED = (State.DONE, State.CANCELLED)
BY_AN_OUTSIDER = "someone without write access wrote it, so it needs approval"

_STAMP = "imported"  # in a task's metadata: what its tracker last said
_UPDATED = "updated"  # and when it last changed there
_GONE = "it is no longer in the file that it came from"
_CLOSED_MIDWAY = "its tracker has closed it, and the work done here is unfinished"


def stamp(entry: Entry, hold: str | None) -> None:
    """So that the next import can tell what its tracker has changed from what people here have."""
    it = entry.draft
    details = {name: value for name, value in (it.metadata or {}).items() if name != _UPDATED}
    said = digest(it.title, it.body, it.context, it.priority, details, it.state, entry.after, hold)
    mark = {"digest": said, "hold": hold} if hold else {"digest": said}
    entry.draft = replace(it, metadata=(it.metadata or {}) | {_STAMP: mark})
    entry.is_tracked = True


def hand_over(txn: Transaction, task: Task, url: str, by: str) -> None:
    """From now on it follows its issue itself. No export changes it, or goes on holding it."""
    if task.resident and task.hold and task.hold_reason in (_hold_of(task), BY_AN_OUTSIDER):
        lifecycle.release(txn, task, by, is_moot=True)
    txn.update(task, metadata=(task.metadata or {}) | {LIVE: url})


def is_outsiders(task: Task) -> bool:
    return (task.metadata or {}).get(WRITTEN_BY) == AN_OUTSIDER


def hold_again(txn: Transaction, task: Task, by: str) -> None:
    """An approval takes the place of its tracker's hold, and does not end that."""
    if (reason := _hold_of(task)) and not is_live(task):
        _hold(txn, txn.latest(task), reason, by)


def is_known_to_be_gone(task: Task) -> bool:
    return "is_gone" in _stamp_of(task)


def hold_as_gone(txn: Transaction, task: Task, by: str) -> None:
    """Only once, so that a person can overrule it. If its item comes back, the hold ends."""
    mark = _stamp_of(task) | {"is_gone": True} | ({} if task.hold else {"hold": _GONE})
    _hold(txn, txn.update(task, metadata=(task.metadata or {}) | {_STAMP: mark}), _GONE, by)


def running_chains(txn: Transaction) -> set[int]:
    backlog = txn.model[Backlog]
    return {backlog.tasks[id].chain or id for id in backlog.lease_of}


def is_old_news(entry: Entry) -> bool:
    task = entry.existing
    if entry.is_tracked and task and is_live(task):
        return True
    is_same = task and not task.unresolved and _stamp_of(task) == _stamp_of(entry.draft)
    return bool(is_same) or is_stale(entry)


def is_stale(entry: Entry) -> bool:
    """Whether a later export of this item has been imported already."""
    if not (entry.existing and entry.existing.metadata and entry.draft.metadata):
        return False
    new, old = entry.draft.metadata.get(_UPDATED), entry.existing.metadata.get(_UPDATED)
    try:
        return datetime.fromisoformat(new or "") < datetime.fromisoformat(old or "")
    except (TypeError, ValueError):  # its tracker gives no times that can be compared
        return False


async def alterable(txn: Transaction, updates: Sequence[Entry]) -> list[Entry]:
    """All but those whose chain is running, and a tracker's that have finished. It marks which."""
    backlog, kept = txn.model[Backlog], list[Entry]()
    running = running_chains(txn)
    async for some in in_slices(updates):
        tasks = (backlog.tasks.rows.get(it.id) for it in some if it.is_tracked)
        running.update(it.chain or it.id for it in tasks if it and pushes.is_under_way(txn, it))
    async for some in in_slices(updates):
        ends = await lookup.by_id(txn, Task, (_end_of(it) for it in some if it.is_tracked))
        for entry in some:
            entry.is_spared = entry.is_running = _end_of(entry) in running
            if entry.is_tracked:
                end = ends[_end_of(entry)]
                entry.is_spared = entry.is_running or end.state in FINISHED or is_live(end)
        kept += (it for it in some if not it.is_spared)
    return kept


async def follow(txn: Transaction, updates: Sequence[Entry], by: str) -> None:
    """Close, hold and release as their tracker has. Every edge must be in place first."""
    begun = set[int]()  # a chain's stages are in order
    async for some in in_slices(it for it in updates if it.is_tracked):
        tasks = await lookup.by_id(txn, Task, (it.id for it in some))
        for entry in some:
            task = txn.latest(tasks[entry.id])
            if task.resident and _needs_approving_again(entry.existing or task, task):
                task = lifecycle.hold(
                    txn,
                    txn.ensure(task, sponsor=None),
                    Held(task.id, by, HoldKind.APPROVAL, BY_AN_OUTSIDER),
                )
            if task.state is State.DONE:
                begun.add(_end_of(entry))
            elif entry.draft.state is State.OPEN:
                _follow_hold(txn, task, entry, by)
            elif _end_of(entry) in begun and entry.draft.state is State.DONE:
                _hold(txn, task, _CLOSED_MIDWAY, by)  # its dependents would build on unlanded work
            else:
                _close(txn, task, entry.draft.state, by)


def _needs_approving_again(old: Task, new: Task) -> bool:
    is_as_approved = is_outsiders(old) and (old.title, old.body) == (new.title, new.body)
    return is_outsiders(new) and not is_as_approved


def _follow_hold(txn: Transaction, task: Task, entry: Entry, by: str) -> None:
    """A hold that somebody here has made, or lifted, stands."""
    old, new = (_hold_of(it) for it in (entry.existing or task, entry.draft))
    if old == new or not task.resident:
        return
    if task.hold is HoldKind.MANUAL and task.hold_reason == old:
        task = lifecycle.release(txn, task, by)
    if new:
        _hold(txn, task, new, by)


def _hold(txn: Transaction, task: Task, reason: str, by: str) -> None:
    if task.resident and task.hold is None:
        lifecycle.hold(txn, task, Held(task.id, by, HoldKind.MANUAL, reason))


def _close(txn: Transaction, task: Task, state: State, by: str) -> None:
    event = MarkedDone(task.id, by) if state is State.DONE else Cancelled(task.id, by)
    if lifecycle.allows(txn, task, type(event)):
        if task.hold and task.hold.is_escalation:
            task = lifecycle.release(txn, task, by)
        lifecycle.close(txn, task, event)


def _end_of(entry: Entry) -> int:
    return (entry.existing and entry.existing.chain) or entry.id


def _hold_of(task: Task) -> str | None:
    return _stamp_of(task).get("hold")


def _stamp_of(task: Task) -> dict[str, Any]:
    found = (task.metadata or {}).get(_STAMP)
    return found if isinstance(found, dict) else {}
