"""What the writer runs, and the two ways in which an operation may put off its answer.

An operation must validate before it changes anything, and must have no effect outside its
transaction: when a batch fails, the model is discarded and the innocent operations run again.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar

from onelane.bot.core.transaction import Transaction

T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")


@dataclass(frozen=True, slots=True)
class Later(Generic[T]):
    """An answer that is worked out after the batch has settled, in the same transaction."""

    answer: Callable[[], T]


@dataclass(frozen=True, slots=True)
class InTurns(Generic[T]):
    """Work that is too long for one transaction. It queues operations of its own, among others'."""

    work: Callable[["Runner"], Coroutine[Any, Any, T]]
    only_reads: bool = False

    def then(self, wrap: Callable[["Operation[T]"], "Operation[U]"]) -> "InTurns[U]":
        """For a door that wraps each command: it is given one that only repeats the answer."""

        async def work(writer: "Runner") -> U:
            answer = await self.work(writer)

            async def repeat(txn: Transaction) -> T:
                return answer

            return await writer.run(wrap(repeat))

        return InTurns(work, self.only_reads)


Promised: TypeAlias = T | Later[T] | InTurns[T]
Operation = Callable[[Transaction], Awaitable[Promised[T]]]


is_overtaking: ContextVar[bool] = ContextVar("is_overtaking", default=False)


@contextmanager
def overtaking() -> Iterator[None]:
    """Operations that are queued here, or by a task that starts here, run during a bulk change.

    So does one whose own `overtakes` is true. Of the tasks, they may read only those that are
    leased, and they may neither begin nor end a lease.
    """
    token = is_overtaking.set(True)
    try:
        yield
    finally:
        is_overtaking.reset(token)


class Runner(ABC):
    """The writer, as an operation that takes turns sees it."""

    @abstractmethod
    def run(self, operation: Operation[T]) -> asyncio.Future[T]:
        """Queue an operation. Its answer, or its refusal, arrives after the commit."""

    def decide(
        self, decision: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """`run`, for a plain function."""

        async def operation(txn: Transaction) -> T:
            return decision(txn, *args, **kwargs)

        return self.run(operation)


def answer_of(outcome: T | Later[T]) -> T:
    return outcome.answer() if isinstance(outcome, Later) else outcome
