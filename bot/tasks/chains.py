"""Chains: one ordinary task for each stage. A chain goes by its last stage's id."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import graph, lifecycle
from onelane.bot.tasks.rows import Join, Task
from onelane.bot.tasks.terms import Stage, Terms, serialised


def add(txn: Transaction, draft: Task, stages: Sequence[Terms]) -> list[Task]:
    """Each stage waits for the one before to succeed."""
    first = txn.next_id(Task, len(stages))
    draft = replace(draft, chain=first + len(stages) - 1)
    chain = []
    for id, terms in enumerate(stages, first):
        chain.append(lifecycle.add(txn, replace(draft, terms=terms), id))
        draft = replace(draft, join_policy=Join.ALL_SUCCESS)
    for earlier, later in pairwise(chain):
        graph.link(txn, later, earlier)
    return chain


def at_stage(terms: Terms, stage: Stage, needs: Collection[str]) -> Terms:
    demand = replace(terms.demand, needs=tuple(sorted(needs)))
    return serialised(replace(terms, demand=demand, stage=stage), terms)
