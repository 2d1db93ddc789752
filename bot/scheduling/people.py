"""What a person is told when they are given a task, in place of an agent's prompt."""

from onelane.bot.core.text import Text, joined, lines, say, shortened, who
from onelane.bot.tasks.asking import proposals
from onelane.bot.tasks.asking.decisions import quoted
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, Task
from onelane.bot.tasks.terms import WRITING, Stage
from onelane.bot.tasks.work import NO_WORK

_LONGEST_BODY = 4_000
_MOST_REMARKS = 3
_REMARKS = {
    Ending.CHANGES: "asked for changes",
    Ending.QUESTION: "asked",
    Ending.ANSWERED: "answered",
    Ending.NOTED: "noted",
    Ending.RETURNED: "gave it back",
    Ending.FAILED: "failed",
}


def briefing(task: Task) -> Text:
    remarks = [
        say("{} {}: {}", who(it.agent), _REMARKS[it.outcome], quoted(it.evidence.notes))
        for it in task.history or ()
        if it.outcome in _REMARKS and it.evidence and it.evidence.notes
    ]
    summary = "" if task.terms.stage in WRITING else proposals.summary_of(task)
    return lines(
        say("{} is yours.", label(task)),
        instructions(task),
        say("From its thread: {}", quoted(task.context)) if task.context else "",
        _work_so_far(task),
        summary and say("Its author says: {}", quoted(summary)),
        *remarks[-_MOST_REMARKS:],
        _how_to_finish(task),
    )


def instructions(task: Task) -> Text:
    if len(task.body) <= _LONGEST_BODY:
        return say("{}", task.body)
    rest = say("`onelane task show {} --json` has the rest.", task.key)
    return say("{}\n{}", shortened(task.body, _LONGEST_BODY), rest)


def _work_so_far(task: Task) -> Text:
    work = task.work or NO_WORK
    where = joined(
        [
            say("branch `{}`", work.branch) if work.branch else "",
            say("commit `{}`", work.commit[:12]) if work.commit else "",
            f"PR #{work.pr}" if work.pr else "",
        ]
    )
    return where and say("The work so far: {}.", where)


def _how_to_finish(task: Task) -> Text:
    back = say("`/allocate giveback {}`", task.key)
    if task.terms.stage is Stage.REVIEW:
        return say(
            "Approve with `/allocate done {}`, reject with `/allocate changes {} TEXT`, or {}.",
            *(task.key, task.key, back),
        )
    if task.chain and task.terms.stage is Stage.AUTHOR:
        return say(
            "Push your work, then finish with `/allocate done {} --branch NAME`; or {}.",
            *(task.key, back),
        )
    return say("Finish with `/allocate done {}`, or {}.", task.key, back)
