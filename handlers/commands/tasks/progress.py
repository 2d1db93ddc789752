"""Where a chain has got to, and what people last did about it, in a line each."""

from collections.abc import Sequence

from onelane.bot.core.text import Text, count, joined, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.diagnosis import explain
from onelane.bot.scheduling.results import verdicts
from onelane.bot.scheduling.spending import usage
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, events, pushes
from onelane.bot.tasks.asking import decisions, escalation
from onelane.bot.tasks.asking.decisions import DecisionKind, quoted
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import TaskEvent
from onelane.bot.tasks.rows import Ending, Lease, State, Task
from onelane.bot.tasks.terms import Stage
from onelane.bot.tasks.work import NO_WORK

_MOST_EVENTS = 10_000
_LONGEST_REMARK = 300
_DOING = {Stage.AUTHOR: "writing", Stage.REVIEW: "reviewing", Stage.INTEGRATE: "landing"}
_AWAITED = {
    DecisionKind.QUESTION: "answer a question",
    DecisionKind.LANDING: "approve its landing",
    DecisionKind.REWORK: "decide on more rework",
    DecisionKind.BUDGET: "decide on more budget",
    DecisionKind.STALLED: "look at why it stalled",
}
_LEASE_ENDS = {
    Ending.COMPLETED: "it was finished",
    Ending.RETURNED: "it was given back",
    Ending.CHANGES: "it was sent back to its author",
    Ending.CANCELLED: "it was cancelled",
    Ending.EXPIRED: "it went back to the queue for want of an answer",
    Ending.FAILED: "it was reported as failed",
}
_DEEDS: dict[type[TaskEvent], str] = {
    events.Approved: "approved it",
    events.Resumed: "resumed it",
    events.Retried: "retried it",
    events.Dismissed: "dismissed it",
    events.Cancelled: "cancelled it",
    events.MarkedDone: "marked it done",
    events.ReviewSkipped: "skipped its review",
}


def status(txn: Transaction, stages: Sequence[Task]) -> Text:
    state, stage = txn.model[Allocator], chains.current(stages)
    if stage.state is State.DONE:
        return _outcome(txn, stages)
    if stage.state is State.FAILED:
        return say("Failed after {}.", count(stage.attempts, "attempt"))
    if stage.state is State.CANCELLED:
        return joined(["Cancelled.", pushes.caveat(stage) or ""], " ")
    if lease := state.lease_of.get(stage.id):
        return _running(state, stage, lease)
    if (kind := decisions.kind_of(stage)) is DecisionKind.APPROVAL:
        return say("Waiting for a member to approve it.")
    if kind is not None:
        return say("Waiting for {} to {}.", who(escalation.decider_for(txn, stage)), _AWAITED[kind])
    return joined((reason.describe() for reason in explain.explain(state, stage)), " ")


async def last_deed(txn: Transaction, stages: Sequence[Task], after: float | None = None) -> Text:
    """The latest thing that anybody decided; or, the first `after` a time. It may be empty."""
    found = await events.after(txn, stages[0].tenant, 0, _MOST_EVENTS, {it.id for it in stages})
    deeds = [(it.at, it.event) for it in found if _deed(it.event)]
    later = [at for at, _ in deeds if after is not None and at > after]
    if not deeds or (after is not None and not later):
        return Text()
    at = later[0] if later else deeds[-1][0]
    # An answer also resumes, and sending work back also releases it. The words say more.
    event = max((it for when, it in deeds if when == at), key=lambda it: type(it) not in _DEEDS)
    return say("{}, {} {}", moment(at), who(event.by), decisions.sentence(_deed(event)))


def end_of(lease: Lease | None) -> Text:
    """For the person who held it."""
    if lease is None or lease.ended_at is None or lease.outcome is None:
        return say("It is no longer yours.")
    return say(
        "{}, {}.", moment(lease.ended_at), _LEASE_ENDS.get(lease.outcome, "it left your hands")
    )


def _deed(event: TaskEvent) -> str:
    match event:
        case events.Answered(answer=answer):
            return f"answered: {quoted(shortened(answer, _LONGEST_REMARK))}"
        case events.Reopened(cause=Ending.CHANGES, reason=reason):
            return f"sent it back: {quoted(shortened(reason or '', _LONGEST_REMARK))}"
    return _DEEDS.get(type(event), "")


def _running(state: Allocator, stage: Task, lease: Lease) -> Text:
    holder, rounds = who(state.agents[lease.agent].name), (stage.work or NO_WORK).round
    doing = _DOING.get(stage.terms.stage, "working on") if stage.terms.stage else "working on"
    if rounds and stage.terms.stage is Stage.AUTHOR:
        doing = "reworking"
    attempt = f" (attempt {stage.attempts + 1} of {stage.max_attempts})" * bool(stage.attempts)
    activity = usage.activity_of(state, lease.id)
    return say("{} is {} it{}{}", holder, doing, attempt, f": {activity}" if activity else ".")


def _outcome(txn: Transaction, stages: Sequence[Task]) -> Text:
    last = stages[-1]
    if not (commit := (last.work or NO_WORK).landed_as):
        return verdicts.summary(last)
    project = txn.model[Backlog].project(last.tenant, last.terms.project)
    branch = last.terms.branch or (project and project.branch)
    return say("Landed{} as `{}`.", f" on {branch}" if branch else "", commit[:12])
