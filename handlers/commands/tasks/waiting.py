"""Whether a task, or a whole chain, has ended. The doors that can wait ask until it has."""

from enum import StrEnum, auto

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.diagnosis import explain
from onelane.bot.scheduling.diagnosis.explain import Explanation
from onelane.bot.scheduling.reasons import Code
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.rows import State
from onelane.bot.tasks.work import NO_WORK
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks.views import Brief, brief, setback

# Of the task, or of one that it waits for. `FINISHED` is one of those that has been given up.
_FOR_A_PERSON = {Code.HELD, Code.REPAIR_FINDING, Code.ATTEMPTS_SPENT, Code.FINISHED}


class TaskProgress(StrEnum):
    RUNNING = auto()
    NEEDS_PERSON = auto()
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class Waited(Result, frozen=True):
    id: str
    verdict: TaskProgress
    no_change: bool  # it is done because nothing was needed
    commit: str | None
    landed: str | None  # the commit on the branch
    stage: Brief  # the one that the verdict is about
    reasons: list[Explanation]
    failure: Text | None  # what its last run left, if it has failed

    def describe(self) -> Text:
        heading = say("{}: {}.", self.stage.describe(), self.verdict.replace("_", " "))
        return lines(heading, self.failure or "", *(reason.describe() for reason in self.reasons))

    def outcome(self) -> Outcome:
        if self.verdict in (TaskProgress.FAILED, TaskProgress.CANCELLED):
            return Outcome.ERROR
        return Outcome.OK if self.verdict is TaskProgress.DONE else Outcome.HELD


async def wait(txn: Transaction, actor: Actor, id: str) -> Waited:
    task = await lookup.task_named(txn, actor.tenant, id)
    stages = await lookup.covered_by(txn, task)
    given_up = [it for it in stages if it.state in (State.FAILED, State.CANCELLED)]
    stage = given_up[0] if given_up else chains.current(stages)
    reasons = await explain.why(txn, stage)
    if stage.state is not State.OPEN:
        verdict = TaskProgress(stage.state)
    elif any(it.code in _FOR_A_PERSON for it in reasons):
        verdict = TaskProgress.NEEDS_PERSON
    else:
        verdict = TaskProgress.RUNNING
    work = stage.work or NO_WORK
    return Waited(
        id=task.key,
        verdict=verdict,
        no_change=work.no_change,
        commit=work.commit,
        landed=work.landed_as,
        stage=brief(txn, stage),
        reasons=reasons,
        failure=setback(stage.history or ()) or None if verdict is TaskProgress.FAILED else None,
    )
