"""Adding any number of tasks in many short transactions, and still all at once or not at all.

A staged import reserves a run of ids. Tasks with those ids are hidden until it closes, and are
deleted if it is abandoned, or if its hub dies. A tenant has one at a time.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Concatenate, ParamSpec, TypeVar

from onelane.bot.core import bulk
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.operations import Runner, overtaking
from onelane.bot.core.slices import SLICE
from onelane.bot.core.steps import Step
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Edge, StagedImport, Task

T = TypeVar("T")
P = ParamSpec("P")

PATIENCE_SECONDS = 30  # between one turn and the next

_RETRY_SECONDS = 0.1


class Turns:
    """Transactions that run only while their staged import is open."""

    def __init__(self, writer: Runner, staged: StagedImport) -> None:
        self.staged = staged
        self._writer = writer

    async def take(
        self,
        work: Callable[Concatenate[Transaction, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        async def turn(txn: Transaction) -> T:
            self._require_open(txn)
            answer = await work(txn, *args, **kwargs)
            if staged := txn.model[Backlog].staged_imports.rows.get(self.staged.id):
                _extend(txn, staged)
            return answer

        return await self._writer.run(turn)

    async def change(
        self, planner: Callable[[Transaction], Awaitable[Sequence[bulk.BulkOrder]]]
    ) -> None:
        """One turn, or a bulk change if the planner asks for that."""

        async def plan(txn: Transaction) -> tuple[Sequence[bulk.BulkOrder], None]:
            self._require_open(txn)
            return await planner(txn), None

        await self.take(bulk.make, plan)

    def _require_open(self, txn: Transaction) -> None:
        staged = txn.model[Backlog].staged_imports.rows.get(self.staged.id)
        if staged is None or staged.expires_at <= txn.now:
            raise Unavailable("The import stalled, and was undone. Run it again.")


@asynccontextmanager
async def opened(writer: Runner, tenant: str, most: int) -> AsyncIterator[Turns]:
    """Waits for the tenant's last staged import to end. The last turn must delete this one."""
    while (staged := await writer.decide(_open, tenant, most)) is None:  # noqa: ASYNC110
        await asyncio.sleep(_RETRY_SECONDS)
    try:
        yield Turns(writer, staged)
    except BaseException:
        with overtaking():  # a bulk change that is decided still closes it
            await writer.decide(_abandon, staged)
        raise


async def _undo_overdue(txn: Transaction) -> None:
    for staged in txn.model[Backlog].staged_imports:
        if txn.due(staged.expires_at):
            await _undo_a_slice(txn, staged)
            _abandon(txn, staged)


async def _extend_all(txn: Transaction) -> None:
    for staged in txn.model[Backlog].staged_imports:
        _extend(txn, staged)


STEP = Step("undoing imports that were cut short", _undo_overdue, while_barred=_extend_all)


def abandon_orphans(txn: Transaction) -> None:
    """At start-up. A hub that has its database to itself need not wait for another's silence."""
    if not txn.store.is_shared:
        for staged in txn.model[Backlog].staged_imports:
            _abandon(txn, staged)


async def _undo_a_slice(txn: Transaction, staged: StagedImport) -> None:
    """Queries find a deleted task until the commit, so only a later transaction unhides its id."""
    ids = staged.tasks[-SLICE:]
    if tasks := await lookup.by_id(txn, Task, ids):
        edges = await txn.store.select(Edge, "edges_touching", list(ids))
        for row in (*edges, *tasks.values()):
            txn.delete(row)
    elif len(ids) < staged.written:
        txn.update(staged, written=staged.written - len(ids))
    else:
        txn.delete(staged)


def _open(txn: Transaction, tenant: str, most: int) -> StagedImport | None:
    if tenant in txn.model[Backlog].import_of:
        STEP.require(txn)  # or this would wait for ever
        return None
    first_task, expires_at = txn.next_id(Task, most), txn.now + PATIENCE_SECONDS
    return txn.insert(StagedImport(txn.next_id(StagedImport), tenant, first_task, 0, expires_at))


def _extend(txn: Transaction, staged: StagedImport) -> None:
    if txn.now < staged.expires_at < txn.now + PATIENCE_SECONDS / 2:
        txn.update(staged, expires_at=txn.now + PATIENCE_SECONDS)


def _abandon(txn: Transaction, staged: StagedImport) -> None:
    if staged.id in txn.model[Backlog].staged_imports.rows:
        txn.ensure(staged, expires_at=0.0)
        txn.wake_at = txn.now
