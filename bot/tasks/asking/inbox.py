"""What needs a person: the open decisions, and passing on those that nobody answers."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nsmallest
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB, Address
from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.model import Model
from onelane.bot.core.steps import Step
from onelane.bot.core.tables import Table
from onelane.bot.core.text import Text, count, duration, lines, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.tasks.asking import decisions, escalation
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Told
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, Tally, Task

FAILURES_KEPT_SECONDS = 7 * 86400

_MOST_FAILURES = 1_000
_MOST_NAMED = 10


class _Tray(NamedTuple):
    """The decisions that are asked of the same people."""

    tenant: str
    person: str | None  # None is the first admin
    is_escalated: bool


class Inbox:
    """The held tasks that wait for a decision. Failed ones have left memory."""

    def __init__(self, model: Model) -> None:
        self.held = Table[Task]()
        self.trays: defaultdict[_Tray, dict[int, Task]] = defaultdict(dict)
        self.unanswered = Deadlines(
            self.held, lambda it: None if _is_escalated(it) else it.ready_at
        )
        model[Backlog].tasks.watch(self._task_changed)

    def _task_changed(self, old: Task | None, new: Task | None) -> None:
        if old is not None and old.hold and old.id in self.held.rows:
            del self.trays[_tray_of(old)][old.id]
            self.held.drop(old.id)
        if new is not None and new.hold and _stands_for_a_decision(new):
            self.trays[_tray_of(new)][new.id] = new
            self.held.put(new)


class OpenDecisions(NamedTuple):
    tasks: list[Task]  # the first of them
    total: int


async def open_decisions(
    txn: Transaction, tenant: str, person: str | None = None, most: int = 20
) -> OpenDecisions:
    """The longest waits come first, and then the past week's failures, newest first."""
    trays = _trays(txn, tenant, person)
    held = nsmallest(most, chain(*(it.values() for it in trays)), key=attrgetter("ready_at"))
    hidden = txn.model[Backlog].hidden(tenant)
    failed = await _failures(txn, tenant)
    if person is not None:
        failed = [it for it in failed if person in asked_of(txn, it)]
    failed.sort(key=lambda it: it.finished_at or 0, reverse=True)
    shown = [it for it in (*held, *failed) if it.id not in hidden]
    return OpenDecisions(shown[:most], sum(map(len, trays)) + len(failed))


def held_for(txn: Transaction, tenant: str, person: str) -> Iterator[Task]:
    hidden = txn.model[Backlog].hidden(tenant)
    trays = _trays(txn, tenant, person)
    return (it for tray in trays for it in tray.values() if it.id not in hidden)


def _trays(txn: Transaction, tenant: str, person: str | None) -> list[dict[int, Task]]:
    return [
        tasks
        for tray, tasks in txn.model[Inbox].trays.items()
        if tray.tenant == tenant and (person is None or person in _people(txn, tray))
    ]


def asked_of(txn: Transaction, task: Task) -> list[str]:
    return _people(txn, _tray_of(task))


async def _failures(txn: Transaction, tenant: str) -> list[Task]:
    """One that was imported as failed has never run here, and asks nothing of anybody."""
    since = txn.now - FAILURES_KEPT_SECONDS
    found = await txn.current(
        Task,
        lambda it: it.tenant == tenant and not it.resident,
        *("tasks_failed_since", tenant, since, _MOST_FAILURES),
    )
    return [it for it in found if it.history and decisions.kind_of(it)]


def _stands_for_a_decision(task: Task) -> bool:
    """Every stage of a requested chain is held, and the last speaks for them all."""
    if task.hold is HoldKind.APPROVAL:
        return task.chain in (None, task.id)
    return task.hold not in (HoldKind.MANUAL, HoldKind.ISSUE)


def _is_escalated(task: Task) -> bool:
    return task.tally is not None and task.tally.escalated


def _tray_of(task: Task) -> _Tray:
    return _Tray(task.tenant, escalation.named_decider(task), _is_escalated(task))


def _people(txn: Transaction, tray: _Tray) -> list[str]:
    admins = (f"@{admin}" for admin in txn.policy.admins if tray.is_escalated)
    return list(dict.fromkeys([escalation.or_admin(txn.policy, tray.person), *admins]))


async def _escalate(txn: Transaction) -> None:
    """Each goes once to the other admins; or, if there are none, to the same person again."""
    inbox, patience = txn.model[Inbox], txn.policy.escalation_seconds
    if not inbox.held.rows:
        return
    overdue: defaultdict[str, list[Task]] = defaultdict(list)
    for task in inbox.unanswered.passed(lambda asked_at: txn.due(asked_at + patience)):
        task = txn.update(task, tally=replace(task.tally or Tally(), escalated=True))
        first, *others = asked_of(txn, task)
        for person in others or [first]:
            txn.record(task.tenant, Told(task.id, THE_HUB, person))
            overdue[person].append(task)
    for person, tasks in overdue.items():
        buttons = decisions.buttons(tasks[0]) if len(tasks) == 1 else []
        notices.tell(txn, Address(user=person[1:]), _reminder(txn, tasks), buttons)


STEP = Step("passing on decisions that nobody has answered", _escalate)


def _reminder(txn: Transaction, tasks: list[Task]) -> Text:
    waited, rest = duration(txn.policy.escalation_seconds), len(tasks) - _MOST_NAMED
    if len(tasks) == 1:
        asked = who(escalation.decider_for(txn, tasks[0]))
        heading = say("This has waited over {} for {}.", waited, asked)
        return lines(heading, decisions.question(tasks[0]), decisions.choices(tasks[0]))
    return lines(
        say("{} have waited over {}:", count(len(tasks), "decision"), waited),
        *(
            say("• {}: {}", label(it), shortened(" ".join((it.hold_reason or "").split()), 100))
            for it in tasks[:_MOST_NAMED]
        ),
        f"and {rest:,} more." if rest > 0 else "",
        say("`/allocate decisions` lists them, and so does Home."),
    )
