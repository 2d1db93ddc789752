"""What a task can need of a person: what they are asked, and what they can do about it.

A decision is not stored. It is a task's hold or its failure, so it cannot outlive its cause.
"""

from enum import StrEnum, auto

from msgspec.structs import replace

from onelane.bot.core.actors import DEFAULT_TENANT
from onelane.bot.core.text import Text, count, lines, say, shortened, who
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Burst
from onelane.bot.tasks import live_issues
from onelane.bot.tasks.asking import proposals
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, HoldKind, State, Task
from onelane.bot.tasks.source import digest
from onelane.bot.tasks.work import NO_WORK

_LONGEST_QUOTE = 1_500
_LAST_WORDS = 600


class DecisionKind(StrEnum):
    """Each but the last is named for the hold that it is."""

    QUESTION = auto()
    LANDING = auto()
    REWORK = auto()
    BUDGET = auto()
    APPROVAL = auto()  # a non-member's request, or a follow-up that arrived held
    STALLED = auto()
    FAILED = auto()


_BURSTS = {
    kind: Burst(title, say("`/allocate decisions` lists them, and Home has their buttons."))
    for kind, title in {
        DecisionKind.QUESTION: "questions need your answer",
        DecisionKind.LANDING: "landings need your approval",
        DecisionKind.REWORK: "tasks have used up their rework",
        DecisionKind.BUDGET: "tasks have spent their budgets",
        DecisionKind.APPROVAL: "requests need your approval",
        DecisionKind.STALLED: "tasks have stalled",
        DecisionKind.FAILED: "tasks failed",
    }.items()
}


def kind_of(task: Task) -> DecisionKind | None:
    if task.state is State.FAILED:
        return None if task.tally and task.tally.dismissed else DecisionKind.FAILED
    if task.state is not State.OPEN or task.hold in (None, HoldKind.MANUAL, HoldKind.ISSUE):
        return None
    return DecisionKind(str(task.hold))


def takes_an_answer(task: Task) -> bool:
    return kind_of(task) in (DecisionKind.QUESTION, DecisionKind.REWORK)


def mark_of(task: Task) -> str | None:
    """What tells this decision from earlier ones on the same task. Buttons are bound to it."""
    if (kind := kind_of(task)) is None:
        return None
    work, which = task.work or NO_WORK, ""
    if kind is DecisionKind.LANDING:
        which = work.candidate or str(work.round)
    elif kind is DecisionKind.BUDGET:
        which = str(task.budget)
    elif kind is DecisionKind.APPROVAL and live_issues.is_live(task):
        which = digest(task.title, task.body)
    elif kind is DecisionKind.FAILED:
        which = f"{task.finished_at:.3f}"
    elif takes_an_answer(task):
        which = f"{work.round}.{sum(it.outcome is Ending.QUESTION for it in task.history or ())}"
    return f"{kind}:{which}"


def reason(task: Task) -> Text:
    """Why a person is needed, in a sentence."""
    if task.state is State.FAILED:
        last = task.history[-1].evidence if task.history else None
        notes = ((last and last.notes) or "").strip()
        # A failing command says why at the end of its output.
        notes = notes if len(notes) <= _LAST_WORDS else f"…{notes[-_LAST_WORDS:]}"
        attempts = count(task.attempts, "attempt")
        return sentence(f"it failed after {attempts}{f': {quoted(notes)}' if notes else ''}")
    if task.hold is HoldKind.APPROVAL and task.parent is None and not live_issues.is_live(task):
        return say("{}, who is not a member, asks for it.", who(task.creator))
    if task.hold is HoldKind.LANDING and (commit := (task.work or NO_WORK).candidate):
        return say("commit `{}` needs approval before it lands.", commit[:12])
    words = task.hold_reason or ""
    # It is stored as plain text, in which a person is only an id.
    speaker, space, rest = words.partition(" ")
    return say("{}{}{}", who(speaker), space, sentence(rest)) if rest else sentence(words)


def question(task: Task) -> Text:
    """All that a person needs in order to decide."""
    if task.state is State.FAILED:
        return say("{} {}", label(task), Text(reason(task).removeprefix("it ")))
    return say("{} is waiting for you: {}", label(task), particulars(task))


def particulars(task: Task) -> Text:
    """For a reader who knows which task it is."""
    details = say("")
    if task.hold is HoldKind.LANDING:
        details = proposals.describe(task)
    elif task.hold is HoldKind.APPROVAL and task.body:
        details = say("Its instructions: {}", quoted(task.body))
    return lines(reason(task), details)


def choices(task: Task) -> Text:
    """The commands that settle it. None of them goes round a review."""
    drop = say("`/allocate cancel {}` drops it.", task.chain_id)
    if task.state is State.FAILED:
        return say("See `/allocate show {}`, then `/allocate retry {}`.", task.key, task.key)
    if task.hold is HoldKind.QUESTION:
        return say("`/allocate answer {} TEXT` resumes it; {}", task.chain_id, drop)
    if task.hold is HoldKind.APPROVAL:
        return say("`/allocate approve {}` lets it run; {}", task.chain_id, drop)
    if task.hold is HoldKind.LANDING:
        return say(
            "`/allocate approve {}` lands it, and `/allocate changes {} TEXT` sends it back; {}",
            *(task.key, task.chain_id, drop),
        )
    if task.hold is HoldKind.REWORK:
        return say(
            "`/allocate answer {} TEXT` gives its author another round with your guidance, and "
            "`/allocate resume {}` one without; {}",
            *(task.chain_id, task.key, drop),
        )
    if task.hold is HoldKind.BUDGET:
        return say(
            "Its work is kept. `/allocate resume {}` allows as much again, and `/allocate edit {} "
            "--budget DOLLARS` sets a new total; {}",
            *(task.chain_id, task.chain_id, drop),
        )
    return say("Mend the cause, then `/allocate resume {}`; or {}", task.key, drop)


def buttons(task: Task) -> list[Button]:
    """Each is bound to this decision, however long it waits to be pressed."""
    if (mark := mark_of(task)) is None:
        return []
    first, *others = (replace(bound(it, task), decision=mark) for it in _options(task))
    return [replace(first, style="primary"), *others]


def bound(button: Button, task: Task) -> Button:
    """An admin may be asked about any tenant's task."""
    tenant = {} if task.tenant == DEFAULT_TENANT else {"tenant": task.tenant}
    return replace(button, arguments=button.arguments | tenant, task=task.key)


def burst_of(task: Task) -> Burst:
    return _BURSTS[kind_of(task) or DecisionKind.STALLED]


def cancel_button(task: Task, words: str = "Cancel it") -> Button:
    confirm = "Every stage that is not done is cancelled."
    return Button(words, "allocate cancel", {"ids": task.chain_id}, confirm=confirm)


def quoted(notes: str | None) -> str:
    return f"“{shortened(notes.strip(), _LONGEST_QUOTE)}”" if notes else "nothing was said"


def sentence(words: str) -> Text:
    return say("{}{}", words, "" if words.endswith(("”", ".", "?", "!")) else ".")


def _options(task: Task) -> list[Button]:
    this, these, cancel = {"id": task.key}, {"ids": task.key}, cancel_button(task)
    match kind_of(task):
        case DecisionKind.QUESTION:
            return [Button("Answer", "allocate answer", this, form="answer"), cancel]
        case DecisionKind.LANDING:
            commit = (task.work or NO_WORK).candidate
            approval = these | ({"commit": commit} if commit else {})
            changes = Button("Request changes", "allocate changes", this, form="changes")
            return [Button("Approve landing", "allocate approve", approval), changes, cancel]
        case DecisionKind.REWORK:
            guide = Button("Give guidance", "allocate answer", this, form="answer")
            return [Button("Another round", "allocate resume", these), guide, cancel]
        case DecisionKind.APPROVAL:
            approve = Button("Approve", "allocate approve", {"ids": task.chain_id})
            return [approve, cancel_button(task, "Decline")]
        case DecisionKind.BUDGET:
            return [Button("Allow as much again", "allocate resume", these), cancel]
        case DecisionKind.FAILED:
            dismiss = Button("Dismiss", "allocate dismiss", this)
            return [Button("Retry", "allocate retry", these), dismiss]
    return [Button("Resume", "allocate resume", these), cancel]
