"""Where every bound ends: the task stops, and one named person is told what they can do."""

from collections.abc import Sequence

from onelane.bot.core.actors import THE_HUB, Address
from onelane.bot.core.policy import Policy
from onelane.bot.core.text import Text, lines, plain
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Burst
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.asking import decisions, threads
from onelane.bot.tasks.events import Held, Told
from onelane.bot.tasks.rows import HoldKind, Task


def person_for(txn: Transaction, task: Task) -> str:
    """Whoever added it; else whoever added the task that it came from; else the first admin."""
    return or_admin(txn.policy, _owner(task))


def decider_for(txn: Transaction, task: Task) -> str:
    return or_admin(txn.policy, named_decider(task))


def named_decider(task: Task) -> str | None:
    """Only a member can decide, so whoever approved a non-member's request answers for it."""
    if task.parent is None and (task.sponsor or task.hold is HoldKind.APPROVAL):
        return task.sponsor if task.sponsor and task.sponsor.startswith("@") else None
    return _owner(task)


def or_admin(policy: Policy, person: str | None) -> str:
    return person or f"@{policy.admins[0]}"


def tell(
    txn: Transaction,
    task: Task,
    text: Text,
    buttons: Sequence[Button] = (),
    burst: Burst | None = None,
) -> None:
    person = decider_for(txn, task)
    txn.record(task.tenant, Told(task.id, THE_HUB, person))
    notices.tell(txn, Address(user=person[1:]), text, buttons, burst=burst)


def hold(txn: Transaction, task: Task, kind: HoldKind, why: Text, by: str = THE_HUB) -> Task:
    task = lifecycle.hold(txn, task, Held(task.id, by, kind, plain(why)))
    ask(txn, task)
    return task


def ask(txn: Transaction, task: Task) -> None:
    """Put a task's decision to its person, once: in its thread if that is theirs, else directly."""
    person, thread = decider_for(txn, task), threads.of(txn, task)
    if thread and thread.asker == person:
        txn.record(task.tenant, Told(task.id, THE_HUB, person))
    else:
        text = lines(decisions.question(task), decisions.choices(task))
        tell(txn, task, text, decisions.buttons(task), decisions.burst_of(task))


def _owner(task: Task) -> str | None:
    if task.creator.startswith("@"):
        return task.creator
    return task.parent.person if task.parent else None
