"""The step that follows each allocation round. It is free while main is green."""

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.fixing import base_checks, causes, delivery, fix_task, reverts
from onelane.bot.scheduling.fixing.rows import Fixing


async def step(txn: Transaction) -> None:
    fixing, blockers, writes = txn.model[Fixing], txn.model[Blockers], txn.writes
    if fixing.checks.rows:
        await _follow_checks(txn)
    if fixing.causes.rows:
        await causes.advance(txn)
    if fixing.reverts.rows:
        await reverts.advance(txn)
    if fixing.deliveries.rows or fixing.fix_tasks.rows:
        await _wind_up(txn)
    for episode in list(blockers.episode_on.values()):
        if under_way := fixing.delivery_of.get(episode.id):
            await delivery.advance(txn, episode, under_way)
        await reverts.attend(txn, txn.latest(episode))
        if episode.id in fixing.fix_task_of or episode.id not in blockers.tenure_of:
            await fix_task.advance(txn, txn.latest(episode))
    if txn.writes != writes:
        txn.wake_at = txn.now  # the round has already run, so ask for another


async def _wind_up(txn: Transaction) -> None:
    fixing, still_open = txn.model[Fixing], txn.model[Blockers].episodes.rows
    for under_way in fixing.deliveries:
        if under_way.episode_id not in still_open:
            await delivery.withdraw(txn, under_way)
    for fix in fixing.fix_tasks:
        if fix.episode_id not in still_open:
            await fix_task.wind_up(txn, fix)


async def _follow_checks(txn: Transaction) -> None:
    for episode in list(txn.model[Blockers].episode_on.values()):
        base_checks.advance(txn, episode)
    await base_checks.wind_up(txn)
    base_checks.watch_for_stuck_landers(txn)
