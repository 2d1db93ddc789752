"""Adding any number of tasks in many short transactions, and still all at once or not at all.

An intake reserves a run of ids. Tasks with those ids are hidden until it closes, and are deleted
if it is abandoned, or if its hub dies. A tenant has one intake at a time.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Concatenate, ParamSpec, TypeVar

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.operations import Runner
from onelane.bot.core.slices import SLICE
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Edge, Intake, Task

T = TypeVar("T")
P = ParamSpec("P")

PATIENCE_SECONDS = 30  # between one turn and the next

_RETRY_SECONDS = 0.1


class Turns:
    """Transactions that run only while their intake is open."""

    def __init__(self, writer: Runner, intake: Intake) -> None:
        self.intake = intake
        self._writer = writer

    async def take(
        self,
        work: Callable[Concatenate[Transaction, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        async def turn(txn: Transaction) -> T:
            intake = txn.model[Backlog].intakes.rows.get(self.intake.id)
            if intake is None or intake.expires_at <= txn.now:
                raise Unavailable("The import stalled, and was undone. Run it again.")
            answer = await work(txn, *args, **kwargs)
            is_open = intake.id in txn.model[Backlog].intakes.rows
            if is_open and intake.expires_at < txn.now + PATIENCE_SECONDS / 2:
                txn.update(intake, expires_at=txn.now + PATIENCE_SECONDS)
            return answer

        return await self._writer.run(turn)


@asynccontextmanager
async def opened(writer: Runner, tenant: str, most: int) -> AsyncIterator[Turns]:
    """Waits for the tenant's last intake to end. The last turn must delete this one."""
    while (intake := await writer.decide(_open, tenant, most)) is None:  # noqa: ASYNC110
        await asyncio.sleep(_RETRY_SECONDS)
    try:
        yield Turns(writer, intake)
    except BaseException:
        await writer.decide(_abandon, intake)
        raise


async def undo_overdue(txn: Transaction) -> None:
    for intake in txn.model[Backlog].intakes:
        if txn.due(intake.expires_at):
            await _undo_a_slice(txn, intake)
            _abandon(txn, intake)


def abandon_orphans(txn: Transaction) -> None:
    """At start-up. A hub that has its database to itself need not wait for another's silence."""
    if not txn.store.is_shared:
        for intake in txn.model[Backlog].intakes:
            _abandon(txn, intake)


async def _undo_a_slice(txn: Transaction, intake: Intake) -> None:
    """Queries find a deleted task until the commit, so only a later transaction unhides its id."""
    ids = intake.tasks[-SLICE:]
    if tasks := await lookup.by_id(txn, Task, ids):
        edges = await txn.store.select(Edge, "edges_touching", list(ids))
        for row in (*edges, *tasks.values()):
            txn.delete(row)
    elif len(ids) < intake.written:
        txn.update(intake, written=intake.written - len(ids))
    else:
        txn.delete(intake)


def _open(txn: Transaction, tenant: str, most: int) -> Intake | None:
    if tenant in txn.model[Backlog].intake_of:
        return None
    first_task, expires_at = txn.next_id(Task, most), txn.now + PATIENCE_SECONDS
    return txn.insert(Intake(txn.next_id(Intake), tenant, first_task, 0, expires_at))


def _abandon(txn: Transaction, intake: Intake) -> None:
    if intake.id in txn.model[Backlog].intakes.rows:
        txn.ensure(intake, expires_at=0.0)
        txn.wake_at = txn.now
