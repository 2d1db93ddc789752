"""Ending a lease on its holder's word, whichever verb brought it."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.text import Text, count, moment, plain, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.records import Condition
from onelane.bot.scheduling.results import outcomes
from onelane.bot.scheduling.results.outcomes import Correction
from onelane.bot.scheduling.results.verdicts import ROUNDS
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.asking import deliveries, escalation
from onelane.bot.tasks.rows import Ending, Lease, State, Task
from onelane.bot.tasks.terms import Evidence, Stage
from onelane.handlers.commands.base.results import Result

_REPORTED_AS = "reported_as"


class Ended(Result, frozen=True):
    task_id: str
    lease_id: int | None  # None when nobody held it
    fence: int | None
    ending: Ending
    state: State  # the task's
    attempts_left: int
    not_before: float | None
    waits_for: str | None  # the person who must act before it runs again

    def describe(self) -> Text:
        id = self.task_id
        if self.state is State.FAILED:
            return say("`{}` has failed. `/allocate retry {}` reopens it.", id, id)
        if self.ending is Ending.NO_CHANGE:
            return say("`{}` is done, with no change needed.", id)
        if self.ending is Ending.ACCEPTED:
            return say("`{}` is done. Its review was skipped, and its history says so.", id)
        if self.state is not State.OPEN:
            return say("`{}` is {}.", id, self.state)
        if self.waits_for:
            person = who(self.waits_for)
            return say("`{}` is waiting for {}. See `/allocate why {}`.", id, person, id)
        if self.ending is Ending.CHANGES:
            return say("The work has gone back to its author. `{}` runs again after that.", id)
        if self.ending is Ending.BLOCKED and not self.not_before:
            return say("`{}` waits for main to be green.", id)
        if self.ending is Ending.SUPERSEDED:
            return say("`{}` waits for the new commit to be reviewed.", id)
        when = say(" from {}", moment(self.not_before)) if self.not_before else ""
        left = count(self.attempts_left, "attempt")
        return say("`{}` is back in the queue{}, with {} left.", id, when, left)


def ended(txn: Transaction, task: Task, lease: Lease | None, ending: Ending) -> Ended:
    is_escalated = task.hold is not None and task.hold.is_escalation
    if ending is Ending.CHANGES and task.work:
        is_escalated = task.work.round > ROUNDS
    return Ended(
        task_id=task.key,
        lease_id=lease.id if lease else None,
        fence=lease.fence if lease else None,
        ending=ending,
        state=task.state,
        attempts_left=max(task.max_attempts - task.attempts, 0),
        not_before=task.not_before,
        waits_for=escalation.person_for(txn, task) if is_escalated else None,
    )


def explained(ending: Ending, evidence: Evidence | None) -> Evidence:
    if evidence is None or not (evidence.notes or "").strip():
        wanted = "the question" if ending is Ending.QUESTION else "what must change"
        raise Invalid("Its notes are empty. Give {}.", wanted)
    return evidence


async def end(
    txn: Transaction,
    actor: Actor,
    lease: Lease,
    ending: Ending,
    evidence: Evidence | None,
    *,
    final: bool = False,
    condition: str | None = None,
    overruling: bool = False,
) -> Ended:
    """For a caller that can think again: a report that cannot stand is refused.

    `overruling` is an admin who speaks in the holder's place.
    """
    if ending in (Ending.CHANGES, Ending.QUESTION):
        evidence = explained(ending, evidence)
    state = txn.model[Allocator]
    task = state.tasks[lease.task]
    if overruling and ending is Ending.RETURNED:
        leases.end(txn, lease, ending, evidence, excused=True)
    elif overruling and ending is Ending.COMPLETED and task.chain:
        leases.end(txn, lease, Ending.REVOKED, excused=True)  # its holder vouched for nothing
        leases.complete_by_hand(txn, [task], evidence, actor.name)
        ending = Ending.ACCEPTED if task.terms.stage is Stage.REVIEW else ending
    else:
        correction = await outcomes.correction(txn, lease, ending, evidence)
        if correction and ending is not Ending.CHANGES:  # a rejection is never turned away
            raise Refusal("{} The task is still yours.", correction.why)
        by = actor.name if overruling else state.agents[lease.agent].name
        if correction := await report(txn, lease, ending, evidence, by, final, condition):
            ending = correction.ending
    return ended(txn, txn.latest(task), lease, ending)


async def report(
    txn: Transaction,
    lease: Lease,
    ending: Ending,
    evidence: Evidence | None,
    by: str,
    final: bool,
    condition: str | None,
) -> Correction | None:
    """For a run that is over: a report that cannot stand is recorded as what it amounts to."""
    meant = ending
    if ending is Ending.FAILED and not final and outcomes.is_rejection(txn, lease, evidence):
        meant = Ending.CHANGES
    if correction := await outcomes.correction(txn, lease, meant, evidence):
        evidence = evidence or Evidence()
        notes = f"{plain(correction.why)} {evidence.notes or ''}".strip()
        data = (evidence.data or {}) | {_REPORTED_AS: ending.value}
        evidence = replace(evidence, notes=notes, data=data)
    elif meant is not ending:
        correction = Correction(meant, say("A failed review goes back to the author."))
    if correction and correction.ending is Ending.FAILED:  # which is no sign of a quota wall
        leases.end(txn, lease, Ending.FAILED, evidence, final=correction.final)
    else:
        ending = correction.ending if correction else ending
        await _conclude(txn, lease, ending, evidence, by, final, condition)
    return correction


def was_corrected(lease: Lease, ending: Ending) -> bool:
    """Whether such a report ended the lease, though it was recorded as something else."""
    if (ending, lease.outcome) == (Ending.FAILED, Ending.CHANGES):
        return True
    data = lease.evidence and lease.evidence.data
    return bool(data and data.get(_REPORTED_AS) == ending)


async def _conclude(
    txn: Transaction,
    lease: Lease,
    ending: Ending,
    evidence: Evidence | None,
    by: str,
    final: bool,
    condition: str | None,
) -> None:
    if ending is Ending.COMPLETED:
        task = outcomes.complete(txn, lease, evidence)
        left = leases.merged(lease.evidence, evidence)
        commit = deliveries.commit_on_branch(left)
        if task.terms.stage is Stage.INTEGRATE and (commit or (left and left.commit)):
            await deliveries.record(txn, task, by, commit)
    elif ending is Ending.FAILED:
        await outcomes.fail(txn, lease, evidence, final)
    elif ending in leases.VERDICTS:
        await outcomes.judge(txn, lease, ending, evidence, by)
    elif ending is not Ending.UNPREPARED:
        leases.end(txn, lease, ending, evidence)
    elif condition is None:
        raise Invalid("A preparation failure needs its condition: {}.", ", ".join(Condition))
    else:
        outcomes.fail_to_prepare(txn, lease, evidence, Condition(condition))
