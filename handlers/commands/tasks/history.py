"""What has happened to tasks, in order, from a cursor."""

from typing import Any

import msgspec
from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.events import Numbered
from onelane.bot.core.text import Text, count, joined, lines, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import events, lookup
from onelane.bot.tasks.events import TaskEvent
from onelane.bot.tasks.rows import Task
from onelane.handlers.commands.base.paging import cells, more
from onelane.handlers.commands.base.results import Listing, Result


class Happened(Struct, frozen=True):
    number: int
    at: float
    task_id: str
    kind: str
    by: str
    details: dict[str, Any]

    def cells(self) -> list[Text]:
        details = joined(
            say("{}: {}", name, joined(value) if isinstance(value, list | tuple) else value)
            for name, value in self.details.items()
            if name != "lease"
        )
        kind = "started" if self.kind == "leased" else self.kind.replace("_", " ")
        what = say("{} ({})", kind, who(self.by))
        return cells(moment(self.at), say("`{}`", self.task_id), what, details)


class Events(Result, frozen=True):
    events: list[Happened]
    cursor: int  # never null: ask again from here, now or later
    has_more: bool

    def describe(self) -> Text:
        onward = more(self.cursor if self.has_more else None)
        return lines(say("{}, oldest first.", count(len(self.events), "event")), onward)

    def listing(self) -> Listing:
        return Listing(("When", "Task", "What", "Details"), [it.cells() for it in self.events])


async def listed(
    txn: Transaction, actor: Actor, id: str | None = None, limit: int = 100, cursor: int = 0
) -> Events:
    wanted = None
    if id is not None:
        task = await lookup.task_named(txn, actor.tenant, id)
        stages = await lookup.stages_of(txn, task) if task.chain == task.id else [task]
        wanted = {stage.id for stage in stages}
    found = await events.after(txn, actor.tenant, cursor, limit + 1, wanted)
    page, has_more = found[:limit], len(found) > limit
    tasks = await lookup.by_id(txn, Task, (it.event.subject for it in page))
    last = page[-1].number if page else 0
    return Events(
        events=[_happened(it, tasks[it.event.subject]) for it in page if it.event.subject in tasks],
        cursor=last if has_more else max(last, events.newest(txn)),
        has_more=has_more,
    )


def _happened(numbered: Numbered[TaskEvent], task: Task) -> Happened:
    details = msgspec.to_builtins(numbered.event)
    del details["subject"]
    kind, by = details.pop("kind"), details.pop("by")
    return Happened(numbered.number, numbered.at, task.key, kind, by, details)
