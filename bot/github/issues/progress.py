"""The comment on an issue. Anybody may read it, so it is made of our own words and of ids."""

import re
from collections.abc import Collection, Sequence

from onelane.bot.core.text import shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.issues import following, markers
from onelane.bot.github.issues.rows import FollowedIssue, IssueWatch
from onelane.bot.tasks import chains
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.asking.decisions import DecisionKind
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.common.redaction import redacted

_LONGEST_QUESTION = 1_000
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_AWAITED = {
    DecisionKind.LANDING: "It is waiting for a member to approve its landing.",
    DecisionKind.REWORK: "It has used up its rework. A member's comment gives it another round.",
    DecisionKind.BUDGET: "It has spent its budget, and is waiting for a member.",
    DecisionKind.STALLED: "It has stalled, and is waiting for a member.",
    DecisionKind.FAILED: "It has failed, and is waiting for a member.",
}


def question_mark(stage: Task) -> str:
    return f"{stage.key}:{decisions.mark_of(stage)}" if decisions.takes_an_answer(stage) else ""


def comment(
    txn: Transaction,
    watch: IssueWatch,
    issue: FollowedIssue,
    stages: Sequence[Task],
    secrets: Collection[str],
) -> str:
    stage = chains.current(stages)
    boxes = (
        f"- [{'x' if it.state is State.DONE else ' '}] {it.terms.stage}"
        for it in stages
        if it.chain and not (it.work and it.work.no_change)
    )
    seat = re.sub(r"[^\w .-]", "", txn.policy.seat)
    footer = (
        f"<sub>Onelane task `{stages[-1].key}`, on seat `{seat}`. If that seat is gone, delete "
        "this comment, and another can take the issue.</sub>"
    )
    parts = (
        markers.marker(txn.policy.seat, watch.signature, question_mark(stage)),
        _status(txn, issue, stages, secrets),
        "\n".join(boxes),
        footer,
    )
    return "\n\n".join(filter(None, parts))


def _status(
    txn: Transaction, issue: FollowedIssue, stages: Sequence[Task], secrets: Collection[str]
) -> str:
    stage, wording = chains.current(stages), issue.seen.wording.digest
    if following.has_landed(stages) or stage.state is State.DONE:
        late = " The issue was edited too late for that, so it stays open."
        return _outcome(stages) + late * (issue.applied != wording and issue.seen.is_open)
    if issue.is_dropped:
        why = "has lost its label" if issue.seen.is_open else "is closed"
        return f"Stopped, because the issue {why}. Undo that, and it carries on."
    if stage.state is State.CANCELLED:
        return "A member has cancelled it."
    if decisions.kind_of(stage) is DecisionKind.QUESTION:
        return _question(stage, secrets)
    if issue.cleared != wording:
        return (
            "This text needs approval before an agent is given it. If you have write access, read "
            f"it, and then comment:\n\n```\n{markers.approval(wording)}\n```"
        )
    if words := _AWAITED.get(decisions.kind_of(stage) or DecisionKind.QUESTION):
        return words
    if stage.id in txn.model[Backlog].lease_of:
        edited = " The issue's edit takes effect when this run ends." * (issue.applied != wording)
        return f"Work is under way.{edited}"
    if issue.seen.blockers:
        return "It is waiting for the issues that block it."
    is_free = stage.hold in (None, HoldKind.ISSUE) and not issue.seen.pause
    return "It is queued." if is_free else "It is on hold."


def _outcome(stages: Sequence[Task]) -> str:
    works = [it.work for it in stages if it.work]
    if following.has_landed(stages):
        commits = [it.landed_as for it in works if _COMMIT.fullmatch(it.landed_as or "")]
        return f"Landed as {commits[-1]}." if commits else "Landed."
    if any(it.no_change for it in works):
        return "Its author found that no change was needed, so the issue stays open."
    return "Done. Onelane has not landed it, so the issue stays open."


def _question(stage: Task, secrets: Collection[str]) -> str:
    """Only the paragraphs that ask something: the rest may be a run's output."""
    said = stage.history[-1].evidence if stage.history else None
    paragraphs = re.split(r"\n\s*\n", redacted((said and said.notes) or "", secrets))
    asked = "\n".join(it.strip() for it in paragraphs if re.search(r"\?\W*\Z", it[-20:]))
    # Nothing in a block of code pings, links or is HTML, and with no backtick none can end it.
    block = f"```text\n{shortened(asked, _LONGEST_QUESTION).replace('`', chr(39))}\n```\n\n"
    return (
        f"It has a question. The next comment by someone with write access answers it.\n\n"
        f"{block * bool(asked)}`onelane task show {stage.chain_id}` has all that was said."
    )
