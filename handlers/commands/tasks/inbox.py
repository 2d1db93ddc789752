"""What needs a person, with who is asked and what the reader may do about it."""

from msgspec import Struct

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import Text, count, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.asking import decisions, inbox, proposals
from onelane.bot.tasks.asking.decisions import DecisionKind
from onelane.bot.tasks.rows import Task
from onelane.handlers.commands.base.paging import PAGE, cells, more
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.tasks import actions
from onelane.handlers.commands.tasks.views import Brief, brief


class OpenDecision(Struct, frozen=True):
    chain_id: str
    task: Brief  # the stage that waits
    kind: DecisionKind
    asked: list[str]  # one person, and then the admins too if it goes unanswered
    since: float
    reason: Text  # one sentence
    question: Text  # all that is needed to decide; for a landing, its summary, files and checks
    commands: Text  # that settle it
    actions: list[Button]  # those that the reader may take
    facts: dict[str, Text]  # what `question` adds to `reason`, by label

    def cells(self) -> list[Text]:
        task = say("`{}` {}", self.chain_id, shortened(self.task.title, 80))
        reason = Text(" ".join(self.reason.split()))
        return cells(task, joined(map(who, self.asked)), moment(self.since), reason, self.commands)


class SpentProject(Struct, frozen=True):
    """A project whose work has stopped, because it has spent today's budget."""

    project: str
    asked: list[str]
    reason: Text
    commands: Text
    actions: list[Button]

    def cells(self) -> list[Text]:
        asked = joined(map(who, self.asked))
        return cells(f"project {self.project}", asked, "today", self.reason, self.commands)


class OpenDecisionList(Result, frozen=True):
    person: str | None  # None is everybody
    total: int  # of both lists
    projects: list[SpentProject]  # on the first page
    decisions: list[OpenDecision]
    cursor: int | None

    def describe(self) -> Text:
        whom = who(self.person) if self.person else "a person"
        if not self.total:
            return say("Nothing is waiting for {}.", whom)
        waits = "is" if self.total == 1 else "are"
        heading = say("{} {} waiting for {}.", count(self.total, "decision"), waits, whom)
        return lines(heading, more(self.cursor))

    def listing(self) -> Listing:
        columns = ("Task", "Asked", "Since", "Why", "What to do")
        return Listing(
            columns, [*(it.cells() for it in self.projects), *(it.cells() for it in self.decisions)]
        )


async def listed(
    txn: Transaction,
    actor: Actor,
    person: str | None = None,
    all: bool = False,
    limit: int = PAGE,
    cursor: int = 0,
) -> OpenDecisionList:
    if person is None and not all and actor.account.startswith("@"):
        person = actor.account
    tasks, total = await inbox.open_decisions(txn, actor.tenant, person, cursor + limit)
    stopped = budgets.stopped_projects(txn, actor.tenant)
    projects = [_spent(txn, actor, it) for it in stopped if person in (None, it.person)]
    return OpenDecisionList(
        person=person,
        total=total + len(projects),
        projects=[] if cursor else projects[:limit],
        decisions=[it for task in tasks[cursor:] if (it := decision_on(txn, actor, task))],
        cursor=cursor + limit if cursor + limit < total else None,
    )


def decision_on(txn: Transaction, actor: Actor, task: Task) -> OpenDecision | None:
    if (kind := decisions.kind_of(task)) is None:
        return None
    return OpenDecision(
        chain_id=task.chain_id,
        task=brief(txn, task),
        kind=kind,
        asked=inbox.asked_of(txn, task),
        since=task.finished_at or task.ready_at,
        reason=decisions.reason(task),
        question=decisions.question(task),
        commands=decisions.choices(task),
        actions=[it for it in decisions.buttons(task) if actions.may_press(txn, actor, task, it)],
        facts=_facts(task, kind),
    )


def _facts(task: Task, kind: DecisionKind) -> dict[str, Text]:
    if kind is DecisionKind.LANDING:
        notes = lines(*proposals.notes_missed(task))
        return proposals.facts(task) | ({"Its author never saw": notes} if notes else {})
    is_a_request = kind is DecisionKind.APPROVAL and task.body
    return {"Instructions": say("{}", decisions.quoted(task.body))} if is_a_request else {}


def _spent(txn: Transaction, actor: Actor, stopped: budgets.StoppedProject) -> SpentProject:
    project = stopped.project
    go_on = budgets.go_on_button(txn.model[Allocator], project)
    may = [go_on] if actor.role >= Role.MEMBER and project.active else []
    return SpentProject(project.name, [stopped.person], stopped.why, stopped.choices, may)
