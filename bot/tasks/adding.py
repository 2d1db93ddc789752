"""Putting a draft into the backlog, as one task or as its pipeline's stages."""

from collections.abc import Collection

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import chains, graph, lifecycle
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.follow_ups import FollowUps
from onelane.bot.tasks.rows import HoldKind, Task

AWAITING_APPROVAL = "waiting for a member to approve it"


def awaiting_approval(draft: Task) -> Task:
    return replace(draft, hold=HoldKind.APPROVAL, hold_reason=AWAITING_APPROVAL)


def add(
    txn: Transaction,
    draft: Task,
    pipeline: tuple[str, ...],
    after: Collection[Task] = (),
    follow_ups: FollowUps | None = None,
) -> list[Task]:
    pipeline = chains.pipeline_for(txn, draft.terms, pipeline)
    stages = chains.stages_for(draft.terms, pipeline) if pipeline else ()
    if follow_ups:
        draft = follow_ups.admit(draft, [it.stage for it in stages or [draft.terms]])
    chain = chains.add(txn, draft, stages) if stages else [lifecycle.add(txn, draft)]
    if after:
        graph.relink(txn, chain[0], (), after)
    if draft.hold is HoldKind.APPROVAL and not follow_ups:
        escalation.ask(txn, chain[-1])
    return chain
