"""A task's events, each as the line that a person would want to see."""

import re
from typing import NamedTuple

from onelane.bot.core.text import shortened
from onelane.handlers.cli.up.screen import Tone
from onelane.worker.client.hub import Answer

_LINES_QUOTED = 12
_THIS_ACCOUNT = "token:local"

_STARTED = {"author": "writing", "review": "reviewing", "integrate": "queued to land"}
_FINISHED = {"author": "written", "review": "passed review"}
_BY_A_PERSON = {
    "approved": "approved",
    "resumed": "resumed",
    "retried": "retried",
    "cancelled": "cancelled",
    "marked_done": "marked done",
    "review_skipped": "review skipped",
}
# The endings that no other event speaks for.
_SETBACKS = {
    "failed": "its {} failed, and will be tried again",
    "expired": "its {} went silent, and will be tried again",
    "unprepared": "its {} could not get ready",
    "refused": "its {} refused to start",
    "resting": "its {} met a limit, and is resting",
    "over_budget": "its {} was stopped by a budget",
    "returned": "its {} handed it back",
    "revoked": "it was taken back from its {}",
}
_WORKERS = {"author": "author", "review": "reviewer", "integrate": "lander"}


class NewsLine(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN
    at: float | None = None


def about(task: Answer, news: str, detail: str | None = None) -> str:
    """`task` is what `task show` answers, for any stage."""
    return f"{chain_of(task)}  {title_of(task, 60)}: {news}\n{detail or ''}".rstrip()


def title_of(task: Answer, letters: int) -> str:
    return shortened(" ".join(task["title"].split()), letters)


def chain_of(task: Answer) -> str:
    return str(task["stages"][-1]["id"] if task["stages"] else task["id"])


def line_for(event: Answer, task: Answer) -> NewsLine | None:
    if (said := _words(event, task)) is None:
        return None
    news, tone, detail = said
    return NewsLine(about(task, news, excerpt(detail)), tone, event["at"])


def from_the_landers_log(line: str, lander: str) -> NewsLine | None:
    """What no event tells: how it lands, why it cannot, and what a pull request waits for."""
    if not (logged := re.fullmatch(r"onelane: (\S+): (.+)", line)):
        return None
    subject, news = logged.groups()
    if subject != lander:
        is_shown = news.startswith(("opened ", "waits for "))
        return NewsLine(f"{subject}  {news}") if is_shown else None
    if news.startswith("nothing can land"):
        return NewsLine(f"The lander says that {news}", Tone.BAD)
    return NewsLine(f"The lander {news}") if news.startswith("lands on ") else None


def excerpt(notes: str | None) -> str:
    """The start says what happened, and the end of a test run says which test."""
    lines = [shortened(it, 300) for it in (notes or "").splitlines() if it.strip()]
    if len(lines) > _LINES_QUOTED:
        lines[3 : 4 - _LINES_QUOTED] = ["..."]
    return "\n".join(lines)


def _words(event: Answer, task: Answer) -> tuple[str, Tone, str | None] | None:
    kind, by, details = event["kind"], event["by"], event["details"]
    stage = task["terms"].get("stage")
    match kind:
        case "added" if task["id"] == chain_of(task):
            state = details.get("state", "open")
            return "added" if state == "open" else f"added, as already {state}", Tone.PLAIN, None
        case "leased":
            return _STARTED.get(stage or "author", f"running {stage}"), Tone.PLAIN, None
        case "completed" if stage != "integrate":
            if task["id"] != chain_of(task) or task["work"].get("landed"):
                return _FINISHED.get(stage, f"{stage} done"), Tone.PLAIN, None
            branch = task["work"].get("branch")
            where = branch and f"It has no integrate stage, so its work stays on {branch}."
            return "done", Tone.GOOD, where
        case "landed":
            return f"landed as {(details.get('commit') or 'it was')[:9]}", Tone.GOOD, None
        case "no_change":
            return "needed no change", Tone.GOOD, details.get("reason")
        case "reopened" if details["cause"] == "changes" and stage == "author":
            return f"sent back by {by}", Tone.BAD, details.get("reason")
        case "reopened" if details["cause"] == "superseded" and stage == "review":
            return "has a newer commit, which will be reviewed", Tone.PLAIN, None
        case "requeued" if details["ending"] == "blocked":
            return "waits for main to be green", Tone.PLAIN, None
        case "requeued" if setback := _SETBACKS.get(details["ending"]):
            return setback.format(_WORKERS.get(stage, "worker")), Tone.BAD, _notes(task, details)
        case "failed":
            return "failed", Tone.BAD, _notes(task, details)
        case _ if kind in _BY_A_PERSON:
            who = "" if by == _THIS_ACCOUNT else f" by {by}"
            return f"{_BY_A_PERSON[kind]}{who}", Tone.PLAIN, None
    return None


def _notes(task: Answer, details: Answer) -> str | None:
    left = (it["evidence"] for it in task["leases"] if it["lease_id"] == details["lease"])
    return (next(left, None) or {}).get("notes")
