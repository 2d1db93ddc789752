"""A task's life, apart from its leases."""

import secrets
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import graph, rollups
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.lookup import KEY_LENGTH
from onelane.bot.tasks.rows import Join, State, Task
from onelane.bot.tasks.terms import LANDING, TRUNKS, Stage, Terms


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
    await rollups.take_back_failures(txn, tasks)
    reopened: dict[int, Task] = {}
    async for some in in_slices(tasks):
        reopened.update((task.id, txn.update(task, **fresh)) for task in some)
    await graph.unsettle(txn, reopened)


def end_collision(txn: Transaction, task: Task) -> None:
    if collision := txn.model[Backlog].collision_of.get(task.key):
        txn.update(collision, ended_at=txn.now)
