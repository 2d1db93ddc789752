"""Finding one page of tasks. Finished tasks can be millions, so they are read in turns."""

import math
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from onelane.bot.core.operations import InTurns, Operation, Runner
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import State, Task
from onelane.handlers.commands.base.paging import page_of

T = TypeVar("T")

_MOST_READ = 50_000
_PAGES_PER_TURN = 4  # beyond those that the answer could fill


@dataclass(frozen=True)
class Search(Generic[T]):
    """A rare filter gives a short page and a cursor, so that no call decodes the whole table."""

    tenant: str
    states: Collection[State]
    admits: Callable[[Task], object]
    limit: int
    answer: Callable[[Transaction, list[Task], int | None], Awaitable[T]]  # of tasks and a cursor

    async def run(
        self, txn: Transaction, after: int, earlier: Collection[int] = (), read: int = 0
    ) -> T | InTurns[T]:
        found, pages = await self._still_wanted(txn, earlier), self._pages_in_a_turn()
        async for page in lookup.scan(txn, self.tenant, self.states, after):
            found += filter(self.admits, page.tasks)
            read, pages = read + len(page.tasks), pages - 1
            if len(found) > self.limit or page.onward is None:
                break
            if read >= _MOST_READ:
                return await self.answer(txn, found, page.onward)
            if not pages:
                rest = partial(
                    self.run, after=page.onward, earlier=[it.id for it in found], read=read
                )
                return InTurns(partial(_next_turn, rest), only_reads=True)
        shown, onward = page_of(found, self.limit)
        return await self.answer(txn, list(shown), onward)

    def _pages_in_a_turn(self) -> float:
        if lookup.are_in_memory(self.states):
            return math.inf
        return _PAGES_PER_TURN + self.limit // lookup.TASKS_PER_PAGE

    async def _still_wanted(self, txn: Transaction, ids: Collection[int]) -> list[Task]:
        """Between turns, a task may have changed or been pruned."""
        state_of, tasks = txn.model[Allocator].state_of, await lookup.by_id(txn, Task, ids)
        return [it for it in tasks.values() if state_of(it) in self.states and self.admits(it)]


async def _next_turn(rest: Operation[T], writer: Runner) -> T:
    return await writer.run(rest)
