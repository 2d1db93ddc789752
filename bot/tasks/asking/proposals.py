"""What a person is shown before they let a change land: its summary, its files, and its checks."""

from onelane.bot.core.text import Text, count, joined, lines, say, shortened, who
from onelane.bot.tasks.rows import Attempt, Ending, Task
from onelane.bot.tasks.terms import WRITING, Stage
from onelane.bot.tasks.work import NO_WORK, Diff, Work

_LONGEST_SUMMARY = 700
_LAST_LINES, _LONGEST_LINE = 8, 120
_FILES_NAMED = 10
_NOTES_NAMED = 3


def describe(task: Task) -> Text:
    labelled = (say("*{}:* {}", label, words) for label, words in facts(task).items())
    return lines(*labelled, *unseen_notes(task))


def facts(task: Task) -> dict[str, Text]:
    work, summary = task.work or NO_WORK, summary_of(task)
    return {
        "Summary": say("{}", shortened(summary, _LONGEST_SUMMARY) or "its author left none."),
        "Review": _review(task),
        "Files": _files(work.candidate_diff),
        "Verify": verification(work),
    }


def summary_of(task: Task) -> str:
    """What its author last said of the work."""
    done = [it for it in _own(task) if it.outcome is Ending.COMPLETED and it.stage in WRITING]
    return _notes(done[-1]) if done else ""


def unseen_notes(task: Task) -> list[Text]:
    return [say("*Its author never saw* {}", it) for it in notes_missed(task)]


def notes_missed(task: Task) -> list[Text]:
    unseen = min((task.work or NO_WORK).unseen_notes, _NOTES_NAMED)
    notes = [it for it in _own(task) if it.outcome is Ending.NOTED][-unseen:] if unseen else []
    return [say("{}'s note: {}", who(it.agent), shortened(_notes(it), 300)) for it in notes]


def _own(task: Task) -> list[Attempt]:
    others = {it.task_id for it in (task.work or NO_WORK).prerequisites}
    return [it for it in task.history or () if it.task_id not in others]


def _notes(attempt: Attempt) -> str:
    return ((attempt.evidence and attempt.evidence.notes) or "").strip()


def _review(task: Task) -> Text:
    reviews = [it for it in _own(task) if it.stage is Stage.REVIEW]
    verdicts = [it for it in reviews if it.outcome in (Ending.COMPLETED, Ending.ACCEPTED)]
    if not verdicts or Stage.REVIEW not in (task.work or NO_WORK).stages:
        return say("it has had none.")
    how = "skipped" if verdicts[-1].outcome is Ending.ACCEPTED else "approved"
    return say("{} by {}.", how, who(verdicts[-1].agent))


def _files(diff: Diff | None) -> Text:
    if diff is None:
        return say("not reported for this commit.")
    named = [
        say("`{}` +{} -{}", shortened(it.path, 100), it.added, it.removed)
        for it in diff.largest[:_FILES_NAMED]
    ]
    rest = diff.files - len(named)
    return say(
        "{} changed, +{} -{}: {}",
        *(count(diff.files, "file"), diff.added, diff.removed),
        joined([*named, f"and {rest:,} more" if rest else ""]),
    )


def _last_lines(output: str) -> str:
    return "\n".join(shortened(it, _LONGEST_LINE) for it in output.splitlines()[-_LAST_LINES:])


def verification(work: Work) -> Text:
    if work.verify_failure and work.passes_verify is False:
        return say(
            "FAILED on this commit. If you approve, the lander runs it again, and lands only what "
            "passes. It ended:\n{}",
            _last_lines(work.verify_failure.output),
        )
    if work.passes_verify:
        return say("passed on this commit.")
    return say(
        "not run on this commit yet. A lander with `--verify` runs it after you approve, and sends "
        "the change back if it fails."
    )
