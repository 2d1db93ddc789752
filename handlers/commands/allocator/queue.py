"""What is runnable, what a round does with it, and what is in short supply."""

from collections import Counter
from heapq import merge, nlargest
from itertools import islice
from operator import itemgetter

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, joined, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import rounds
from onelane.bot.scheduling.diagnosis.explain import wanted
from onelane.bot.scheduling.diagnosis.outlook import head_of, prospect, survey, unused_slots
from onelane.bot.scheduling.matching import Matching
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.records import Round
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import waits
from onelane.bot.tasks.terms import Demand
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.paging import PAGE, cells, more
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.tasks.reading import BriefWithReason, standing
from onelane.handlers.commands.tasks.views import Brief, brief


class Ready(Result, frozen=True):
    total: int
    tasks: list[BriefWithReason]
    leased: int
    waiting: dict[Code, int]  # those that are not runnable, by their first reason
    cursor: int | None

    def describe(self) -> Text:
        return lines(_summary(self.total, self.leased, self.waiting), more(self.cursor))

    def listing(self) -> Listing:
        return Listing(("Task", "Priority", "Status"), [task.cells() for task in self.tasks])


class Pairing(Struct, frozen=True):
    task: Brief
    agent: str
    lease_id: int | None = None


class Allocated(Result, frozen=True):
    assigned: int
    assignments: list[Pairing]  # the first of them
    rejected: int
    ready: int
    leased: int
    waiting: dict[Code, int]

    def describe(self) -> Text:
        did = say("Assigned {}.", count(self.assigned, "task"))
        if not self.assigned:
            did = say("There is nothing new to assign. Tasks are assigned as soon as they can be.")
        rejected = say("{} refused: see `/allocate rounds`.", count(self.rejected, "assignment"))
        summary = _summary(self.ready, self.leased, self.waiting)
        return lines(did, rejected if self.rejected else "", summary)

    def listing(self) -> Listing:
        rows = [cells(it.task.describe(), who(it.agent)) for it in self.assignments]
        return Listing(("Task", "Agent"), rows)

    def outcome(self) -> Outcome:
        return Outcome.OK if self.assigned else Outcome.NOTHING_TO_DO


class Preview(Result, frozen=True):
    now: list[Pairing]
    upcoming: list[Pairing]  # if every agent finished what it holds

    def describe(self) -> Text:
        now, later = count(len(self.now), "task"), count(len(self.upcoming), "task")
        return say(
            "{} would start now, and {} if every agent were free. Nothing has changed.", now, later
        )

    def listing(self) -> Listing:
        groups = (("now", self.now), ("when free", self.upcoming))
        rows = [
            cells(it.task.describe(), who(it.agent), at) for at, group in groups for it in group
        ]
        return Listing(("Task", "Agent", "When"), rows)


class Shortage(Struct, frozen=True):
    demand: Demand
    short_by: int  # slots: one for each runnable task that has no agent
    agents: int  # that can run such tasks, and are present
    slots: int  # that those agents have
    reason: Code


class Capacity(Result, frozen=True):
    free_slots: int
    unused_slots: int
    capabilities: dict[str, int]  # how many slots each is short by
    shortages: list[Shortage]

    def describe(self) -> Text:
        free = count(self.free_slots, "slot")
        if not self.shortages:
            return say("Nothing is in short supply. Free: {}.", free)
        short = joined(f"{name} by {count(n, 'slot')}" for name, n in self.capabilities.items())
        waiting = say("Tasks are waiting for agents. Free: {}.", free)
        return lines(waiting, short and say("Short of {}.", short))

    def listing(self) -> Listing:
        rows = [
            cells(wanted(it.demand), f"short by {count(it.short_by, 'slot')}", supply)
            for it in self.shortages
            for supply in [f"{count(it.agents, 'agent')} with {count(it.slots, 'slot')}"]
        ]
        return Listing(("Needs", "Shortage", "Supply"), rows)


async def ready(txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0) -> Later[Ready]:
    rounds.STEP.require(txn)

    def answer() -> Ready:
        state = txn.model[Allocator]
        seen = survey(state, actor.tenant)
        heads = nlargest(cursor + limit, seen.runnable.values(), key=itemgetter(-1))
        ranks = merge(*map(reversed, heads), reverse=True)
        page = islice(ranks, min(cursor, seen.ready), min(cursor + limit, seen.ready))
        return Ready(
            total=seen.ready,
            tasks=[standing(txn, state.tasks[id_of(rank)]) for rank in page],
            leased=seen.leased,
            waiting=seen.waiting,
            cursor=cursor + limit if cursor + limit < seen.ready else None,
        )

    return Later(answer)


async def allocate(
    txn: Transaction, actor: Actor, dry_run: bool = False
) -> Preview | Later[Allocated]:
    rounds.STEP.require(txn)
    if dry_run:
        return await preview(txn, actor)
    state = txn.model[Allocator]
    state.triggered.add(actor.tenant)

    def answer() -> Allocated:
        ran = txn.pending(Round, lambda it: it.tenant == actor.tenant)
        ids = [id for it in ran for id in range(it.first_lease, it.first_lease + it.assigned)]
        live = filter(None, map(state.leases.rows.get, ids[:PAGE]))
        seen = survey(state, actor.tenant)
        return Allocated(
            assigned=len(ids),
            assignments=[_pairing(txn, it.task, it.agent, it.id) for it in live],
            rejected=sum(it.rejected for it in ran),
            ready=seen.ready,
            leased=seen.leased,
            waiting=seen.waiting,
        )

    return Later(answer)


async def preview(txn: Transaction, actor: Actor, limit: int = PAGE) -> Preview:
    rounds.STEP.require(txn)
    await rounds.refresh(txn)

    def pairings(as_if_idle: bool) -> list[Pairing]:
        matching = Matching(txn.model[Allocator], actor.tenant, as_if_idle=as_if_idle)
        picks = matching.run(txn.policy.round_limit).picks[:limit]
        return [_pairing(txn, pick.task.id, pick.agent) for pick in picks]

    return Preview(now=pairings(as_if_idle=False), upcoming=pairings(as_if_idle=True))


async def capacity(txn: Transaction, actor: Actor, limit: int = PAGE) -> Later[Capacity]:
    rounds.STEP.require(txn)

    def answer() -> Capacity:
        state = txn.model[Allocator]
        fleet, seen = state.pools[actor.tenant].fleet, survey(state, actor.tenant)
        demands, capabilities = Counter[Demand](), Counter[str]()
        for terms, ranks in seen.runnable.items():
            # Tasks that share an exclusive resource could use only one more slot between them.
            slots = 1 if terms.exclusive else len(ranks)
            demands[terms.demand] += slots
            for need in terms.demand.needs:
                capabilities[need] += slots
        return Capacity(
            free_slots=fleet.spare_slots(fleet.free),
            unused_slots=unused_slots(state, seen),
            capabilities=dict(capabilities.most_common(limit)),
            shortages=[_shortage(txn, *short) for short in demands.most_common(limit)],
        )

    return Later(answer)


def _shortage(txn: Transaction, demand: Demand, short_by: int) -> Shortage:
    state = txn.model[Allocator]
    pool = state.pools[demand.tenant]
    able = pool.fleet.able(demand) & pool.fleet.present
    slots = sum(pool.fleet.agents[id].slots for id in pool.fleet.positions.members(able))
    reason = prospect(state, head_of(state, pool.lines[demand]))
    return Shortage(demand, short_by, able.bit_count(), slots, reason)


def _pairing(txn: Transaction, task: int, agent: int, lease: int | None = None) -> Pairing:
    state = txn.model[Allocator]
    return Pairing(brief(txn, state.tasks[task]), state.agents[agent].name, lease)


def _summary(ready: int, leased: int, waiting: dict[Code, int]) -> Text:
    reasons = waits.summed_up(waiting)
    others = reasons and say(" Not ready: {}. `/allocate why ID` says more.", reasons)
    running = waits.so_many(leased, "running")
    return say("{} ready and waiting for an agent; {}.{}", count(ready, "task"), running, others)
