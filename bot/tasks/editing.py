"""Changing a task after it was added. `wanted` is always the task as it should be."""

from typing import Any

from onelane.bot.core.errors import Refusal
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import fields, lifecycle, pushes
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Edited
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task

_EDITABLE = (*fields.OF_THE_ROW.values(), "terms", "unresolved", "chain")


def differences(task: Task, wanted: Task) -> dict[str, Any]:
    return {it: getattr(wanted, it) for it in _EDITABLE if getattr(task, it) != getattr(wanted, it)}


def check(txn: Transaction, task: Task, wanted: Task) -> None:
    if task.work and task.work.push and differences(task, wanted):
        pushes.refuse_if_under_way(txn, task)
    if task.id in txn.model[Backlog].lease_of and wanted.terms != task.terms:
        raise Refusal(
            "{} is running, so what it needs cannot change. `/allocate hold {}`, then "
            "`/allocate giveback {}`, and edit it after that.",
            *(label(task), task.key, task.key),
        )


def revise(txn: Transaction, task: Task, wanted: Task, by: str, *, relinked: bool) -> None:
    """Its holder learns of the new version at the next renewal."""
    changes = differences(task, wanted)
    if not (changes or relinked):
        return
    after = ["after"] if relinked or "unresolved" in changes else []
    lifecycle.note(txn, task, Edited(task.id, by, (*fields.differing(task, wanted), *after)))
    task = txn.latest(task)
    ready_at = txn.now if changes.keys() & {"terms", "unresolved"} else task.ready_at
    txn.update(task, version=task.version + 1, ready_at=ready_at, **changes)
