"""Taking the buttons off a message once its decision is made or its lease is over, anywhere."""

import asyncio

from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Notice, Outbox
from onelane.bot.tasks import lookup
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.asking.inbox import FAILURES_KEPT_SECONDS
from onelane.bot.tasks.rows import Lease, Task
from onelane.handlers.commands.tasks import progress
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.kit import Kit

_PACE_SECONDS = 1.0
_IDLE_SECONDS = 3_600


class Settler:
    def __init__(self, door: SlackDoor) -> None:
        self._writer = door.writer
        self._voice = door.voice
        self._asked = door.writer.signal(Notice)
        self._changed = door.writer.signal(Task, Lease, Notice)

    async def step(self) -> None:
        self._asked.clear()
        self._changed.clear()
        are_any_open = await self._writer.run(self._settle)
        await asyncio.sleep(_PACE_SECONDS)
        await rest(self._changed if are_any_open else self._asked, _IDLE_SECONDS)

    async def _settle(self, txn: Transaction) -> bool:
        asks = [(it, it.buttons[0]) for it in txn.model[Outbox].open_asks[True] if it.buttons]
        tasks = await _tasks_of(txn, [button for _, button in asks])
        for notice, button in asks:
            task = tasks.get(button.task or "")
            if outcome := await _outcome(txn, notice, button, task):
                words = Kit(
                    self._voice, in_thread=bool(notice.address and notice.address.thread_ts)
                )
                blocks = [*words.paragraphs(Text(notice.text)), words.context(outcome)]
                txn.update(notice, buttons=(), blocks=blocks, topic=None, due_at=txn.now)
            elif task and txn.now > (task.finished_at or txn.now) + FAILURES_KEPT_SECONDS:
                notices.retire(txn, str(notice.topic))
        return bool(asks)


async def _tasks_of(txn: Transaction, buttons: list[Button]) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for tenant in {it.tenant for it in buttons}:
        keys = {it.task for it in buttons if it.task and it.tenant == tenant}
        tasks |= await lookup.exactly(txn, tenant, keys)
    return tasks


async def _outcome(txn: Transaction, notice: Notice, button: Button, task: Task | None) -> Text:
    """It is empty while the buttons still hold."""
    if button.lease is not None:
        lease = (await lookup.by_id(txn, Lease, [button.lease])).get(button.lease)
        return Text() if lease and lease.resident else progress.end_of(lease)
    if task is None:
        return say("That task has been forgotten.")
    if decisions.mark_of(task) == button.decision:
        return Text()
    deed = await progress.last_deed(txn, await lookup.stages_of(txn, task), notice.created_at)
    return deed or say("This no longer needs an answer.")
