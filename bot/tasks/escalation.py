"""Where every bound ends: the task stops, and one named person is told what they can do."""

from collections.abc import Sequence

from onelane.bot.core.actors import THE_HUB, Address
from onelane.bot.core.text import Text, plain, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.events import Held, Told
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, Task
from onelane.bot.tasks.work import NO_WORK

_LONGEST_QUOTE = 1_500


def person_for(txn: Transaction, task: Task) -> str:
    """Whoever added it; else whoever added the task that it came from; else the first admin."""
    if task.creator.startswith("@"):
        return task.creator
    return task.parent.person if task.parent else f"@{txn.policy.admins[0]}"


def tell(txn: Transaction, task: Task, text: Text, buttons: Sequence[Button] = ()) -> None:
    person = person_for(txn, task)
    txn.record(task.tenant, Told(task.id, THE_HUB, person))
    notices.tell(txn, Address(user=person[1:]), text, buttons)


def hold(txn: Transaction, task: Task, kind: HoldKind, why: Text, by: str = THE_HUB) -> Task:
    task = lifecycle.hold(txn, task, Held(task.id, by, kind, plain(why)))
    text = say("{} is waiting for you: {}\n{}", label(task), sentence(why), choices(task))
    tell(txn, task, text, _buttons(task))
    return task


def choices(task: Task) -> Text:
    """What a person can do about a hold that the hub placed. None of it goes round a review."""
    drop = say("`/allocate cancel {}` drops it.", task.chain_id)
    if task.hold is HoldKind.QUESTION:
        return say("`/allocate answer {} TEXT` resumes it; {}", task.chain_id, drop)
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
    return say("Mend the cause, then `/allocate resume {}`; or {}", task.key, drop)


def quoted(notes: str | None) -> str:
    return f"“{shortened(notes.strip(), _LONGEST_QUOTE)}”" if notes else "nothing was said"


def sentence(words: str) -> Text:
    return say("{}{}", words, "" if words.endswith(("”", ".", "?", "!")) else ".")


def approve_button(id: str, commit: str | None) -> Button:
    """It approves the commit that it was drawn for, however long it waits to be pressed."""
    arguments = {"ids": id, "commit": commit} if commit else {"ids": id}
    return Button("Approve landing", "allocate approve", arguments, style="primary", once=True)


def _buttons(task: Task) -> list[Button]:
    answer = Button("Answer", "allocate answer", {"id": task.key}, style="primary", form="answer")
    resume = Button("Resume", "allocate resume", {"ids": task.key}, once=True)
    confirm = "Every stage that is not done is cancelled."
    cancel = Button("Cancel it", "allocate cancel", {"ids": task.chain_id}, confirm=confirm)
    if task.hold is HoldKind.LANDING:
        return [approve_button(task.key, (task.work or NO_WORK).candidate), cancel]
    return [resume if task.hold is HoldKind.STALLED else answer, cancel]
