"""What a lease's holder reports, and all that follows from it."""

from collections.abc import Sequence
from typing import NamedTuple

from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, leases, quota_pause, repairs
from onelane.bot.scheduling.records import Condition
from onelane.bot.scheduling.results import verdicts
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.spending import rests
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import COMPLETED, Ending, Lease, Task
from onelane.bot.tasks.terms import WRITING, Evidence, Stage
from onelane.bot.tasks.work import NO_WORK


class Correction(NamedTuple):
    """A report that cannot stand, and the ending that it amounts to."""

    ending: Ending
    why: Text
    final: bool = False


async def correction(
    txn: Transaction, lease: Lease, ending: Ending, evidence: Evidence | None
) -> Correction | None:
    task = txn.model[Allocator].tasks.rows[lease.task]
    stage, work = task.terms.stage, task.work or NO_WORK
    left = leases.merged(lease.evidence, evidence)
    reported = left.commit if left else None
    match ending:
        case Ending.COMPLETED if stage is Stage.INTEGRATE and work.approved:
            if (commit := reported or work.commit) and commit != work.approved:
                why = say(
                    "The review approved {}, not {}, so it is not done.", work.approved, commit
                )
                return Correction(Ending.FAILED, why)
        case Ending.COMPLETED | Ending.NO_CHANGE if stage in WRITING:
            return _of_an_author(task, ending, reported)
        case Ending.NO_CHANGE:
            return Correction(Ending.FAILED, say("Only an author can say that nothing is needed."))
        case Ending.CHANGES if not verdicts.since_author(task, await lookup.stages_of(txn, task)):
            why = say("No author stage comes before it, so there is nobody to send it back to.")
            # Another attempt at a review would be a second reviewer for the same work.
            return Correction(Ending.FAILED, why, final=stage is Stage.REVIEW)
        case Ending.SUPERSEDED if not verdicts.since_review(
            task, await lookup.stages_of(txn, task)
        ):
            return Correction(Ending.FAILED, say("No review comes before it to run again."))
    return None


def _of_an_author(task: Task, ending: Ending, reported: str | None) -> Correction | None:
    work = task.work or NO_WORK
    is_as_rejected = reported is not None and reported == work.rejected
    if ending is Ending.NO_CHANGE and work.round:
        is_as_rejected = (reported or work.commit) == work.rejected
    if is_as_rejected:
        why = say("Changes were asked for, and nothing has changed since.")
        return Correction(Ending.QUESTION, why)
    if ending is Ending.NO_CHANGE and (reported or work.commit or work.author):
        return Correction(Ending.COMPLETED, say("It already has work, which must go on."))
    return None


def is_rejection(txn: Transaction, lease: Lease, evidence: Evidence | None) -> bool:
    """Whether a failed review means `changes`: its holder may have no other way to say so."""
    state = txn.model[Allocator]
    task, reviewer = state.tasks[lease.task], state.agents[lease.agent]
    if task.terms.stage is not Stage.REVIEW or reviewer.profile.stages is not None:
        return False
    is_a_gate = task.chain is not None or task.id in state.graph.dependents
    return is_a_gate and not (evidence and evidence.commit)


def complete(txn: Transaction, lease: Lease, evidence: Evidence | None) -> Task:
    state = txn.model[Allocator]
    task = leases.end(txn, lease, COMPLETED, evidence)
    _note_success(txn, state, lease, task)
    return task


def complete_all(txn: Transaction, agent: Agent, held: Sequence[Lease]) -> None:
    """For leases that stand alone, and come with no evidence."""
    state = txn.model[Allocator]
    for lease, task in zip(held, leases.complete_all(txn, agent, held), strict=True):
        _note_success(txn, state, lease, task)


async def judge(
    txn: Transaction, lease: Lease, ending: Ending, evidence: Evidence | None, by: str
) -> Task:
    """A verdict is work done well, whatever it says of the task."""
    task = leases.end(txn, lease, ending, evidence, by=by)
    _note_success(txn, txn.model[Allocator], lease, task)
    notes = evidence.notes if evidence else None
    if ending is Ending.QUESTION:
        verdicts.ask(txn, task, by, notes)
    elif ending is Ending.CHANGES:
        await verdicts.send_back(txn, task, await lookup.stages_of(txn, task), by, notes)
    elif ending is Ending.SUPERSEDED:
        await verdicts.review_again(txn, task, await lookup.stages_of(txn, task), by)
    else:
        verdicts.end_unchanged(txn, task, await lookup.stages_of(txn, task), by, notes)
    return txn.latest(task)


async def fail(txn: Transaction, lease: Lease, evidence: Evidence | None, final: bool) -> Task:
    """`final` is the holder's verdict on the task itself: no retry, and no sign of a wall."""
    state = txn.model[Allocator]
    task = state.tasks[lease.task]
    holder = state.agents[lease.agent]
    if final or holder.is_person or holder.profile.lands:  # neither has a quota
        return leases.end(txn, lease, Ending.FAILED, evidence, final=final)
    if quota_pause.is_excused(txn, lease, task):
        return leases.end(txn, lease, Ending.FAILED, evidence, excused=True)
    leases.end(txn, lease, Ending.FAILED, evidence)
    await quota_pause.note_failure(txn, lease, task)
    return txn.latest(task)


def fail_to_prepare(
    txn: Transaction, lease: Lease, evidence: Evidence | None, condition: Condition
) -> Task:
    state = txn.model[Allocator]
    agent, task = state.agents[lease.agent], state.tasks[lease.task]
    if repairs.is_preparation(txn, agent, task):
        return leases.end(txn, lease, Ending.FAILED, evidence)  # which is what bounds it
    repairs.observe(txn, agent, task, condition, (evidence and evidence.notes) or "")
    return leases.end(txn, lease, Ending.UNPREPARED, evidence)


def _note_success(txn: Transaction, state: Allocator, lease: Lease, task: Task) -> None:
    agent = state.agents.rows[lease.agent]
    if lease.project not in agent.hints.succeeded:
        agents.note_success(txn, agent, lease.project)
    if agent.rest:
        rests.note_success(txn, agent, lease)
    if state.observations.rows:
        repairs.note_success(txn, agent, task)
    if state.strikes.rows:
        quota_pause.note_success(txn, task)
