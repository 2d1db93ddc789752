"""A change that is too large for one transaction, and still all or nothing.

It first bars the seat: until it ends, only the operations that `overtake` are run, and those
cannot see what it changes. It is then planned, and stored as orders of one turn each. One small
commit decides it. From then on every transaction, on any replica, carries out the next order, so
a crash only delays it. One that is never decided has changed nothing, and is thrown away.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial, reduce
from operator import or_
from typing import ClassVar, TypeVar, cast

import msgspec

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.model import Model
from onelane.bot.core.operations import InTurns, Runner, overtaking
from onelane.bot.core.slices import breathe
from onelane.bot.core.steps import Step
from onelane.bot.core.store import S, Store
from onelane.bot.core.tables import R, Row
from onelane.bot.core.transaction import Transaction

T = TypeVar("T")

PATIENCE_SECONDS = 15  # with the silence of a hub that is planning one

_STEP_NAME = "finishing a change to many tasks"
_PULSE_SECONDS = 2
_STORED_PER_TURN = 500_000  # characters
_DISCARDED_PER_TURN = 10


class BulkOrder(msgspec.Struct, frozen=True, tag=True):
    """Part of a change. Its plan has made every check, so it never refuses."""

    async def carry_out(self, txn: Transaction) -> None:
        raise NotImplementedError

    def in_portions(self, txn: Transaction) -> AsyncIterator["BulkOrder"]:
        """Orders of one turn each, which together do the same."""
        raise NotImplementedError


Planner = Callable[[Transaction], Awaitable[tuple[Sequence[BulkOrder], T]]]  # it only reads


class BulkChange(Row, frozen=True):
    """While this row lasts, the seat is barred."""

    table: ClassVar[str] = "bulk_changes"
    expires_at: float | None  # None once it is decided


class StoredOrder(Row, frozen=True):
    table: ClassVar[str] = "bulk_orders"
    content: str


class BulkChanges:
    def __init__(self, model: Model) -> None:
        def bar(old: BulkChange | None, new: BulkChange | None) -> None:
            model.barred_until = _STEP_NAME if self.table.rows else None

        self.table = model.tables.add(BulkChange)
        self.table.watch(bar)


class _NeedsTurns(Exception):
    pass


def require_turns(txn: Transaction) -> None:
    """For a planner that finds much to read or to change. It is then run again, in turns."""
    if not txn.is_barred:
        raise _NeedsTurns


async def make(txn: Transaction, planner: Planner[T]) -> T | InTurns[T]:
    """In this transaction, unless the planner asks for turns."""
    try:
        orders, answer = await planner(txn)
    except _NeedsTurns:
        return InTurns(partial(_make_in_turns, planner))
    for order in orders:
        await order.carry_out(txn)
    return answer


def step(*kinds: type[BulkOrder]) -> Step:
    decoder = msgspec.json.Decoder[BulkOrder](reduce(or_, kinds))

    async def take_a_turn(txn: Transaction) -> None:
        [change] = txn.model[BulkChanges].table
        if change.expires_at is not None and not txn.due(change.expires_at):
            return
        txn.wake_at = txn.now
        if change.expires_at is not None:
            await _discard_some(txn, change)
        elif stored := await txn.store.select(StoredOrder, "next_bulk_order"):
            await decoder.decode(stored[0].content).carry_out(txn)
            txn.delete(stored[0])
        else:
            txn.delete(change)

    return Step(_STEP_NAME, None, while_barred=take_a_turn)


def abandon_orphans(txn: Transaction) -> None:
    """At start-up. A hub that has its database to itself need not wait for another's silence."""
    if not txn.store.is_shared:
        for change in txn.model[BulkChanges].table:
            _abandon(txn, change)


async def _make_in_turns(planner: Planner[T], writer: Runner) -> T:
    change, view = await writer.decide(_bar, writer)
    with overtaking():
        pulse = asyncio.create_task(_keep_alive(writer, change))
        try:
            orders, answer = await planner(view)
            await _store(writer, change, view, orders)
            await writer.decide(_set_deadline, change, None)
        except BaseException:
            await writer.decide(_abandon, change)
            raise
        finally:
            pulse.cancel()
    try:
        return await writer.decide(lambda txn: answer)  # which waits for the last turn
    except Unavailable as error:
        raise Unavailable(
            "The change is recorded, and the hub will finish it as soon as it can. {}", error.text
        ) from error


def _bar(txn: Transaction, writer: Runner) -> tuple[BulkChange, Transaction]:
    """What a planner reads now stands still, so it needs no transaction of its own."""
    change = txn.insert(BulkChange(txn.next_id(BulkChange), txn.now + PATIENCE_SECONDS))
    txn.is_barred = True
    return change, Transaction(txn.model, txn.policy, cast("Store", _Reads(writer)), txn.now)


class _Reads:
    """A planner's store. Each query takes a turn."""

    def __init__(self, writer: Runner) -> None:
        self._writer = writer

    async def rows(self, kind: type[R], ids: Sequence[int]) -> Sequence[R]:
        return await self._writer.run(lambda txn: txn.store.rows(kind, ids))

    async def select(self, kind: type[S], query: str, *parameters: object) -> list[S]:
        return await self._writer.run(lambda txn: txn.store.select(kind, query, *parameters))


async def _keep_alive(writer: Runner, change: BulkChange) -> None:
    while True:
        await asyncio.sleep(_PULSE_SECONDS)
        try:
            await writer.decide(_set_deadline, change, PATIENCE_SECONDS)
        except Unavailable:
            return  # if it then runs out of time, its next turn says so


async def _store(
    writer: Runner, change: BulkChange, view: Transaction, orders: Sequence[BulkOrder]
) -> None:
    def insert(txn: Transaction, contents: Sequence[str]) -> None:
        _require_undecided(txn, change)
        for content in contents:
            txn.insert(StoredOrder(txn.next_id(StoredOrder), content))

    contents: list[str] = []
    for order in orders:
        async for portion in order.in_portions(view):
            contents.append(msgspec.json.encode(portion).decode())
            if sum(map(len, contents)) >= _STORED_PER_TURN:
                await writer.decide(insert, contents)
                contents = []
            else:
                await breathe()
    await writer.decide(insert, contents)


def _set_deadline(txn: Transaction, change: BulkChange, seconds: float | None) -> None:
    _require_undecided(txn, change)
    txn.update(change, expires_at=None if seconds is None else txn.now + seconds)


def _require_undecided(txn: Transaction, change: BulkChange) -> None:
    current = txn.model[BulkChanges].table.rows.get(change.id)
    if current is None or (current.expires_at or 0) <= txn.now:
        raise Unavailable("The change stalled, and none of it was made. Run it again.")


def _abandon(txn: Transaction, change: BulkChange) -> None:
    current = txn.model[BulkChanges].table.rows.get(change.id)
    if current is not None and current.expires_at is not None:
        txn.ensure(current, expires_at=0.0)


async def _discard_some(txn: Transaction, change: BulkChange) -> None:
    _abandon(txn, change)  # for good, even if the clock steps back
    has_unsaved = StoredOrder in txn.changes  # which no statement can see yet
    if not (await txn.execute("forget_bulk_orders", _DISCARDED_PER_TURN) or has_unsaved):
        txn.delete(change)
