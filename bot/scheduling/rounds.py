"""A round: match, claim, and keep the record. One follows every batch that could need one."""

import asyncio
from heapq import nlargest
from itertools import islice
from time import perf_counter

import structlog
from msgspec.structs import replace

from onelane.bot.core.slices import SLICE
from onelane.bot.core.steps import Step
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.scheduling import expiry, leases
from onelane.bot.scheduling.diagnosis import signals
from onelane.bot.scheduling.diagnosis.outlook import head_of, pair_counts, survey, unused_slots
from onelane.bot.scheduling.evaluate import evaluate_task, shared_obstacles
from onelane.bot.scheduling.matching import Contest, Matching
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.records import Rejection, Round, Unmatched
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator, Pool
from onelane.bot.tasks import approvals, chains
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Collision, Lease, Task

VERSION = 1

_DEMANDS_PER_SLICE = 50
_GROUPS_RECORDED = 10
_COLLISIONS_PER_ROUND = 200
_QUEUES_SURVEYED = 1_000

log = structlog.get_logger()


async def _allocate(txn: Transaction) -> None:
    state = txn.model[Allocator]
    await refresh(txn)
    due, state.triggered = state.triggered, set()
    if is_tick := txn.now >= state.next_tick:
        due.update(state.pools)  # in case a trigger was missed
        state.next_tick = txn.now + signals.TICK_SECONDS
    for tenant in sorted(due):
        pool = state.pools[tenant]
        if state.backlog.asking:
            await _ask_for_approvals(txn, pool)
        rejections = await _run(txn, tenant, pool) if pool.lines else []
        signals.note_round(txn, tenant, rejections, audit=is_tick)
        if is_tick:
            await asyncio.sleep(0)  # the audit has just walked every queue, and this does too
            signals.watch_stages(txn, tenant)
            signals.watch_locks(txn, tenant)
    signals.escalate(txn)
    if txn.unsaved and txn.writes:  # a read should not fail for want of a disk to write this on
        _record_unsaved(txn)
    if state.triggered:
        txn.wake_at = txn.now
    elif (
        state.signals.rows
        or state.reservations.rows
        or len(state.tasks.rows) > len(state.leases.rows)
    ):
        txn.due(state.next_tick)


async def refresh(txn: Transaction) -> None:
    """Bring the read model up to date with this transaction."""
    state = txn.model[Allocator]
    state.hold(holds(txn))
    while state.touched:
        state.refresh(SLICE)
        if state.touched:
            await asyncio.sleep(0)


STEP = Step("leasing tasks to agents", _allocate, needs=(expiry.STEP,), while_barred=refresh)


async def _ask_for_approvals(txn: Transaction, pool: Pool) -> None:
    """However a change became ready to land, it passes here before it can be leased."""
    state = txn.model[Allocator]
    for terms, ranks in pool.to_integrate():
        for rank in reversed(ranks) if approvals.are_required(state.backlog, terms) else ():
            if approvals.is_missing(state.backlog, task := state.tasks[id_of(rank)]):
                approvals.ask(txn, task)
    await refresh(txn)


async def _run(txn: Transaction, tenant: str, pool: Pool) -> list[Rejection]:
    started, state, fleet = perf_counter(), txn.model[Allocator], pool.fleet
    await _classify(pool)
    seen = survey(state, tenant, _QUEUES_SURVEYED)
    free_slots = fleet.spare_slots(fleet.free)
    first_lease = txn.model.last_ids.get(Lease.table, 0) + 1
    assigned, rejections, hit_limit = await _assign(txn, tenant)
    if hit_limit:
        state.triggered.add(tenant)
    if assigned or rejections or pool.has_news:
        unused = unused_slots(state, survey(state, tenant)) if rejections or hit_limit else 0
        record = Round(
            id=txn.next_id(Round),
            tenant=tenant,
            version=VERSION,
            started_at=txn.now,
            seconds=perf_counter() - started,
            ready=seen.ready,
            free_slots=free_slots,
            first_lease=first_lease,
            assigned=assigned,
            rejected=len(rejections),
            unused_slots=unused,
            hit_limit=hit_limit,
            waiting=seen.waiting,
            unmatched=_unmatched(state, pool),
            rejections=rejections,
        )
        txn.insert(record)
    pool.has_news = False
    return rejections


def _record_unsaved(txn: Transaction) -> None:
    """Keep the rounds of a commit that failed, with each of their leases as a rejection."""
    state, unsaved = txn.model[Allocator], txn.unsaved
    made = unsaved.after(Lease)
    tasks = {**state.tasks.rows, **unsaved.after(Task)}
    agents = {**state.agents.rows, **unsaved.after(Agent)}
    for lost in unsaved.after(Round).values():
        rejections = [
            Rejection(tasks[it.task].key, agents[it.agent].name, [Code.PERSISTENCE_FAILED])
            for it in (made[lost.first_lease + n] for n in range(lost.assigned))
            if it.task in tasks and it.agent in agents
        ]
        if rejections:
            failed = replace(lost, assigned=0, rejected=len(rejections), rejections=rejections)
            txn.insert(replace(failed, id=txn.next_id(Round)))


async def _classify(pool: Pool) -> None:
    """The first look at a demand checks every kind of agent, which must not stall the hub."""
    fleet = pool.fleet
    fleet.forget_fits(pool.lines)
    while fleet.unclassified:
        fleet.fit(fleet.unclassified.pop())
        if fleet.unclassified and not len(fleet.unclassified) % _DEMANDS_PER_SLICE:
            await asyncio.sleep(0)


async def _assign(txn: Transaction, tenant: str) -> tuple[int, list[Rejection], bool]:
    """After a rejection, match again without whichever side was at fault."""
    state, limit = txn.model[Allocator], txn.policy.round_limit
    budgeted = state.ledger.budgeted
    assigned = doubted_agents = 0
    doubted_tasks: set[int] = set()
    rejections: list[Rejection] = []
    while True:
        matching = Matching(state, tenant, without=doubted_agents)
        matching.run(limit - assigned, doubted_tasks)
        known = len(rejections)
        for pick in matching.picks:
            task, agent = pick.task, state.agents.rows[pick.agent]
            if task.chain and not (task.work and task.work.stages):
                task = await chains.outline(txn, task)
            may_have_budget = task.budget or budgeted
            if may_have_budget and not await budgets.admits(txn, task):
                state.triggered.add(tenant)  # its agent is free for something else
                continue
            if not (refused := leases.claim(txn, task, agent)):
                if may_have_budget:
                    await budgets.begin(txn, task, agent.name)
                assigned += 1
                continue
            log.error("claim_rejected", task=task.key, agent=agent.name, reasons=refused)
            rejections.append(Rejection(task.key, agent.name, refused))
            if evaluate_task(state, task):
                doubted_tasks.add(task.id)
                state.touched.add(task.id)  # its place in the queue is worked out afresh
            else:
                doubted_agents |= state.pools[tenant].fleet.positions.bit[agent.id]
        for contest in matching.contests[:_COLLISIONS_PER_ROUND]:
            _note_collision(txn, contest)
        await refresh(txn)
        if len(rejections) == known:
            return assigned, rejections, matching.hit_limit


def _note_collision(txn: Transaction, contest: Contest) -> None:
    resource, holder, waiter = contest
    if waiter.key not in txn.model[Backlog].collision_of:
        id = txn.next_id(Collision)
        txn.insert(Collision(id, waiter.tenant, resource, holder.key, waiter.key, waiter.ready_at))


def _unmatched(state: Allocator, pool: Pool) -> list[Unmatched]:
    def group(task: Task, size: int) -> Unmatched:
        stopped_by = [reason.code for reason in shared_obstacles(state, task.terms)]
        return Unmatched(task.terms.demand, size, task.key, stopped_by, pair_counts(state, task))

    surveyed = islice(pool.lines.values(), _QUEUES_SURVEYED)
    lines = nlargest(_GROUPS_RECORDED, surveyed, key=lambda line: line.heads[-1])
    return [group(head_of(state, line), line.size) for line in lines]
