"""What the writer runs, and the two ways in which an operation may put off its answer.

An operation must validate before it changes anything, and must have no effect outside its
transaction: when a batch fails, the model is discarded and the innocent operations run again.
"""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from bot.transaction import Transaction

if TYPE_CHECKING:
    from bot.writer import Writer

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, slots=True)
class Later(Generic[T]):
    """An answer that is worked out after the batch has settled, in the same transaction."""

    answer: Callable[[], T]


@dataclass(frozen=True, slots=True)
class InTurns(Generic[T]):
    """Work that is too long for one transaction. It queues operations of its own, among others'."""

    work: Callable[["Writer"], Coroutine[Any, Any, T]]
    only_reads: bool = False

    def then(self, wrap: Callable[["Operation[T]"], "Operation[U]"]) -> "InTurns[U]":
        """For a door that wraps each command: it is given one that only repeats the answer."""

        async def work(writer: "Writer") -> U:
            answer = await self.work(writer)

            async def repeat(txn: Transaction) -> T:
                return answer

            return await writer.run(wrap(repeat))

        return InTurns(work, self.only_reads)


Promised: TypeAlias = T | Later[T] | InTurns[T]
Operation = Callable[[Transaction], Awaitable[Promised[T]]]
Step = Callable[[Transaction], Awaitable[None]]


def answer_of(outcome: T | Later[T]) -> T:
    return outcome.answer() if isinstance(outcome, Later) else outcome
