"""Verdicts on a chain's work: sending it back, asking about it, and ending it early.

Each function here starts from a stage that is open, and that nobody holds.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.text import Text, count, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import handover, lifecycle
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.asking.decisions import quoted
from onelane.bot.tasks.events import Answered, NothingNeeded, Reopened
from onelane.bot.tasks.rows import Ending, HoldKind, State, Task
from onelane.bot.tasks.terms import WRITING, Evidence, Stage
from onelane.bot.tasks.work import NO_WORK

ROUNDS = 3
MOST_SUPERSEDED = 5


def since_author(task: Task, stages: Sequence[Task]) -> Sequence[Task]:
    """The stages that `changes` from this one would run again. With no author, there are none."""
    earlier = stages[: [it.id for it in stages].index(task.id)]
    authors = [n for n, it in enumerate(earlier) if it.terms.stage in WRITING]
    return earlier[authors[-1] :] if authors and task.terms.stage not in WRITING else ()


def since_review(task: Task, stages: Sequence[Task]) -> Sequence[Task]:
    """The stages that must see a commit which came after the approval."""
    earlier = stages[: [it.id for it in stages].index(task.id)]
    for among in (since_author(task, stages), earlier):
        for n, stage in enumerate(among):
            if stage.terms.stage is Stage.REVIEW:
                return among[n:]
    return ()


async def send_back(
    txn: Transaction, task: Task, stages: Sequence[Task], by: str, reason: str | None
) -> None:
    work = task.work or NO_WORK
    work = replace(work, approved=None, may_land=False, rejected=work.commit, round=work.round + 1)
    task = handover.revise(txn, task, work)
    author = await _rewind(txn, task, since_author(task, stages), by, Ending.CHANGES, reason)
    if work.round > ROUNDS:
        why = say(
            "after {} of rework, {} still asks for changes: {}",
            *(count(work.round - 1, "round"), who(by), quoted(reason)),
        )
        escalation.hold(txn, author, HoldKind.REWORK, why)


async def review_again(txn: Transaction, task: Task, stages: Sequence[Task], by: str) -> None:
    work = task.work or NO_WORK
    work = replace(work, approved=None, may_land=False, superseded=work.superseded + 1)
    task = handover.revise(txn, task, work)
    review = await _rewind(txn, task, since_review(task, stages), by, Ending.SUPERSEDED, None)
    if not work.superseded % MOST_SUPERSEDED:
        why = say(
            "its branch has moved after approval {}. Something keeps pushing to it",
            count(work.superseded, "time"),
        )
        escalation.hold(txn, review, HoldKind.STALLED, why)


def ask(txn: Transaction, task: Task, by: str, question: str | None) -> None:
    own = (it for it in task.history or () if it.task_id == task.key)
    asked = sum(it.outcome is Ending.QUESTION for it in own)
    again = f" (question {asked} from this task)" if asked > 1 else ""
    why = say("{} asks{}: {}", who(by), again, quoted(question))
    escalation.hold(txn, task, HoldKind.QUESTION, why, by)


def answer(txn: Transaction, task: Task, by: str, text: str) -> Task:
    task = handover.record(txn, task, by, Ending.ANSWERED, Evidence(notes=text))
    lifecycle.note(txn, task, Answered(task.id, by, text))
    return lifecycle.release(txn, task, by)


def end_unchanged(
    txn: Transaction, task: Task, stages: Sequence[Task], by: str, reason: str | None
) -> None:
    task = handover.revise(txn, task, replace(task.work or NO_WORK, no_change=True))
    for stage in map(txn.latest, stages[[it.id for it in stages].index(task.id) :]):
        if stage.state is not State.DONE:
            handover.inherit(txn, stage, task)
            lifecycle.close(txn, txn.latest(stage), NothingNeeded(stage.id, by, reason))


def summary(task: Task) -> Text:
    """How a task that is done came to be."""
    work, history = task.work or NO_WORK, task.history or ()
    if work.no_change:
        said = [it.evidence for it in history if it.outcome is Ending.NO_CHANGE and it.evidence]
        return say("It is done, with no change needed: {}", quoted(said[-1].notes if said else ""))
    done = say("It is done, at commit {}.", work.commit) if work.commit else say("It is done.")
    if work.landed_as:
        done = say("It is done: it landed as commit {}.", work.landed_as)
    skippers = [it.agent for it in history if it.outcome is Ending.ACCEPTED]
    return say("{} {} skipped its review.", done, who(skippers[-1])) if skippers else done


async def _rewind(
    txn: Transaction, task: Task, again: Sequence[Task], by: str, cause: Ending, reason: str | None
) -> Task:
    """Run these stages again, and then `task`. Return the first."""
    await lifecycle.reopen(txn, [(it, Reopened(it.id, by, cause, reason)) for it in again], task)
    handover.inherit(txn, again[0], task)
    return txn.latest(again[0])
