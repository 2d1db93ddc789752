"""A lane that owns the red hands in its fix, to be reviewed and landed like a fixer's."""

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB, Actor
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Branches, Episode, Tenure
from onelane.bot.scheduling import fixes, leases
from onelane.bot.scheduling.fixing import base_checks, delivery, pipeline
from onelane.bot.scheduling.fixing.rows import Fixing, FixOrigin
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, lifecycle, lookup
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Evidence, Stage, Terms
from onelane.common.api import RED_MAIN


async def land_branch(
    txn: Transaction, episode: Episode, tenure: Tenure, actor: Actor, work: Evidence
) -> str:
    """Make a chain whose author stage is already done, and return its id."""
    main = txn.model[Branches][episode.branch_id or 0]
    if base_checks.is_about(main, work.branch):
        raise Invalid("{} is the red branch itself. Name the branch of your fix.", work.branch)
    if not (route := pipeline.route_for(txn, main, episode)).stages:
        raise Refusal(
            "Nothing here lands changes: start `onelane land`. Or merge the fix yourself, and say "
            "`/redmain fixed`."
        )
    _refuse_a_second_fix(txn, episode, tenure)
    _refuse_a_way_round_review(txn, actor)
    await _make_way(txn, episode)
    # Rework is for the owner, so no agent may take the author stage.
    terms = Terms(Demand(episode.tenant, target=THE_HUB), route.project, fixes=RED_MAIN)
    draft = lifecycle.draft(actor.account, f"Fix {episode.title}", terms)
    draft = replace(draft, priority=fixes.PRIORITY)
    stages = chains.add(txn, draft, chains.stages_for(terms, (Stage.AUTHOR, *route.stages)))
    leases.complete_by_hand(txn, stages[:1], work, actor.name)
    delivery.begin(txn, tenure, [txn.latest(it) for it in stages], FixOrigin.BRANCH)
    txn.update(episode, fix_branch=work.branch)
    return stages[-1].key


async def land_task(txn: Transaction, episode: Episode, tenure: Tenure, task: Task) -> str:
    """Make an existing chain the fix, and return its id."""
    _refuse_a_second_fix(txn, episode, tenure)
    under_way = txn.model[Fixing].delivery_of.get(episode.id)
    stages = delivery.up_to_landing(await lookup.stages_of(txn, task))
    if not stages:
        raise Refusal("{} has no integrate stage left, so it has nothing to land.", label(task))
    last, current = stages[-1], chains.current(stages)
    if under_way is not None and under_way.integrate == last.id:
        return last.chain_id
    if not (current.resident and last.resident):
        raise Refusal("{} has stopped. `/allocate retry {}` first.", label(task), last.chain_id)
    project = txn.model[Allocator].project(last.tenant, last.terms.project)
    main = txn.model[Branches][episode.branch_id or 0]
    if last.terms.fixes or not pipeline.lands_on(main, last.terms, project):
        raise Refusal("{} does not land on the red branch, so it cannot fix it.", label(task))
    await _make_way(txn, episode)
    delivery.begin(txn, tenure, stages, FixOrigin.TASK)
    return last.chain_id


def _refuse_a_way_round_review(txn: Transaction, actor: Actor) -> None:
    """A run's own chain may ask for more than its project does."""
    state = txn.model[Allocator]
    lease = state.leases.rows.get(actor.lease or 0)
    if lease is not None and (task := state.tasks[lease.task]).chain is not None:
        raise Refusal(
            "This run's work goes through its own stages. If it is the fix, say "
            "`/redmain land --task {}`.",
            task.chain_id,
        )


def _refuse_a_second_fix(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    fix = txn.model[Fixing].fix_task_of.get(episode.id)
    if fix is not None and fix.reporter == tenure.reporter_id:
        raise Refusal("You hold the fix task. Finish it, and its work goes on from there.")


async def _make_way(txn: Transaction, episode: Episode) -> None:
    """A red has one fix at a time, so this one replaces the last."""
    if under_way := txn.model[Fixing].delivery_of.get(episode.id):
        await delivery.withdraw(txn, under_way)
