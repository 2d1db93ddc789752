"""Keeping each chain's card and thread up to date. Only the leading replica does."""

import asyncio
import math
from collections.abc import Collection, Mapping
from functools import partial

from onelane.bot.core.actors import Address
from onelane.bot.core.store import Changes
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.messaging import notices
from onelane.bot.messaging.pacing import Rank
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.asking.inbox import FAILURES_KEPT_SECONDS
from onelane.bot.tasks.asking.threads import TaskThread, TaskThreads
from onelane.bot.tasks.rows import Lease, State, Task
from onelane.handlers.slack import redraws
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.tasks import card, news, places

_PACE_SECONDS = 0.3
_MOST_IN_A_PASS = 25
# Activity and cost change all the time, so they are refreshed less often as cards multiply.
_REFRESH_SECONDS = 10.0
_REFRESH_SECONDS_PER_CARD = 3.0
_ENDED_REFRESH_SECONDS = 3_600.0
_RETRY_SECONDS = 2.0


class TaskCards:
    def __init__(self, door: SlackDoor, boards: Collection[str]) -> None:
        self._writer = door.writer
        self._door = door
        self._places = places.Places(door.web, boards)
        self._changed = asyncio.Event()
        self._thread_of: dict[int, int] = {}  # by task, for the chains that have been drawn
        self._due_at: dict[int, float] = {}  # by thread. One that is missing is due now
        door.writer.subscribe(self._hear)

    async def step(self) -> None:
        self._changed.clear()
        now, threads = await self._writer.decide(_look)
        ids, live = {it.id for it in threads}, sum(it.ended_at is None for it in threads)
        self._due_at = {id: at for id, at in self._due_at.items() if id in ids}
        self._thread_of = {task: id for task, id in self._thread_of.items() if id in ids}
        due = sorted(threads, key=lambda it: self._due_at.get(it.id, 0))[:_MOST_IN_A_PASS]
        due = [it for it in due if self._due_at.get(it.id, 0) <= now]
        if due:
            await self._redraw(due, now, max(_REFRESH_SECONDS, live * _REFRESH_SECONDS_PER_CARD))
            await asyncio.sleep(_PACE_SECONDS)
        else:
            await rest(self._changed, min(self._due_at.values(), default=math.inf) - now)
            await redraws.give_way()

    def _hear(self, changes: Changes) -> None:
        if not self._thread_of and TaskThread not in changes:
            return
        began_or_ended = (
            lease.task
            for lease in changes.after(Lease).values()
            if lease.ended_at or lease.id not in changes.before(Lease)
        )
        tasks = (*changes.after(Task), *began_or_ended)
        touched = {self._thread_of[id] for id in tasks if id in self._thread_of}
        touched.update(changes.after(TaskThread).keys() - changes.before(TaskThread).keys())
        for id in touched:
            self._due_at.pop(id, None)
            self._changed.set()

    async def _redraw(self, threads: list[TaskThread], now: float, refresh: float) -> None:
        chosen = {it.id: place for it in threads if (place := await self._places.choose(it))}
        moved = chosen.keys() - self._due_at.keys()
        for thread in threads:  # first, so that a change which comes meanwhile is not forgotten
            pause = refresh if thread.ended_at is None else _ENDED_REFRESH_SECONDS
            self._due_at[thread.id] = now + (pause if thread.id in chosen else _RETRY_SECONDS)
        try:
            await self._writer.run(partial(self._reconcile, chosen=chosen, moved=moved))
        except BaseException:
            self._due_at.clear()
            raise

    async def _reconcile(
        self, txn: Transaction, chosen: Mapping[int, Address], moved: Collection[int]
    ) -> None:
        rows, lasts = txn.model[TaskThreads].table.rows, await lookup.by_id(txn, Task, chosen)
        for thread in [rows[id] for id in chosen if id in rows]:
            stages = await lookup.stages_of(txn, lasts[thread.id]) if thread.id in lasts else []
            self._thread_of.update((stage.id, thread.id) for stage in stages)
            if stages:
                thread = _placed(txn, thread, chosen[thread.id])
                thread = await self._show(txn, thread, stages, has_moved=thread.id in moved)
            is_old = thread.ended_at and txn.now > thread.ended_at + FAILURES_KEPT_SECONDS
            if not stages or is_old or chains.current(stages).state is State.DONE:
                notices.retire(txn, card.topic(thread.id))
                txn.delete(thread)

    async def _show(
        self, txn: Transaction, thread: TaskThread, stages: list[Task], *, has_moved: bool
    ) -> TaskThread:
        place = thread.place or places.privately(thread)
        words = Kit(self._door.voice, in_thread=place.thread_ts is not None)
        drawn = await card.draw(txn, words, thread, stages)
        edit_rank = Rank.ANSWER if has_moved else Rank.CARD  # or only its activity or cost has
        topic = card.topic(thread.id)
        notices.show(txn, topic, place, *drawn, rank=Rank.ANSWER, edit_rank=edit_rank)
        return await news.report(txn, self._door, thread, stages)


def _look(txn: Transaction) -> tuple[float, list[TaskThread]]:
    return txn.now, list(txn.model[TaskThreads].table)


def _placed(txn: Transaction, thread: TaskThread, place: Address) -> TaskThread:
    """A card that has to move leaves nothing of its task behind, and its decision follows it."""
    if (bulletin := card.bulletin_of(txn.model, thread)) is None:
        return txn.ensure(thread, place=place)
    if bulletin.due_at is None and bulletin.ts is None:  # Slack would not take it there
        place = places.privately(thread)
    if place == thread.place:
        return thread
    if bulletin.ts is None:
        txn.delete(bulletin)
    else:
        moved = say("This task continues in a direct message.")
        notices.show(txn, card.topic(thread.id), place, moved)
        notices.retire(txn, card.topic(thread.id))
    return txn.update(thread, place=place, asked=None)
