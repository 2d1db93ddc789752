"""What hold, resume, approve, cancel and retry do to the tasks that they have chosen."""

from collections.abc import AsyncIterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from onelane.bot.core.bulk import BulkOrder
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.spending import budgets
from onelane.bot.tasks import approvals, graph, lifecycle, lookup, portions
from onelane.bot.tasks.events import Held
from onelane.bot.tasks.rows import HoldKind, Tally, Task


class _OnTasks(BulkOrder, frozen=True):
    changes_edges: ClassVar[bool] = False
    tasks: Sequence[int]

    async def in_portions(self, txn: Transaction) -> AsyncIterator[BulkOrder]:
        async for some in portions.of(txn, self.tasks, int, with_edges=self.changes_edges):
            yield replace(self, tasks=some)

    async def _rows(self, txn: Transaction) -> list[Task]:
        return list((await lookup.by_id(txn, Task, self.tasks)).values())


class HoldTasks(_OnTasks, frozen=True):
    by: str
    reason: str
    is_own: bool

    async def carry_out(self, txn: Transaction) -> None:
        for task in await self._rows(txn):
            task = lifecycle.hold(txn, task, Held(task.id, self.by, HoldKind.MANUAL, self.reason))
            if self.is_own:
                txn.update(task, tally=replace(task.tally or Tally(), own_hold=True))


class SetApart(_OnTasks, frozen=True):
    async def carry_out(self, txn: Transaction) -> None:
        for task in await self._rows(txn):
            txn.ensure(task, tally=replace(task.tally or Tally(), held_apart=True))


class ReleaseTasks(_OnTasks, frozen=True):
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        for task in map(txn.latest, await self._rows(txn)):
            if task.hold is HoldKind.LANDING:
                approvals.grant(txn, task)
            elif task.hold is HoldKind.BUDGET:
                await budgets.go_on(txn, task, self.by)
            if task.hold is HoldKind.APPROVAL:
                await approvals.admit(txn, task, self.by)
            elif task.hold is not None:  # or it was approved with another stage of its chain
                lifecycle.release(txn, task, self.by)


class StopWaiting(_OnTasks, frozen=True):
    """It comes before `CancelTasks`, or each would park others that are about to go too."""

    changes_edges = True

    async def carry_out(self, txn: Transaction) -> None:
        for task in await self._rows(txn):
            graph.stop_waiting(txn, task)


class CancelTasks(_OnTasks, frozen=True):
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        for task in await self._rows(txn):
            leases.cancel(txn, task, self.by)


class RetryTasks(_OnTasks, frozen=True):
    changes_edges = True
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        await lifecycle.retry(txn, await self._rows(txn), self.by)


KINDS = (HoldTasks, SetApart, ReleaseTasks, StopWaiting, CancelTasks, RetryTasks)
