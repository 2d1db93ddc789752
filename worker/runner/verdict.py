"""What a run amounts to, from what its command said and what the wrapper found. No I/O.

# A run that states no outcome

The first row that fits applies.

| The command | Outcome |
|---|---|
| Exits 75 | Handed back. The worker pauses for 5 s, doubling to 5 min |
| Was refused by the guard | It waits for green, unless an author, `pr` or `branch` exits 0 |
| Is a coding agent that reviews, and exits 0 | It is run once more, and then a person is asked |
| Is a coding agent, exits 0, and has no work to show | `question` |
| Is any other reviewer, and exits 1 | `changes` |
| Exits with anything else but 0 | `failed` |
| Is an author in a worktree, and the chain has no work | `question` |
| Is a fixer, with no work or pull request | `failed`, unless it is believed |
| Integrates, and origin lacks the approved commit | `failed`, even if it states `done` |
| Integrates, and there is no commit to check | `question`, unless it is believed |
| Exits 0 | `done` |

A script is believed if it states `done`, or if its worker is not in a git checkout. A coding agent
never is. That means `--agent`, `--acp`, or a command line that names `claude`, `codex`, `gemini`,
`opencode`, `aider`, `copilot`, `cursor-agent` or `qwen`.

A failing `--verify` is `failed`, or `changes` after a review. A failing `--setup` blames the
machine, unless the tree holds the chain's work.
"""

import math
import os
from enum import StrEnum, auto
from typing import NamedTuple

from onelane.common.api import RED_MAIN
from onelane.worker.client.hub import Answer
from onelane.worker.runner.result_file import RunReport

FIXER = "fixer"  # the role of a run that owns a red main. Any other run's role is its stage

_NO_VERDICT = "The reviewer was asked twice, and gave no verdict. Please review this yourself."
_NO_OUTCOME = "The agent did not say how its work ended, and nothing shows that it is done."
_EDITED = (
    "The reviewer approved only after editing the change, and its edits are not passed on, since "
    "nobody has reviewed them. Make these yourself, if they are right:"
)
_NOTHING_CHANGED = "The author changed nothing. What should it do?"
_NOT_FIXED = "The fixer changed nothing and named no pull request."
_NOT_DELIVERED = (
    "The fixer's commits have not reached main, and it named no pull request. They are still in "
    "the checkout where it ran."
)
_NOT_LANDED = "The command exited 0, but the approved commit is not in the target branch."
_UNCHECKED = (
    "The command exited 0, but no stage left a commit, so nothing shows that the work landed. If "
    "it did, an admin can close this with `onelane task done`. To have it checked, start the "
    "author's worker in a git checkout, without --no-worktree."
)
_ON_ITS_WORD = "No stage left a commit, so this rests on the command's word."
_CONTRADICTED = "The author says that no change is needed, but its branch has work. Keep it?"


class RunOutcome(StrEnum):
    """As the hub names them."""

    COMPLETED = auto()
    FAILED = auto()
    CHANGES = auto()
    QUESTION = auto()
    NO_CHANGE = auto()
    SUPERSEDED = auto()
    BLOCKED = auto()
    RESTING = auto()
    OVER_BUDGET = auto()
    REFUSED = auto()
    UNPREPARED = auto()
    RETURNED = auto()


SUCCESSES = (RunOutcome.COMPLETED, RunOutcome.NO_CHANGE)


class Exit(NamedTuple):
    code: int
    tail: str

    def describe(self, what: str) -> str:
        how = f"exited {self.code}" if self.code >= 0 else f"died of signal {-self.code}"
        return f"{what} {how}.\n{self.tail}".strip()


class CommandEnding(NamedTuple):
    """All that a command said."""

    exit: Exit
    report: RunReport
    is_from_agent: bool = False  # a coding agent exits 0 even when it gives up or rejects
    was_denied: bool = False  # a tool, by the agent's own permissions


class Findings(NamedTuple):
    """What the wrapper saw for itself. None means that it had no way to look."""

    has_work: bool | None = None  # from this run or an earlier one
    is_landed: bool | None = None
    was_blocked: bool = False  # the guard refused its last push or merge, because main is red
    is_outside_git: bool = False  # the worker has no checkout
    dropped_edits: str = ""  # a patch of those made by a run that may not edit
    has_undelivered_commits: bool = False  # a fixer with no worktree must push its own


class RunVerdict(NamedTuple):
    outcome: RunOutcome
    notes: str = ""
    final: bool = False
    condition: str | None = None
    rest_seconds: int | None = None
    rest_cause: str | None = None


class Settled(Exception):
    """Something other than the command has decided how the run ends."""

    def __init__(self, verdict: RunVerdict) -> None:
        super().__init__(verdict.notes)
        self.verdict = verdict


def judge(role: str | None, said: CommandEnding, found: Findings) -> RunVerdict:
    report, code = said.report, said.exit.code
    words = report.notes or said.exit.tail
    failure = paragraphs(report.notes, said.exit.describe("The command"))
    if said.is_from_agent and report.notes and not said.exit.tail:
        failure = report.notes  # its own account, to which an exit code adds nothing
    if report.outcome == "resting":
        seconds = math.ceil(report.rest_seconds) if report.rest_seconds else None
        return RunVerdict(
            RunOutcome.RESTING, words, rest_seconds=seconds, rest_cause=report.rest_cause
        )
    if report.outcome in ("question", "changes"):
        return RunVerdict(RunOutcome(report.outcome), words or "It gave no reason.")
    if report.outcome == "returned":
        return RunVerdict(RunOutcome.RETURNED, words)
    if code == os.EX_TEMPFAIL or report.outcome == "refused":
        return RunVerdict(RunOutcome.REFUSED, failure)
    if _is_blocked(role, said, found):
        return RunVerdict(
            RunOutcome.BLOCKED, paragraphs("Main is red, or merges are on hold.", words)
        )
    if code == 0 and report.outcome != "failed":
        return _judge_success(role, said, found, words)
    if report.condition is not None:
        return RunVerdict(RunOutcome.UNPREPARED, failure, condition=report.condition)
    if (
        role == "review"
        and code == 1
        and not (said.is_from_agent or report.outcome or report.final)
    ):
        return RunVerdict(RunOutcome.CHANGES, words or failure)
    return RunVerdict(RunOutcome.FAILED, failure if code else words, report.final)


def verified(role: str | None, verdict: RunVerdict, check: Exit) -> RunVerdict:
    """A completed run's verdict, once `--verify` has run too."""
    if check.code == 0:
        return verdict
    notes = paragraphs(verdict.notes, check.describe("--verify"))
    if check.code == os.EX_TEMPFAIL:
        return RunVerdict(RunOutcome.REFUSED, notes)
    # Another reviewer would meet the same failure. It is the author's to mend.
    return RunVerdict(RunOutcome.CHANGES if role == "review" else RunOutcome.FAILED, notes)


def failed_setup(setup: Exit, *, has_work: bool) -> RunVerdict:
    """On the bare target it is the machine's fault. On a task's work, it may well be the work's."""
    notes = setup.describe("--setup")
    if setup.code == os.EX_TEMPFAIL:
        return RunVerdict(RunOutcome.REFUSED, notes)
    if has_work:
        return RunVerdict(RunOutcome.FAILED, notes)
    return RunVerdict(RunOutcome.UNPREPARED, notes, condition="checkout")


def role_of(task: Answer) -> str | None:
    return FIXER if RED_MAIN in task.get("needs", ()) else task.get("stage")


def lacks_a_verdict(said: CommandEnding) -> bool:
    return said.is_from_agent and said.exit.code == 0 and said.report.outcome is None


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def _is_blocked(role: str | None, said: CommandEnding, found: Findings) -> bool:
    if not found.was_blocked or found.is_landed or role in (FIXER, "review"):
        return False
    if said.exit.code != 0 or said.report.outcome == "failed" or found.is_landed is False:
        return True
    if role == "integrate":
        return True
    # Exit 0 may only mean that it ignored the refusal. An author's work is published for it.
    report = said.report
    return role != "author" and not (report.outcome or report.pr or report.branch)


def _judge_success(
    role: str | None, said: CommandEnding, found: Findings, words: str
) -> RunVerdict:
    def because(outcome: RunOutcome, why: str) -> RunVerdict:
        return RunVerdict(outcome, paragraphs(why, words))

    stated, has_pr = said.report.outcome, said.report.pr is not None
    # With nothing to check, a script is believed. A coding agent exits 0 whatever happened.
    is_believed = not said.is_from_agent and (found.is_outside_git or stated is not None)
    match role, stated, found.has_work:
        case "review", None, _ if said.is_from_agent:
            return because(RunOutcome.QUESTION, _NO_VERDICT)
        case "review", "done", _ if found.dropped_edits:
            return RunVerdict(RunOutcome.CHANGES, paragraphs(_EDITED, found.dropped_edits, words))
        case (("author" | None), "no_change", True):
            return because(RunOutcome.QUESTION, _CONTRADICTED)
        case (("author" | None), "no_change", _):
            return RunVerdict(RunOutcome.NO_CHANGE, words)
        case "fixer", "no_change", _:
            return because(RunOutcome.FAILED, "The fixer found nothing to change, but main is red.")
        case _, "no_change", _:
            return because(RunOutcome.FAILED, "Only an author may say no_change.")
        case "author", _, False:
            return because(RunOutcome.QUESTION, _NOTHING_CHANGED)
        case "fixer", _, False | None if not (has_pr or is_believed):
            why = _NOT_DELIVERED if found.has_undelivered_commits else _NOT_FIXED
            return because(RunOutcome.FAILED, why)
        case "integrate", _, _ if found.is_landed is False:
            return because(RunOutcome.FAILED, _NOT_LANDED)
        case "integrate", _, _ if found.is_landed is None and is_believed:
            return because(RunOutcome.COMPLETED, _ON_ITS_WORD)
        case "integrate", _, _ if found.is_landed is None:
            return because(RunOutcome.QUESTION, _UNCHECKED)
        case ("integrate" | "fixer", _, _) | ("author" | None, _, True):
            pass  # there is something to show
        case _, None, _ if said.is_from_agent and not has_pr:
            return because(RunOutcome.QUESTION, _NO_OUTCOME)
        case None, _, False if said.was_denied and not has_pr:
            return because(RunOutcome.QUESTION, _NOTHING_CHANGED)
    return RunVerdict(RunOutcome.COMPLETED, words)
