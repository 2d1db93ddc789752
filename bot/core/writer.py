"""The one way to read or change a seat's state.

Operations that arrive together share a transaction: lock, catch up, expire what is overdue, run
each operation, settle (one allocation round, for instance), write, commit, and only then answer.
Reads queue with writes, so nobody sees what is not committed. During a bulk change, most
operations are put off until it has ended: see `bulk`.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import structlog

from onelane.bot.core import catchup, steps
from onelane.bot.core.errors import Postponed, Refusal, Unavailable
from onelane.bot.core.model import Model, Part
from onelane.bot.core.operations import (
    InTurns,
    Operation,
    Runner,
    answer_of,
    is_overtaking,
    overtaking,
)
from onelane.bot.core.policy import Policy
from onelane.bot.core.steps import Routine, StepFailed
from onelane.bot.core.store import Changes, Conflict, Store, StoreError
from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction

T = TypeVar("T")
Precondition = Callable[[Transaction], Awaitable[None]]

_LARGEST_BATCH = 500
_MANY_WRITES = 250  # enough for the database to make a start on while the steps run
_MOST_WRITES_KEPT = 5_000
_PUNCTUAL_SECONDS = 0.005
_STOPPED = "The hub stopped, so that may not be done. Run it again."

log = structlog.get_logger()


_precondition: ContextVar[Precondition | None] = ContextVar("precondition", default=None)


@contextmanager
def provided(check: Precondition) -> Iterator[None]:
    """Run `check` before each operation that is queued here, or by a task that starts here."""
    token = _precondition.set(check)
    try:
        yield
    finally:
        _precondition.reset(token)


@dataclass(slots=True)
class WriterCounters:
    operations: int = 0
    transactions: int = 0
    seconds: float = 0.0
    failures: int = 0
    loads: int = 0


@dataclass(slots=True)
class _Request:
    operation: Operation[Any]
    precondition: Precondition | None
    is_overtaking: bool
    future: asyncio.Future[Any]
    outcome: Any = None
    has_written: bool = False

    def overtakes(self) -> bool:
        return self.is_overtaking or getattr(self.operation, "overtakes", False)

    def answer(self, outcome: object) -> None:
        if self.future.cancelled():
            return
        if isinstance(outcome, Exception):
            self.future.set_exception(outcome)
        else:
            self.future.set_result(outcome)


class Writer(Runner):
    def __init__(
        self, store: Store, policy: Policy, parts: Sequence[Part], routine: Routine
    ) -> None:
        self.policy = policy
        self.tally = WriterCounters()
        self.is_shared = store.is_shared
        self._store = store
        self._parts = parts
        self.routine = routine
        self._model: Model | None = None
        self._queue: deque[_Request] = deque()
        self._postponed: list[_Request] = []
        self._is_closing = False
        self._draining: asyncio.Task[None] | None = None
        self._long_work: set[asyncio.Task[Any]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._rings_at = math.inf
        self._subscribers: list[Callable[[Changes], None]] = []
        self._announced: int | None = None  # the last revision that subscribers know of
        self._unsaved: tuple[int, Changes] | None = None  # with the revision that they were for
        self._spent: list[Changes] = []  # the last commit's, until there is time to free them
        store.listen(self._hear_of_commit)

    def run(self, operation: Operation[T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Request(operation, _precondition.get(), is_overtaking.get(), future))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain(), context=Context())
        return future

    def tick(self) -> None:
        """Act on whatever has come due."""
        with overtaking():
            self.decide(lambda txn: None).add_done_callback(_log_failed_tick)

    def subscribe(self, subscriber: Callable[[Changes], None]) -> Callable[[], None]:
        """Hear what any replica commits, until the returned function is called.

        After a reload, every resident row comes as new.
        """
        self._subscribers.append(subscriber)
        return partial(self._subscribers.remove, subscriber)

    def signal(self, *kinds: type[Row]) -> asyncio.Event:
        """An event that is set by each commit that changes one of these kinds of row."""
        event = asyncio.Event()
        self.subscribe(lambda changes: None if changes.keys().isdisjoint(kinds) else event.set())
        return event

    async def close(self) -> None:
        self._store.listen(lambda: None)
        self._is_closing = True
        self._refuse_postponed(Unavailable(_STOPPED))
        while self._draining is not None or self._long_work:
            for task in self._long_work:
                task.cancel()
            await asyncio.wait([*self._long_work, *filter(None, [self._draining])])
        self._wake_in(math.inf)

    def _hear_of_commit(self) -> None:
        if not self._queue:  # otherwise the next batch will catch up
            self.tick()

    async def _drain(self) -> None:
        try:
            while self._queue:
                size = min(len(self._queue), _LARGEST_BATCH)
                started = time.monotonic()
                await self._answer([self._queue.popleft() for _ in range(size)])
                self.tally.operations += size
                self.tally.seconds += time.monotonic() - started
                if self._queue:
                    await asyncio.sleep(0)  # so that these answers go out before more is decided
        finally:
            self._draining = None

    async def _answer(self, batch: list[_Request]) -> None:
        self.tally.transactions += 1
        try:
            txn = await self._transact(batch)
        except Exception as error:
            self.tally.failures += 1
            await self._recover(batch, error)
            return
        for request in batch:
            if isinstance(request.outcome, InTurns):
                self._long_work.add(task := asyncio.create_task(request.outcome.work(self)))
                task.add_done_callback(partial(self._conclude, request))
            elif txn.is_barred and isinstance(request.outcome, Postponed) and not self._is_closing:
                self._postponed.append(request)
            else:
                request.answer(request.outcome)
        if self._postponed and (txn.model.barred_until is None or txn.new_faults):
            self._queue.extendleft(reversed(self._postponed))
            self._postponed.clear()
        self._wake_in(txn.wake_at - txn.now)
        if txn.writes:
            self._announce(txn.model.revision, txn.changes)

    def _refuse_postponed(self, refusal: Unavailable) -> None:
        for request in self._postponed:
            request.answer(refusal)
        self._postponed.clear()

    def _conclude(self, request: _Request, work: asyncio.Task[Any]) -> None:
        self._long_work.discard(work)
        if work.cancelled():
            request.answer(Unavailable(_STOPPED))
            return
        if (error := work.exception()) and not isinstance(error, Refusal):
            log.error("operation_failed", exc_info=error)
        request.answer(error or work.result())

    def _announce(self, revision: int, changes: Changes) -> None:
        self._announced = revision
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(changes)
            except Exception:
                log.exception("subscriber_failed")

    async def _recover(self, batch: list[_Request], error: Exception) -> None:
        try:
            await self._store.rollback()
        except StoreError as failure:
            log.error("rollback_failed", error=str(failure))
        if isinstance(error, StepFailed):
            await self._answer(batch)
            return
        if isinstance(error, StoreError) and not isinstance(error, Conflict):
            log.error("database_failed", error=str(error))
            error = Unavailable("Could not check: the hub's database failed ({}). Hold.", error)
            self._refuse_postponed(error)
        elif len(batch) > 1:
            # Halving finds the operation at fault in few reloads, and keeps the order.
            await self._answer(batch[: len(batch) // 2])
            await self._answer(batch[len(batch) // 2 :])
            return
        elif not isinstance(error, Refusal):
            log.error("operation_failed", exc_info=error)
        for request in batch:
            request.answer(error)

    async def _transact(self, batch: list[_Request]) -> Transaction:
        revision, now = await self._store.lock()
        # The model is ours again only once the database is known to agree with it.
        model, self._model = self._model, None
        if model is None or model.revision != revision:
            model = await self._reach(model, revision)
        txn = Transaction(model, self.policy, self._store, now)
        if self._unsaved is not None and self._unsaved[0] == revision:
            txn.unsaved = self._unsaved[1]
        self.routine.begin(txn)
        try:
            operations_wrote = await self._decide(txn, batch)
            await self._commit(txn, operations_wrote)
        except StepFailed as failed:
            log.error("step_set_aside", step=failed.name, exc_info=failed.error)
            self.routine.set_aside(failed, now)
            raise
        self.routine.committed(txn)
        self._model = model
        return txn

    async def _commit(self, txn: Transaction, operations_wrote: bool) -> None:
        if not txn.writes:
            await self._store.rollback()
            return
        commit = txn.as_commit()
        self._unsaved = (txn.model.revision, txn.unsaved or txn.changes)
        if self._spent:
            asyncio.get_running_loop().call_soon(self._spent.clear)  # while the disk syncs
        try:
            await self._store.commit(commit, txn.changes)
        except Conflict as conflict:
            if operations_wrote or txn.last_step_to_write is None:
                raise
            raise StepFailed(txn.last_step_to_write, conflict) from conflict
        txn.model.revision, self._unsaved = commit.revision, None
        if _MANY_WRITES <= txn.writes <= _MOST_WRITES_KEPT:
            self._spent.append(txn.changes)

    async def _reach(self, model: Model | None, revision: int) -> Model:
        changes = None if model is None else await catchup.catch_up(model, self._store)
        if model is None or changes is None:
            self.tally.loads += 1
            model = Model(self._parts)
            await model.load(self._store, revision)
        if self._announced not in (None, revision):
            self._announce(revision, catchup.everything(model) if changes is None else changes)
        self._announced = revision
        return model

    async def _decide(self, txn: Transaction, batch: list[_Request]) -> bool:
        """Return whether the operations wrote anything, as opposed to the steps alone."""
        await steps.take(txn, *self.routine.before)
        operations_wrote = False
        for request in batch:
            writes = txn.writes
            try:
                if txn.is_barred and not request.overtakes():
                    txn.require_unbarred()
                if request.precondition is not None:
                    await request.precondition(txn)
                request.outcome = await request.operation(txn)
            except Exception as error:
                request.outcome = _contained(error, has_written=txn.writes != writes)
            if txn.unfinished:
                await txn.finish()
            request.has_written = txn.writes != writes
            operations_wrote |= request.has_written
            if self.is_shared and writes < _MANY_WRITES <= txn.writes:  # a server needs longer
                await self._start_writing(txn)
        if txn.writes >= _MANY_WRITES:
            await self._start_writing(txn)
        writes = txn.writes
        await steps.take(txn, *self.routine.after)
        if txn.writes - writes >= _MANY_WRITES and not self.is_shared:  # a server is still busy
            await self._start_writing(txn)
        for request in batch:
            try:
                request.outcome = answer_of(request.outcome)
            except Exception as error:
                request.outcome = _contained(error, has_written=request.has_written)
        return operations_wrote

    async def _start_writing(self, txn: Transaction) -> None:
        """Many results mean a long round to come. Many new rows, as in an import, do not."""
        if sum(len(table.before) for table in txn.changes.values()) >= _MANY_WRITES // 2:
            await self._store.expect(txn.changes)

    def _wake_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if math.isclose(at := loop.time() + seconds, self._rings_at, abs_tol=_PUNCTUAL_SECONDS):
            return  # most transactions leave the next deadline as it was
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None if seconds == math.inf else loop.call_later(seconds, self._ring)
        self._rings_at = at

    def _ring(self) -> None:
        self._rings_at = math.inf
        self.tick()


def _contained(error: Exception, *, has_written: bool) -> Exception:
    """An operation that failed before it changed anything costs the others nothing."""
    if has_written or isinstance(error, StoreError | StepFailed):
        raise error
    if not isinstance(error, Refusal):
        log.error("operation_failed", exc_info=error)
    return error


def _log_failed_tick(future: asyncio.Future[None]) -> None:
    if not future.cancelled() and (error := future.exception()):
        log.warning("tick_failed", error=str(error))
