"""A blocker belongs to the run that is fixing it, and not to its worker's other slots.

# A red that a run owns

Only the run that owns the red may push, and not its worker's other slots. When that run ends the
red is offered on, unless the run said `redmain fixed`, named a pull request and completed, or
handed in a fix. A fixer also loses the red if a stage of its fix fails, is not taken for 30
minutes, or lasts two hours, at the default `CLAIM_TTL_MS`.
"""

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers import ownership, tenures, vacancies
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import Ending as LeaseEnding
from onelane.bot.tasks.rows import Lease
from onelane.common.api import RED_MAIN


async def step(txn: Transaction) -> None:
    blockers, live, writes = txn.model[Blockers], txn.model[Allocator].leases.rows, txn.writes
    if not blockers.episodes.rows:
        return
    for reporter in list(blockers.reporters_with_leases.values()):
        if reporter.lease not in live:
            await _follow_ending(txn, reporter)
    for tenure in blockers.tenures:
        owner = blockers.reporters[tenure.reporter_id]
        if owner.lease not in live and (lease := _lease_to_fix(txn, owner)):
            txn.update(
                owner, lease=lease.id, account=txn.model[Allocator].agents[lease.agent].account
            )
    if txn.writes != writes:
        txn.wake_at = txn.now  # so that the red is offered on at once


def _lease_to_fix(txn: Transaction, owner: Reporter) -> Lease | None:
    """The oldest that the owner's agent holds on a task that needs `red-main`."""
    state, episode = txn.model[Allocator], txn.model[Blockers].episodes[owner.episode_id]
    pool = state.pools.get(episode.tenant)
    agent = pool.fleet.named.get(owner.lane) if pool and episode.key == RED_MAIN else None
    if agent is None or agent.is_person or owner.account not in ("", agent.account):
        return None
    return next((it for it in state.held_by(agent) if _is_a_fix(txn, it)), None)


def _is_a_fix(txn: Transaction, lease: Lease) -> bool:
    return RED_MAIN in txn.model[Allocator].tasks[lease.task].terms.demand.needs


async def _follow_ending(txn: Transaction, reporter: Reporter) -> None:
    """Nobody is at work, so only a fix that is being landed, or awaits CI, keeps the red."""
    blockers = txn.model[Blockers]
    tenure = blockers.tenure_of.get(reporter.episode_id)
    if tenure is not None and tenure.reporter_id == reporter.id:
        if tenure.episode_id in blockers.fixers.deliveries or await _awaits_ci(
            txn, tenure, reporter
        ):
            return
        ending = TenureEnding.RELEASED if tenure.is_won else TenureEnding.REFUSED
        tenures.vacate(txn, tenure, ending, say("its run ended"))
    txn.update(reporter, lease=None)
    if (episode := blockers.episodes.rows.get(reporter.episode_id)) is not None:
        if episode.offered_to == reporter.id:
            vacancies.decline(txn, episode, reporter, say("its run ended"))
        txn.ensure(reporter, turn=Turn.PASSED)
        upkeep.advance(txn, txn.latest(episode))


async def _awaits_ci(txn: Transaction, tenure: Tenure, owner: Reporter) -> bool:
    """A run that opened the fix and then completed has said that it is fixed."""
    if tenure.pr is not None and tenure.phase is not Phase.VERIFYING:
        for ended in (await lookup.by_id(txn, Lease, [owner.lease or 0])).values():
            # It may have ended while this step was set aside, but not before its fix failed.
            is_news = (
                ended.id in txn.changes.after(Lease) or (ended.ended_at or 0) > tenure.phase_at
            )
            if is_news and ended.outcome is LeaseEnding.COMPLETED:
                ownership.mark_fixed(txn, tenure, say("its task is done"))
    return txn.latest(tenure).phase is Phase.VERIFYING
