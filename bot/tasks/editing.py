"""Changing a task after it was added."""

from collections.abc import Mapping

from onelane.bot.core.errors import Refusal
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task


def differences(task: Task, fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if getattr(task, name) != value}


def check(txn: Transaction, task: Task, changes: Mapping[str, object]) -> None:
    if task.id in txn.model[Backlog].lease_of and "terms" in changes:
        raise Refusal(
            "{} is leased, so what it needs cannot change. `/allocate hold {}`, then "
            "`/allocate giveback {}`, and edit it after that.",
            *(label(task), task.key, task.key),
        )


def revise(txn: Transaction, task: Task, changes: Mapping[str, object]) -> Task:
    """Its holder learns of the new version at the next renewal."""
    task = txn.latest(task)
    ready_at = txn.now if changes.keys() & {"terms", "unresolved"} else task.ready_at
    return txn.update(task, version=task.version + 1, ready_at=ready_at, **changes)
