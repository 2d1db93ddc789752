"""Recording what a run has used, is doing, and could be resumed from."""

from collections.abc import Collection

from msgspec.structs import asdict

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.ledger import DAY, CostTotal, Meter, ProjectDay, Series
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.costs import NO_COST, Cost, total
from onelane.bot.tasks.rows import Lease, SavedConversation, Task


def activity_of(state: Allocator, lease_id: int) -> str | None:
    run = state.meters.get(lease_id)
    return run.activity if run else None


async def chain_cost(txn: Transaction, task: Task) -> Cost:
    return total(run.cost for run in await runs_of(txn, {task.chain or task.id}) if run.cost)


async def cost_of_agent(txn: Transaction, tenant: str, name: str) -> Cost:
    """All that it has ever cost."""
    return total(await txn.store.select(Cost, "cost_of_name", tenant, Series.AGENT_BY_DAY, name))


async def runs_of(txn: Transaction, chains: Collection[int]) -> list[Meter]:
    found = await txn.current(Meter, lambda it: it.chain in chains, "runs_of", list(chains))
    return sorted(found, key=lambda run: run.id)


async def record_of(txn: Transaction, lease: Lease, agent: str) -> Meter:
    """It is made when first needed. The lease may have ended."""
    state = txn.model[Allocator]
    if run := state.meters.get(lease.id):
        return run
    is_live = lease.id in state.leases.rows
    if not is_live and (stored := await lookup.by_id(txn, Meter, [lease.id])):
        return stored[lease.id]
    task = (await lookup.by_id(txn, Task, [lease.task]))[lease.task]
    where = lease.tenant, lease.project, task.chain or task.id, task.id
    return txn.insert(Meter(lease.id, *where, agent, is_live, await spent_on(txn, task)))


async def spent_on(txn: Transaction, task: Task) -> float:
    has_run = task.history or task.chain
    return ((await chain_cost(txn, task)).dollars or 0) if has_run else 0


async def note_cost(txn: Transaction, run: Meter, reported: Cost) -> Meter:
    """`reported` is for the whole run so far, so a repeat or an overtaken report adds nothing."""
    old = run.cost or NO_COST
    is_priced = old.dollars is not None or reported.dollars is not None
    growth = Cost(
        max(reported.input_tokens - old.input_tokens, 0),
        max(reported.cached_tokens - old.cached_tokens, 0),
        max(reported.output_tokens - old.output_tokens, 0),
        max((reported.dollars or 0) - run.dollars, 0) if is_priced else None,
    )
    counted = Cost(runs=1 - old.runs, unpriced_runs=(not is_priced) - old.unpriced_runs)
    if (cost := old + growth + counted) == old:
        return run
    run = txn.update(run, cost=cost, counted_at=(counted_at := run.counted_at or txn.now))
    for series in Series:
        name = run.agent if series is Series.AGENT_BY_DAY else run.project
        await _add(txn, run.tenant, series, name, txn.now, growth)
        if counted != NO_COST:
            await _add(txn, run.tenant, series, name, counted_at, counted)
    if growth.dollars:
        day = today(txn, run.tenant, run.project)
        txn.update(day, dollars=round(day.dollars + growth.dollars, 6))
        for successor in list(txn.model[Allocator].ledger.runs_of_chain[run.chain]):
            if successor.id != run.id:
                txn.update(successor, earlier=successor.earlier + growth.dollars)
    return run


async def note_conversation(
    txn: Transaction, lease: Lease, kind: str, session: str, worker: str
) -> None:
    """A run that reports late does not displace its successor's."""
    task = (await lookup.by_id(txn, Task, [lease.task]))[lease.task]
    if not (task.conversation and task.conversation.lease_id > lease.id):
        txn.ensure(task, conversation=SavedConversation(kind, session, worker, lease.id))


def today(txn: Transaction, tenant: str, project: str) -> ProjectDay:
    found = txn.model[Allocator].ledger.today.get((tenant, project))
    txn.due(midnight := txn.now - txn.now % DAY + DAY)
    return found or txn.insert(ProjectDay(txn.next_id(ProjectDay), tenant, project, midnight))


async def _add(
    txn: Transaction, tenant: str, series: Series, name: str, at: float, cost: Cost
) -> None:
    key = tenant, series, name, series.start_of(at)
    latest = period = txn.model[Allocator].ledger.latest.get(key[:3])
    if latest and latest.started_at > key[3]:
        stored = await txn.current(
            CostTotal,
            lambda it: (it.tenant, it.series, it.name, it.started_at) == key,
            "cost_total",
            *key,
        )
        period = stored[0] if stored else latest
    elif latest and latest.started_at < key[3]:
        txn.update(latest, is_latest=False)
        period = None
    period = period or txn.insert(CostTotal(txn.next_id(CostTotal), *key, True))
    txn.update(period, **asdict(period.cost + cost))
