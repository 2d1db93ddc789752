"""Export: a page of tasks, as records that an import reads back."""

from functools import partial
from typing import Any

from onelane.bot.core.actors import Actor
from onelane.bot.core.operations import InTurns
from onelane.bot.core.text import Text, count, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import State, Task
from onelane.handlers.commands.base.paging import more
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.base.values import LONGEST_LINE
from onelane.handlers.commands.tasks import fields, scheduled_records, spending
from onelane.handlers.commands.tasks.search import Search


class Exported(Result, frozen=True):
    records: list[dict[str, Any]]
    cursor: int | None

    def describe(self) -> Text:
        return lines(say("Exported {}.", count(len(self.records), "task")), more(self.cursor))


async def export_records(
    txn: Transaction, actor: Actor, limit: int = 1_000, cursor: int = 0
) -> Exported | InTurns[Exported]:
    search = Search(
        actor.tenant, tuple(State), lambda task: True, limit, partial(_exported, actor.tenant)
    )
    return await search.run(txn, cursor)


async def _exported(
    tenant: str, txn: Transaction, page: list[Task], onward: int | None
) -> Exported:
    edges = await lookup.edges_of(txn, [task.id for task in page])
    prerequisites = await lookup.by_id(txn, Task, (edge.prerequisite for edge in edges))
    after: dict[int, list[str]] = {task.id: [] for task in page}
    for edge in edges:
        after[edge.task].append(_exported_id(prerequisites[edge.prerequisite]))
    last_stages = await lookup.by_id(txn, Task, {task.chain for task in page if task.chain})
    spent = await spending.exported(txn, page)
    records = [
        _record(task, after[task.id], last_stages.get(task.chain or 0)) | spent.get(task.id, {})
        for task in page
    ]
    if onward is None:
        records += await scheduled_records.exported(txn, tenant)
    return Exported(records=records, cursor=onward)


def _exported_id(task: Task) -> str:
    return task.source or task.key


def _record(task: Task, after: list[str], last_stage: Task | None) -> dict[str, Any]:
    record = {
        "id": _exported_id(task),
        "title": task.title,
        "state": task.state.value,
        "after": after + list(task.unresolved or ()),
        "project": task.terms.project,
        "last_stage": last_stage and _exported_id(last_stage),
        "starts_at": task.awaits_start and scheduled_records.timestamp(task.starts_at or 0),
        "hold": task.hold_reason and shortened(task.hold_reason, LONGEST_LINE),
    }
    return {name: value for name, value in record.items() if value} | fields.values_of(task)
