"""Refusing edges that would make a task wait for itself."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from functools import partial

from onelane.bot.core.errors import Invalid
from onelane.bot.core.slices import SLICE, breathe
from onelane.bot.core.text import joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Edge, State, Task

Proposal = Mapping[int, Collection[int]]  # the prerequisites that these tasks are to have
Namer = Callable[[int], str | None]

_LONGEST_PATH_SHOWN = 12
_STEPS_PER_SLICE = 10_000


async def refuse(txn: Transaction, proposed: Proposal, name_of: Namer = lambda id: None) -> None:
    """`name_of` names the tasks that do not exist yet."""
    can_lead_back = len(proposed) > SLICE or await _is_any_awaited(txn, proposed)
    if path := await _find(proposed, partial(_stored, txn) if can_lead_back else None):
        keys = {id: task.key for id, task in (await lookup.by_id(txn, Task, path)).items()}
        raise _refusal(path, lambda id: name_of(id) or keys.get(id))


async def refuse_among_new(proposed: Proposal, name_of: Namer) -> None:
    """Nothing waits for a new task, so the stored graph need not be read."""
    if path := await _find(proposed, None):
        raise _refusal(path, name_of)


async def _find(
    proposed: Proposal, stored: Callable[[int], Awaitable[list[int]]] | None
) -> list[int]:
    """A depth-first walk with its own stack, since chains can be deeper than Python's."""
    cleared: set[int] = set()
    path: dict[int, None] = {}
    stack: list[Iterator[int]] = [iter(proposed)]
    steps = 0
    while stack:
        for id in stack[-1]:
            if id in cleared:
                continue
            if id in path:
                ids = list(path)
                return _abridged([*ids[ids.index(id) :], id])
            path[id] = None
            onward = await stored(id) if stored and id not in proposed else proposed.get(id, ())
            stack.append(iter(onward))
            break
        else:
            stack.pop()
            if path:
                cleared.add(path.popitem()[0])
        if not (steps := steps + 1) % _STEPS_PER_SLICE:
            await breathe()
    return []


def _abridged(path: list[int]) -> list[int]:
    """No task has the id 0, so it stands for those that are left out."""
    if len(path) <= _LONGEST_PATH_SHOWN:
        return path
    return [*path[: _LONGEST_PATH_SHOWN - 2], 0, *path[-2:]]


def _refusal(path: list[int], name_of: Namer) -> Invalid:
    names = [name_of(id) or "…" for id in path]
    if len(path) == 2:
        return Invalid("`{}` cannot wait for itself. Drop that dependency.", names[0])
    shown = joined((say("`{}`", name) for name in names), " waits for ")
    return Invalid("That would make a cycle: {}. Drop one of those dependencies.", shown)


async def _is_any_awaited(txn: Transaction, tasks: Collection[int]) -> bool:
    """If none is, no other task leads back to them, however much lies behind it."""
    written = txn.pending(Edge, lambda edge: edge.prerequisite in tasks)
    return bool(written or (tasks and await txn.store.select(Edge, "an_edge_to", list(tasks))))


async def _stored(txn: Transaction, id: int) -> list[int]:
    """A failed task's edges count too, because a retry brings them back."""
    state = txn.model[Backlog]
    if id in state.tasks.rows:
        return [edge.prerequisite for edge in state.graph.waits_of(id)]
    if (await lookup.by_id(txn, Task, [id]))[id].state is State.DONE:
        return []
    return [edge.prerequisite for edge in await lookup.edges_of(txn, [id])]
