"""Approvals: of a non-member's request, and of each landing in the projects that ask for it."""

from msgspec.structs import replace

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import handover, lifecycle, lookup
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import tracked
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, Project, Task
from onelane.bot.tasks.terms import Stage, Terms
from onelane.bot.tasks.work import NO_WORK


def are_required(backlog: Backlog, terms: Terms) -> bool:
    return terms.stage is Stage.INTEGRATE and (terms.demand.tenant, terms.project) in backlog.asking


def is_missing(backlog: Backlog, task: Task) -> bool:
    return are_required(backlog, task.terms) and not (task.work and task.work.may_land)


def ask(txn: Transaction, task: Task) -> None:
    work = task.work or NO_WORK
    what = say("commit {}", work.candidate) if work.candidate else work.branch or "it"
    escalation.hold(txn, task, HoldKind.LANDING, say("{} needs approval before it lands", what))


def check(task: Task, commit: str) -> None:
    """For a person who says which commit they looked at."""
    if not (candidate := (task.work or NO_WORK).candidate or "").startswith(commit):
        raise Refusal(
            "{} would now land {}, not {}. See `/allocate show {}`.",
            *(label(task), candidate or "no known commit", commit, task.chain_id),
        )


def grant(txn: Transaction, task: Task) -> None:
    """It binds as a review's does, even in a chain that has none."""
    work = task.work or NO_WORK
    handover.revise(txn, task, replace(work, approved=work.candidate, may_land=True))


async def admit(txn: Transaction, task: Task, by: str) -> None:
    """Approve a request. A chain was asked for as one thing, so any of its stages stands for it."""
    for stage in await lookup.stages_of(txn, task):
        if stage.hold is HoldKind.APPROVAL:
            lifecycle.release(txn, txn.update(stage, sponsor=by), by)
            tracked.hold_again(txn, stage, by)


def waive(txn: Transaction, project: Project, by: str) -> None:
    for task in [it for it in txn.model[Backlog].tasks if it.hold is HoldKind.LANDING]:
        if (task.tenant, task.terms.project) == (project.tenant, project.name):
            lifecycle.release(txn, task, by)
