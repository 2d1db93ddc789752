"""Chains: one ordinary task for each stage. A chain goes by its last stage's id."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import graph, lifecycle, lookup
from onelane.bot.tasks.rows import Join, Task
from onelane.bot.tasks.terms import Stage, Terms, serialised
from onelane.bot.tasks.work import NO_WORK, Work


def add(txn: Transaction, draft: Task, stages: Sequence[Terms]) -> list[Task]:
    """Each stage waits for the one before to succeed."""
    first = txn.next_id(Task, len(stages))
    last, key = first + len(stages) - 1, lifecycle.new_key()
    draft = replace(draft, chain=last, work=outlined(None, key, stages))
    chain = []
    for id, terms in enumerate(stages, first):
        chain.append(lifecycle.add(txn, replace(draft, terms=terms, key=key * (id == last)), id))
        draft = replace(draft, join_policy=Join.ALL_SUCCESS)
    for earlier, later in pairwise(chain):
        graph.link(txn, later, earlier)
    return chain


def outlined(work: Work | None, chain_id: str, stages: Iterable[Terms]) -> Work:
    names = tuple(terms.stage or Stage.AUTHOR for terms in stages)
    return replace(work or NO_WORK, chain_id=chain_id, stages=names)


async def outline(txn: Transaction, task: Task) -> Task:
    """Tell a chain's stages what it consists of, if it was stored without that."""
    stages = await lookup.stages_of(txn, task)
    for stage in stages:
        txn.ensure(stage, work=outlined(stage.work, stages[-1].key, (it.terms for it in stages)))
    return txn.latest(task)


def at_stage(terms: Terms, stage: Stage, needs: Collection[str]) -> Terms:
    demand = replace(terms.demand, needs=tuple(sorted(needs)))
    return serialised(replace(terms, demand=demand, stage=stage), terms)
