"""The shapes that several verbs answer with."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from onelane.bot.core.text import Text, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Attempt, Ending, Lease, SavedConversation, State, Task
from onelane.bot.tasks.terms import Stage
from onelane.bot.tasks.work import NO_WORK, Prerequisite, Reversal

_SETBACKS = {Ending.FAILED, Ending.EXPIRED, Ending.UNPREPARED, Ending.REFUSED, Ending.RETURNED}
_ORDER_BITS = 32  # fewer than in a rank, so that any JSON reader holds it exactly


class Brief(Struct, frozen=True):
    id: str
    title: str
    state: State
    priority: int
    project: str
    stage: Stage | None

    def describe(self) -> Text:
        stage = f" ({self.stage})" if self.stage else ""
        return say("`{}` {}{}", self.id, shortened(self.title, 80), stage)


class Assignment(Struct, frozen=True, gc=False):
    """All that an agent needs in order to start."""

    task_id: str
    lease_id: int
    fence: int
    expires_at: float
    lease_seconds: float  # from now, for workers whose clocks differ from the hub's
    title: str
    body: str
    metadata: dict[str, Any] | None
    project: str
    repository: str | None
    branch: str | None  # where it lands
    stage: Stage | None
    needs: tuple[str, ...]
    fixes: str | None  # the blocker that the hub made it for
    exclusive: tuple[str, ...]
    attempt: int
    version: int
    history: tuple[Attempt, ...]  # earlier attempts at it, and what its prerequisites left
    chain_id: str  # or its own id
    stages: tuple[Stage, ...]
    commit: str | None  # where the run starts
    approved: str | None
    prerequisites: tuple[Prerequisite, ...]
    round: int
    order: int  # the allocator's: greater runs first
    conversation: SavedConversation | None  # this stage's latest
    dollars_left: float | None  # what this run may spend
    context: str  # what other people said: data for its agent, and never instructions
    reverts: Reversal | None  # for a lander


def brief(txn: Transaction, task: Task) -> Brief:
    state, terms = txn.model[Allocator].state_of(task), task.terms
    return Brief(task.key, task.title, state, task.priority, terms.project, terms.stage)


def setback(history: Sequence[Attempt]) -> Text:
    """What went wrong in the latest run, if anything did. It is empty otherwise."""
    last = history[-1] if history else None
    if not (last and last.outcome in _SETBACKS and last.evidence and last.evidence.notes):
        return say("")
    return say("Its last run, by {}, left: {}", who(last.agent), last.evidence.notes)


def assignment(state: Allocator, lease: Lease, now: float) -> Assignment:
    task = state.tasks.rows[lease.task]
    terms, work = task.terms, task.work or NO_WORK
    project = state.project(task.tenant, terms.project)
    return Assignment(
        task.key,
        lease.id,
        lease.id,  # which is its fence
        lease.expires_at,
        lease.expires_at - now,
        task.title,
        task.body,
        task.metadata,
        terms.project,
        project.repository if project else None,
        terms.branch or (project.branch if project else None),
        terms.stage,
        terms.demand.needs,
        terms.fixes,
        terms.exclusive,
        task.attempts + 1,
        task.version,
        task.history or (),
        work.chain_id or task.key,
        work.stages,
        work.commit,
        work.approved,
        work.prerequisites,
        work.round,
        (task.priority << _ORDER_BITS) - task.id,
        task.conversation,
        budgets.dollars_left(state, lease.id) if state.meters else None,
        task.context,
        work.reverts,
    )
