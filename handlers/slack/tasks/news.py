"""What a chain's thread is told: only what a person would want to be interrupted for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.events import Numbered
from onelane.bot.core.text import Text, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Burst, Notice
from onelane.bot.tasks import chains, events
from onelane.bot.tasks.asking import decisions, escalation, proposals
from onelane.bot.tasks.asking.decisions import DecisionKind, quoted
from onelane.bot.tasks.asking.threads import TaskThread
from onelane.bot.tasks.events import TaskEvent
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, State, Task
from onelane.bot.tasks.work import NO_WORK
from onelane.handlers.commands.tasks import progress
from onelane.handlers.slack import kit
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.tasks import card, places

_MOST_EVENTS = 5_000

History = Sequence[Numbered[TaskEvent]]


class _NewsItem(NamedTuple):
    text: Text
    buttons: Sequence[Button] = ()
    burst: Burst | None = None


async def report(
    txn: Transaction, door: SlackDoor, thread: TaskThread, stages: Sequence[Task]
) -> TaskThread:
    """Its place in the events moves in the same transaction, so nothing is said twice."""
    ids, stage = {it.id for it in stages}, chains.current(stages)
    happened = await events.after(txn, thread.tenant, thread.last_event, _MOST_EVENTS, ids)
    items = [*map(_NewsItem, dict.fromkeys(_along_the_way(thread, stages, happened)))]
    mark = decisions.mark_of(stage) if escalation.decider_for(txn, stage) == thread.asker else None
    if mark and mark != thread.asked:
        items.append(_asking(door, thread, stage))
        if chat := thread.chat:  # whatever they say next is meant for us
            others = tuple(person for person in chat.people if person != thread.asker)
            txn.update(thread, chat=replace(chat, people=others))
    elif not (mark or stage.resident or thread.ended_at):
        items.append(_NewsItem(_ending(txn, thread, stages, happened)))
    for item in items:
        if item.text:
            _post(txn, Kit(door.voice, in_thread=True), thread, item)
    return txn.ensure(
        thread,
        last_event=happened[-1].number if happened else thread.last_event,
        asked=mark,
        ended_at=None if stage.resident else thread.ended_at or txn.now,
    )


def _along_the_way(thread: TaskThread, stages: Sequence[Task], happened: History) -> Iterator[Text]:
    first, stage = stages[0], chains.current(stages)
    for _, at, event in happened:
        match event:
            case events.Approved(subject=first.id, by=first.sponsor):
                yield say("{} {} approved your request.", who(thread.asker), who(event.by))
            case events.Reopened(cause=Ending.CHANGES) if event.by != thread.asker:
                is_last_round = decisions.kind_of(stage) is DecisionKind.REWORK
                if not (is_last_round and at == stage.ready_at):  # or the decision quotes it
                    yield say("{} asked for changes: {}", who(event.by), quoted(event.reason))


def _asking(door: SlackDoor, thread: TaskThread, stage: Task) -> _NewsItem:
    asker, buttons = who(thread.asker), decisions.buttons(stage)
    if not stage.resident:  # failures come all at once, and then each is a line of a summary
        text = say("{} {}", asker, decisions.question(stage))
        return _NewsItem(text, buttons, decisions.burst_of(stage))
    # With a context, the thread is about other things too.
    words = decisions.question(stage) if stage.context else decisions.particulars(stage)
    is_heard = "im:history" in door.workspace.scopes or not places.is_direct(thread)
    invites = is_heard and decisions.takes_an_answer(stage)
    return _NewsItem(lines(say("{} {}", asker, words), "Reply here to answer." * invites), buttons)


def _ending(
    txn: Transaction, thread: TaskThread, stages: Sequence[Task], happened: History
) -> Text:
    stage, asker = chains.current(stages), who(thread.asker)
    if stage.state is State.FAILED:
        return say("{} {}", asker, decisions.question(stage))
    if stage.state is State.CANCELLED:
        by = {it.event.by for it in happened if isinstance(it.event, events.Cancelled)}
        others = sorted(by - {thread.asker})
        return say("{} {} cancelled {}.", asker, who(others[0]), label(stage)) if others else Text()
    work, summary = stage.work or NO_WORK, proposals.summary_of(stage)
    unseen = proposals.unseen_notes(stage)
    return lines(
        say("{} {}", asker, progress.status(txn, stages)),
        quoted(summary) if summary and not (work.may_land or work.no_change) else "",
        *unseen,
        "If that is still wanted, ask for it as a new task." if unseen else "",
    )


def _post(txn: Transaction, words: Kit, thread: TaskThread, item: _NewsItem) -> None:
    first, *rest = words.paragraphs(item.text)
    # By this id, a post that lost its answer is found rather than made again.
    marked = first | {"block_id": f"news:{thread.id}:{txn.next_id(Notice)}"}
    blocks, topic = [marked, *rest, *kit.actions(item.buttons)], card.topic(thread.id)
    notices.reply(
        txn, topic, item.text, item.buttons, user=thread.asker[1:], burst=item.burst, blocks=blocks
    )
