"""What a chain's thread is told: only what a person would want to be interrupted for."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from onelane.bot.core.events import Numbered
from onelane.bot.core.text import Text, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Burst, Notice
from onelane.bot.tasks import chains, decisions, escalation, events, proposals
from onelane.bot.tasks.decisions import DecisionKind, quoted
from onelane.bot.tasks.events import TaskEvent
from onelane.bot.tasks.rows import Ending, State, Task
from onelane.bot.tasks.threads import TaskThread
from onelane.bot.tasks.work import NO_WORK
from onelane.handlers.commands.tasks import progress
from onelane.handlers.slack import kit
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.tasks import card

_MOST_EVENTS = 5_000
_HOW_TO_ANSWER = say("Reply here to answer.")


async def report(
    txn: Transaction, words: Kit, thread: TaskThread, stages: Sequence[Task]
) -> TaskThread:
    """Its place in the events moves in the same transaction, so nothing is said twice."""
    ids, stage = {it.id for it in stages}, chains.current(stages)
    happened = await events.after(txn, thread.tenant, thread.last_event, _MOST_EVENTS, ids)
    for text in dict.fromkeys(_along_the_way(thread, stages, happened)):
        _post(txn, words, thread, text)
    mark = decisions.mark_of(stage) if escalation.decider_for(txn, stage) == thread.asker else None
    if mark and mark != thread.asked:
        thread = _ask(txn, words, thread, stage)
    elif not (mark or stage.resident or thread.ended_at):
        _post(txn, words, thread, _ending(txn, thread, stages, happened))
    return txn.ensure(
        thread,
        last_event=happened[-1].number if happened else thread.last_event,
        asked=mark,
        ended_at=None if stage.resident else thread.ended_at or txn.now,
    )


def _along_the_way(
    thread: TaskThread, stages: Sequence[Task], happened: Sequence[Numbered[TaskEvent]]
) -> Iterator[Text]:
    first, stage = stages[0], chains.current(stages)
    for _, at, event in happened:
        match event:
            case events.Approved(subject=first.id, by=first.sponsor):
                yield say("{} {} approved your request.", who(thread.asker), who(event.by))
            case events.Reopened(cause=Ending.CHANGES) if event.by != thread.asker:
                is_last_round = decisions.kind_of(stage) is DecisionKind.REWORK
                if not (is_last_round and at == stage.ready_at):  # or the decision quotes it
                    yield say("{} asked for changes: {}", who(event.by), quoted(event.reason))


def _ask(txn: Transaction, words: Kit, thread: TaskThread, stage: Task) -> TaskThread:
    is_question = decisions.kind_of(stage) in (DecisionKind.QUESTION, DecisionKind.REWORK)
    text = say("{} {}", who(thread.asker), decisions.question(stage))
    text = lines(text, _HOW_TO_ANSWER if is_question else "")
    burst = None if stage.resident else decisions.burst_of(stage)  # failures come all at once
    _post(txn, words, thread, text, decisions.buttons(stage), burst)
    if (chat := thread.chat) is None:
        return thread
    others = tuple(person for person in chat.people if person != thread.asker)
    return txn.update(thread, chat=replace(chat, people=others))


def _ending(
    txn: Transaction,
    thread: TaskThread,
    stages: Sequence[Task],
    happened: Sequence[Numbered[TaskEvent]],
) -> Text:
    stage, asker = chains.current(stages), who(thread.asker)
    if stage.state is State.FAILED:
        return say("{} {}", asker, decisions.question(stage))
    if stage.state is State.CANCELLED:
        by = {it.event.by for it in happened if isinstance(it.event, events.Cancelled)}
        others = sorted(by - {thread.asker})
        return say("{} {} cancelled it.", asker, who(others[0])) if others else Text()
    work, summary = stage.work or NO_WORK, proposals.summary_of(stage)
    return lines(
        say("{} {}", asker, progress.status(txn, stages)),
        quoted(summary) if summary and not (work.may_land or work.no_change) else "",
        *proposals.unseen_notes(stage),
    )


def _post(
    txn: Transaction,
    words: Kit,
    thread: TaskThread,
    text: Text,
    buttons: Sequence[Button] = (),
    burst: Burst | None = None,
) -> None:
    if not text:
        return
    first, *rest = words.paragraphs(text)
    # By this id, a post that lost its answer is found rather than made again.
    marked = first | {"block_id": f"news:{thread.id}:{txn.next_id(Notice)}"}
    blocks, user = [marked, *rest, *kit.actions(buttons)], thread.asker[1:]
    notices.reply(txn, card.topic(thread.id), text, buttons, user=user, burst=burst, blocks=blocks)
