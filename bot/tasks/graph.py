"""Changing the task graph. It has one kind of edge and never has a cycle."""

from collections.abc import Collection, Iterator, Mapping

from onelane.bot.core.slices import SLICE, in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import handover, lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import OVER, PENDING, Edge, State, Task, Wait

_WAITS = {State.DONE: OVER, State.FAILED: Wait.BROKEN, State.CANCELLED: Wait.BROKEN}


def wait_for(task: Task, prerequisite: Task) -> Wait:
    return _WAITS.get(prerequisite.state, PENDING) if task.resident else OVER


def link(txn: Transaction, task: Task, prerequisite: Task) -> None:
    txn.insert(Edge(txn.next_id(Edge), task.id, prerequisite.id, wait_for(task, prerequisite)))
    if prerequisite.state is State.DONE:
        handover.inherit(txn, task, prerequisite)


def relink(
    txn: Transaction, task: Task, edges: Collection[Edge], prerequisites: Collection[Task]
) -> bool:
    """Make these the task's prerequisites, in place of `edges`. Say if that changed anything."""
    wanted = {prerequisite.id: prerequisite for prerequisite in prerequisites}
    dropped = [edge for edge in edges if wanted.pop(edge.prerequisite, None) is None]
    for edge in dropped:
        txn.delete(txn.latest(edge))
    if dropped:
        handover.forget_prerequisites(txn, task)
        for kept in prerequisites:
            if kept.state is State.DONE:
                handover.inherit(txn, task, kept)
    for prerequisite in wanted.values():
        link(txn, task, prerequisite)
    return bool(dropped or wanted)


def settle(txn: Transaction, task: Task) -> None:
    """Pass a finished task's fate, and its evidence, to those that wait for it."""
    graph = txn.model[Backlog].graph
    if task.id in graph.pending or task.id in graph.broken:
        stop_waiting(txn, task)
    if task.id in graph.dependents:
        txn.begin(_pass_on(txn, task))


def stop_waiting(txn: Transaction, task: Task) -> None:
    """For a task that ends in this transaction."""
    for edge in txn.model[Backlog].graph.waits_of(task.id):
        txn.update(edge, wait=OVER)


def _pass_on(txn: Transaction, task: Task) -> Iterator[None]:
    state, wait = txn.model[Backlog], _WAITS[task.state]
    share_of = handover.bequest(txn, task)
    for number, edge in enumerate(list(state.graph.dependents[task.id].values()), start=1):
        # After the first slice, the rest of the operation has run, and may have changed either end.
        if edge.id in state.edges.rows:
            txn.update(edge, wait=wait)
            dependent = state.tasks[edge.task]
            had = dependent.history, dependent.work
            history, work = share_of(dependent) if wait is OVER else had
            if dependent.id not in state.graph.pending:
                txn.update(dependent, history=history, work=work, ready_at=txn.now)
            elif (history, work) != had:
                txn.update(dependent, history=history, work=work)
        if not number % SLICE:
            yield
            if txn.latest(task).state is not task.state:
                return


async def unsettle(txn: Transaction, reopened: Mapping[int, Task]) -> None:
    dependents = txn.model[Backlog].graph.dependents
    parked = [edge for id in reopened for edge in dependents.get(id, {}).values()]
    async for edges in in_slices(parked):
        for edge in edges:
            txn.ensure(edge, wait=PENDING)
    async for edges in in_slices(await lookup.edges_of(txn, reopened)):
        prerequisites = await lookup.by_id(txn, Task, (edge.prerequisite for edge in edges))
        for edge in edges:
            task, prerequisite = reopened[edge.task], prerequisites[edge.prerequisite]
            txn.ensure(edge, wait=wait_for(task, prerequisite))
            if prerequisite.state is State.DONE:  # perhaps since the task stopped waiting
                handover.inherit(txn, task, prerequisite)
