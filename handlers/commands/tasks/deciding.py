"""What a person says of a chain's work: an answer, a request for changes, or that it will do."""

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.core.text import Text, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.results import verdicts
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, handover, lifecycle, lookup, pushes
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, HoldKind, State, Task
from onelane.bot.tasks.terms import LANDING, Evidence, Stage
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.views import Brief, brief


class Resumes(Result, frozen=True):
    task: Brief

    def describe(self) -> Text:
        return say("{} resumes, with your answer.", self.task.describe())


class Skipped(Result, frozen=True):
    stages: list[Brief]

    def describe(self) -> Text:
        skipped = joined(say("{} `{}`", it.stage, it.id) for it in self.stages)
        return say("Accepted as it stands, skipping {}. Its history says that you did.", skipped)


class FailureDismissed(Result, frozen=True):
    task: Brief

    def describe(self) -> Text:
        task = self.task
        return say("Dismissed {}. `/allocate retry {}` still reopens it.", task.describe(), task.id)


async def dismiss(txn: Transaction, actor: Actor, id: str) -> FailureDismissed:
    task = await lookup.task_named(txn, actor.tenant, id)
    if (stage := chains.current(await lookup.covered_by(txn, task))).state is not State.FAILED:
        raise Refusal("{} has not failed. See `/allocate why {}`.", label(task), task.key)
    return FailureDismissed(task=brief(txn, lifecycle.dismiss(txn, stage, actor.name)))


async def answer(txn: Transaction, actor: Actor, id: str, text: str) -> Resumes:
    if not text.strip():
        raise Invalid("The answer is empty.")
    task = await lookup.task_named(txn, actor.tenant, id)
    for stage in await lookup.covered_by(txn, task):
        if stage.hold in (HoldKind.QUESTION, HoldKind.REWORK) and stage.state is State.OPEN:
            holders.clearance(txn, actor).require_for(stage)
            return Resumes(task=brief(txn, verdicts.answer(txn, stage, actor.name, text.strip())))
    raise Refusal("{} is not waiting for an answer. See `/allocate why {}`.", label(task), task.key)


async def accept(txn: Transaction, actor: Actor, id: str, reason: str | None = None) -> Skipped:
    task = await lookup.task_named(txn, actor.tenant, id)
    if actor.role < Role.ADMIN and not holders.is_creator(actor, task):
        raise Forbidden(
            "Only an admin, or {}, who added it, may skip its review.", who(task.creator)
        )
    ahead = [it for it in await lookup.stages_of(txn, task) if it.state is not State.DONE]
    skipped: list[Task] = []
    for number, stage in enumerate(ahead, start=1):
        if stage.terms.stage in LANDING:
            break
        if stage.terms.stage is Stage.REVIEW:
            skipped = ahead[:number]
    if not skipped:
        raise Refusal("{} has no review ahead of it to skip.", label(task))
    work = skipped[0].work
    if skipped[0].terms.stage is Stage.AUTHOR and not (work and work.round):
        raise Refusal("{} has no work to accept: its author has not finished.", label(task))
    leases.complete_by_hand(txn, skipped, Evidence(notes=reason) if reason else None, actor.name)
    return Skipped(stages=[brief(txn, txn.latest(it)) for it in skipped])


async def send_back(txn: Transaction, actor: Actor, task: Task, evidence: Evidence) -> Task:
    """For someone who holds no lease on it. The work goes back from wherever it has got to."""
    stages = await lookup.stages_of(txn, task)
    for stage in stages:
        holders.clearance(txn, actor).require_for(stage)
    if (stage := chains.current(stages)).state is State.DONE:
        raise Refusal("{} is done, and stays as it was. Add a new task.", label(task))
    if not verdicts.since_author(stage, stages):
        is_asking = stage.hold in (HoldKind.QUESTION, HoldKind.REWORK)
        instead = say("`/allocate edit {} --body TEXT` changes what it is told.", task.chain_id)
        raise Refusal(
            "{} has no finished author stage to go back to. {}",
            *(label(stage), decisions.choices(stage) if is_asking else instead),
        )
    pushes.refuse_if_under_way(txn, stage)
    if lease := txn.model[Allocator].lease_of.get(stage.id):
        holders.require_right_to_stop(txn, actor, stage, lease)
        leases.take(txn, lease, Ending.REVOKED, actor.name)
    elif stage.state is not State.OPEN:
        await lifecycle.retry(txn, [stage], actor.name)
    if (stage := txn.latest(stage)).hold is not None and stage.hold.is_escalation:
        lifecycle.release(txn, stage, actor.name, is_moot=True)  # this was the decision
    stage = handover.record(txn, stage, actor.name, Ending.CHANGES, evidence)
    await verdicts.send_back(txn, stage, stages, actor.name, evidence.notes)
    return txn.latest(stage)
