"""How the fleet stands towards a kind of task: the sum of `evaluate_pair` over every agent."""

from collections import Counter
from itertools import chain, islice
from typing import NamedTuple

from onelane.bot.scheduling.agent_sets import AgentSet
from onelane.bot.scheduling.evaluate import evaluate_pair, lander_misfit, shared_obstacles
from onelane.bot.scheduling.queues import Line, id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator, Pool
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms


class Survey(NamedTuple):
    """Where a tenant's unfinished tasks stand."""

    tenant: str
    runnable: dict[Terms, list[int]]  # their queues
    ready: int
    leased: int
    waiting: dict[Code, int]  # the rest, by their first reason


def survey(state: Allocator, tenant: str, most: int | None = None) -> Survey:
    """Beyond the `most` queues that are looked at, queued tasks count as ready."""
    pool = state.pools[tenant]
    runnable, waiting = {}, +pool.waiting
    ready = pool.queued
    queues = chain.from_iterable(line.queues.items() for line in pool.lines.values())
    for terms, ranks in islice(queues, most):
        if obstacles := shared_obstacles(state, terms):
            waiting[obstacles[0].code] += len(ranks)
            ready -= len(ranks)
        else:
            runnable[terms] = ranks
    return Survey(tenant, runnable, ready, pool.fleet.leased, dict(waiting.most_common()))


def unused_slots(state: Allocator, seen: Survey) -> int:
    """Free slots that runnable work could use. After an ordinary round there are none."""
    pool, agents = state.pools[seen.tenant], 0
    if wanted := within_reach(pool):
        heads = {it.demand: ranks[-1] for it, ranks in seen.runnable.items() if it.demand in wanted}
        for rank in heads.values():
            agents |= takers(state, state.tasks[id_of(rank)])
    return pool.fleet.spare_slots(agents)


def within_reach(pool: Pool) -> set[Demand]:
    """The queued demands that a free agent fits."""
    fleet = pool.fleet
    return {it for it in pool.lines.keys() & fleet.meetable() if fleet.able(it) & fleet.free}


def head_of(state: Allocator, line: Line) -> Task:
    return state.tasks[id_of(line.heads[-1])]


def able_to(state: Allocator, terms: Terms) -> AgentSet:
    """The agents that could ever be given such work."""
    fleet = state.pools[terms.demand.tenant].fleet
    able = fleet.able(terms.demand) & ~fleet.kept_from(terms.project)
    landers = fleet.positions.members(able & fleet.landers)
    return able & ~fleet.positions.of(
        id for id in landers if lander_misfit(state, terms, fleet.agents[id])
    )


def takers(state: Allocator, task: Task) -> AgentSet:
    """The agents that could be given it now."""
    fleet = state.pools[task.tenant].fleet
    if not (agents := fleet.able(task.terms.demand) & fleet.free):
        return 0
    ids = fleet.positions.members(agents)
    return fleet.positions.of(id for id in ids if not evaluate_pair(state, task, fleet.agents[id]))


def prospect(state: Allocator, task: Task) -> Code:
    """Tells "all are busy" from "nobody can ever run this"."""
    fleet = state.pools[task.tenant].fleet
    if not fleet.everyone:
        return Code.NO_AGENTS
    if not (able := able_to(state, task.terms)):
        return Code.NO_CAPABLE_AGENT
    if not able & fleet.present:
        return Code.AGENTS_OFFLINE
    return Code.ASSIGNABLE if takers(state, task) else Code.ALL_BUSY


def pair_counts(state: Allocator, task: Task) -> dict[Code, int]:
    """How many agents each reason rules out. An agent counts once, under its first reason."""
    fleet = state.pools[task.tenant].fleet
    fit = fleet.fit(task.terms.demand)
    counts = Counter({code: who.bit_count() for code, who in fit.items() if code and who})
    able = fit.get(None, 0)
    if full := able & fleet.present & ~fleet.free:
        counts[Code.NO_FREE_SLOT] = full.bit_count()
    for id in fleet.positions.members(able & ~full):
        counts[(evaluate_pair(state, task, fleet.agents[id]) or [Code.ASSIGNABLE])[0]] += 1
    return dict(counts)
