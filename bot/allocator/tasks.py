"""A task's life, apart from its leases."""

import secrets
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from bot.allocator import graph, periods
from bot.allocator.evaluate import LANDING, TRUNKS
from bot.allocator.lookup import KEY_LENGTH
from bot.allocator.rows import Join, State, Task
from bot.allocator.slices import in_slices
from bot.allocator.terms import Stage, Terms
from bot.transaction import Transaction


def create(
    txn: Transaction, creator: str, title: str, terms: Terms, id: int | None = None, **fields: Any
) -> Task:
    key = secrets.token_hex(KEY_LENGTH // 2)
    id, tenant, now = id or txn.next_id(Task), terms.demand.tenant, txn.now
    return txn.insert(Task(id, key, tenant, title, terms, creator, now, now, **fields))


def create_chain(
    txn: Transaction, creator: str, title: str, stages: Sequence[Terms], **fields: Any
) -> list[Task]:
    """One ordinary task for each stage, each waiting for the one before to succeed."""
    first = txn.next_id(Task, len(stages))
    chain = []
    for id, terms in enumerate(stages, first):
        chain.append(
            create(txn, creator, title, terms, id, chain=first + len(stages) - 1, **fields)
        )
        fields["join_policy"] = Join.ALL_SUCCESS
    for earlier, later in pairwise(chain):
        graph.link(txn, later, earlier)
    return chain


def at_stage(terms: Terms, stage: Stage, needs: Collection[str]) -> Terms:
    demand = replace(terms.demand, needs=tuple(sorted(needs)))
    return serialised(replace(terms, demand=demand, stage=stage), terms)


def serialised(terms: Terms, before: Terms) -> Terms:
    """Only the stages that share a branch or a publication take turns, wherever they now land."""
    exclusive = set(terms.exclusive) - _turn(before) | _turn(terms)
    return replace(terms, exclusive=tuple(sorted(exclusive)))


def _turn(terms: Terms) -> set[str]:
    if terms.stage not in LANDING:
        return set()
    branch = None if terms.branch in TRUNKS else terms.branch  # named or not, it is one branch
    return {":".join(filter(None, (terms.stage, terms.project, branch))).lower()}


def close(txn: Transaction, task: Task, state: State) -> Task:
    """The task must have no live lease."""
    task = txn.update(task, state=state, finished_at=txn.now)
    graph.settle(txn, task)
    end_collision(txn, task)
    return task


async def reopen(txn: Transaction, tasks: Collection[Task], **fields: object) -> None:
    """Bring back failed or cancelled tasks, which frees those that they had parked."""
    fresh = {"state": State.OPEN, "finished_at": None, "ready_at": txn.now} | fields
    await periods.take_back_failures(txn, tasks)
    reopened: dict[int, Task] = {}
    async for some in in_slices(tasks):
        reopened.update((task.id, txn.update(task, **fresh)) for task in some)
    await graph.unsettle(txn, reopened)


def end_collision(txn: Transaction, task: Task) -> None:
    if collision := txn.model.allocator.collision_of.get(task.key):
        txn.update(collision, ended_at=txn.now)
