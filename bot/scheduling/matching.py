"""Choosing who gets what. It changes nothing, so a preview is the same code as a round.

Tasks are taken by priority, then age, and each goes to the least-loaded agent that may run it.
When all of those are full, earlier picks are moved along an augmenting path to make room. A pick
is moved but never dropped, so the result is the largest matching and, of those, the best-ranked.

Landers are served first. One that is given a change has that branch's turn, so its picks stay put.
So do those of agents that work only on some projects, which are served next.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from msgspec import Struct

from onelane.bot.scheduling.affinity import Affinities, affinities_of
from onelane.bot.scheduling.agent_sets import AgentSet
from onelane.bot.scheduling.constraints import shortage
from onelane.bot.scheduling.evaluate import lander_misfit, shared_obstacles
from onelane.bot.scheduling.fleet import Workload
from onelane.bot.scheduling.queues import Line, id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms, turn_of


class Pick(Struct, gc=False):
    task: Task
    agent: int


class Contest(NamedTuple):
    """A task that an exclusive resource kept from an agent with room for it."""

    resource: str
    holder: Task
    waiter: Task


class _Hop(NamedTuple):
    """`reach` are the agents to which a pick with this demand could move from `source`."""

    reach: AgentSet
    source: int = 0
    demand: Demand | None = None
    previous: "_Hop | None" = None


class Matching:
    def __init__(
        self, state: Allocator, tenant: str, *, without: AgentSet = 0, as_if_idle: bool = False
    ) -> None:
        self.picks: list[Pick] = []
        self.contests: list[Contest] = []
        self.hit_limit = False
        self._state = state
        self._pool = state.pools[tenant]
        self._fleet = fleet = self._pool.fleet
        self._positions, self._bit = fleet.positions, fleet.positions.bit
        self._as_if_idle = as_if_idle
        self._free = self._eligible = (fleet.present if as_if_idle else fleet.free) & ~without
        self._saturated = 0  # full agents from which no path leads to a free one
        self._able: dict[Demand, AgentSet] = {}
        self._loads: dict[int, int] = {}
        self._by_load: defaultdict[int, AgentSet] = defaultdict(int)
        self._in_use: dict[int, Counter[str]] = {}
        self._working: defaultdict[str, AgentSet] = defaultdict(int)  # by project
        self._affinities: dict[Terms, Affinities] = {}  # for tasks with no history
        self._taken: dict[str, Task] = {}
        self._turns: dict[str, int] = {}  # those that landers have been given, and which has each
        self._movable: defaultdict[tuple[Demand, int], list[Pick]] = defaultdict(list)
        self._picks_indexed = 0  # in `_movable`, which most rounds never need
        self._holders: defaultdict[Demand, AgentSet] = defaultdict(int)  # of movable picks

    def run(self, limit: int, skipping: Container[int] = ()) -> "Matching":
        if landers := self._fleet.landers:
            self._serve_landers(limit, skipping)
            self._carry_on_with(self._eligible & ~landers)
        for projects, agents in self._fleet.dedicated.items():
            others = self._eligible & ~agents
            self._carry_on_with(self._eligible & agents)
            self._serve(limit, skipping, projects)
            self._carry_on_with(others)
        self._serve(limit, skipping)
        return self

    def _carry_on_with(self, agents: AgentSet) -> None:
        """None of them has a pick yet, and no earlier pick will be moved."""
        self._free = self._eligible = agents
        self._saturated, self._picks_indexed = 0, len(self.picks)
        for worked_out in (self._able, self._by_load, self._movable, self._holders):
            worked_out.clear()

    def _serve(self, limit: int, skipping: Container[int], projects: Container[str] = ()) -> None:
        lines, tasks = self._pool.lines, self._state.tasks.rows
        picked = {pick.task.id for pick in self.picks}
        # Each entry is a line's next queue, or a queue's next task: (-rank, list, index, is line).
        heap = [(-line.heads[-1], line.heads, -1, True) for line in self._open_lines()]
        heapify(heap)
        if heap:
            self._count_loads()
        while heap and self._free:
            rank, ranks, index, is_line = heappop(heap)
            task = tasks[id_of(-rank)]
            terms = task.terms
            if not self._able[terms.demand]:
                continue
            if is_line:
                _push_next(heap, ranks, index, True)
                ranks, index = lines[terms.demand].queues[terms], -1
                if projects and terms.project not in projects:
                    continue
            if picked and task.id in picked:
                _push_next(heap, ranks, index, False)
                continue
            if (is_line or terms.exclusive) and self._is_stopped(task, terms):
                continue
            if len(self.picks) == limit:
                self.hit_limit = True
                break
            if task.id in skipping or self._place(task, terms.demand):
                _push_next(heap, ranks, index, False)

    def _serve_landers(self, limit: int, skipping: Container[int]) -> None:
        landers, tasks = self._fleet.landers, self._state.tasks.rows
        if not self._free & landers:
            return
        heap = [(-ranks[-1], ranks, -1, False) for _, ranks in self._pool.to_integrate()]
        heapify(heap)
        if heap:
            self._count_loads()
        while heap and self._free & landers:
            rank, ranks, index, _ = heappop(heap)
            task = tasks[id_of(-rank)]
            if task.id not in skipping:
                if not (able := self._landers_for(task.terms)):
                    continue
                if len(self.picks) == limit:
                    self.hit_limit = True
                    break
                self.picks.append(pick := Pick(task, self._choose(task, able)))
                self._occupy(pick)
                self._reserve(pick)
                self._turns[turn_of(task.terms)] = pick.agent
            _push_next(heap, ranks, index, False)

    def _landers_for(self, terms: Terms) -> AgentSet:
        state, turn, able = self._state, turn_of(terms), self._free & self._fleet.landers
        taken = (it for it in terms.exclusive if it in self._taken)
        if any(it != turn or it not in self._turns for it in taken):
            return 0
        if shared_obstacles(state, terms):
            return 0
        if (holder := self._lander_with(terms.demand.tenant, turn)) is not None:
            able &= self._bit[holder]
        ids = self._positions.members(able)
        return self._positions.of(
            id for id in ids if not lander_misfit(state, terms, state.agents[id])
        )

    def _lander_with(self, tenant: str, resource: str) -> int | None:
        held = self._state.reserved.get((tenant, resource))
        return held.lander if held else self._turns.get(resource)

    def _open_lines(self) -> Iterator[Line]:
        lines = self._pool.lines
        for demand in lines.keys() & self._fleet.meetable() if self._free else ():
            if able := self._fleet.able(demand) & self._eligible:
                self._able[demand] = able
                yield lines[demand]

    def _count_loads(self) -> None:
        for id in self._positions.members(self._free):
            workload = self._workload(id)
            load = self._loads[id] = len(workload.leases)
            self._by_load[load] |= self._bit[id]
            for project in workload.projects:
                self._working[project] |= self._bit[id]

    def _workload(self, agent: int) -> Workload:
        return Workload() if self._as_if_idle else self._fleet.workloads[agent]

    def _is_stopped(self, task: Task, terms: Terms) -> bool:
        obstacles = shared_obstacles(self._state, terms)
        if any(reason.code is not Code.RESOURCE_BUSY for reason in obstacles):
            return True
        for resource in terms.exclusive:
            if self._lander_with(task.tenant, resource) is not None:
                return True  # waiting for room in a lander's queue is no collision
            holder = self._taken.get(resource)
            if (Code.RESOURCE_BUSY, resource) in obstacles:
                holder = self._state.tasks[self._state.reserved[task.tenant, resource].task]
            if holder is not None:
                self.contests.append(Contest(resource, holder, task))
                return True
        return False

    def _place(self, task: Task, demand: Demand) -> bool:
        while True:
            if free := self._able[demand] & self._free:
                agent = self._choose(task, free)
            elif (vacated := self._make_room(self._with_enough(demand))) is not None:
                agent = vacated
            else:
                self._able[demand] = 0  # no later task with this demand can do better
                return False
            if demand.resources and self._is_short(demand, agent):
                self._able[demand] &= ~self._bit[agent]
                continue
            pick = Pick(task, agent)
            self.picks.append(pick)
            self._occupy(pick)
            if demand.resources or task.terms.exclusive:
                self._reserve(pick)
            return True

    def _with_enough(self, demand: Demand) -> AgentSet:
        """The able agents that have its resources to spare."""
        able = self._able[demand]
        if demand.resources:
            short = (id for id in self._positions.members(able) if self._is_short(demand, id))
            able -= self._positions.of(short)
            self._able[demand] = able
        return able

    def _choose(self, task: Task, among: AgentSet) -> int:
        """The least loaded of these free agents, and of those the best liked."""
        likes = None if task.history else self._affinities.get(task.terms)
        if likes is None:
            likes = affinities_of(self._state, task)
            if not task.history:
                self._affinities[task.terms] = likes
        among = among & likes.untroubled or among
        if likes.fitting or likes.conversing:
            among = among & likes.conversing or among & likes.fitting or among
        for load in sorted(self._by_load):
            if lightest := among & self._by_load[load]:
                break
        return self._positions.first(likes.best(lightest, self._working[task.terms.project]))

    def _make_room(self, wanted: AgentSet) -> int | None:
        """Free a slot on one of these agents, by the shortest chain of moves."""
        for pick in self.picks[self._picks_indexed :]:
            self._index(pick)
        self._picks_indexed = len(self.picks)
        seen = wanted | self._saturated
        hops = [_Hop(wanted & ~self._saturated)]
        unvisited = dict(self._holders)
        for hop in hops:
            for demand in [d for d, holders in unvisited.items() if holders & hop.reach]:
                reach = self._fleet.able(demand) & self._eligible & ~seen
                onward = _Hop(
                    reach, self._positions.first(unvisited.pop(demand) & hop.reach), demand, hop
                )
                if reach & self._free:
                    return self._shift(onward)
                if reach:
                    seen |= reach
                    hops.append(onward)
        self._saturated = seen
        return None

    def _shift(self, hop: _Hop) -> int | None:
        vacancy = None
        while hop.demand is not None and hop.previous is not None:
            pick = self._vacate(hop.demand, hop.source)
            pick.agent = (
                self._choose(pick.task, hop.reach & self._free) if vacancy is None else vacancy
            )
            self._occupy(pick)
            self._index(pick)
            vacancy, hop = hop.source, hop.previous
        return vacancy

    def _occupy(self, pick: Pick) -> None:
        self._change_load(pick.agent, 1)
        self._working[pick.task.terms.project] |= self._bit[pick.agent]

    def _index(self, pick: Pick) -> None:
        # A pick that takes resource amounts stays put: moving it would be bin packing.
        if not (demand := pick.task.terms.demand).resources:
            self._movable[demand, pick.agent].append(pick)
            self._holders[demand] |= self._bit[pick.agent]

    def _vacate(self, demand: Demand, agent: int) -> Pick:
        picks = self._movable[demand, agent]
        if len(picks) == 1:
            self._holders[demand] &= ~self._bit[agent]
        self._change_load(agent, -1)
        return picks.pop()

    def _change_load(self, agent: int, change: int) -> None:
        bit, before = self._bit[agent], self._loads[agent]
        load = self._loads[agent] = before + change
        if others := self._by_load.pop(before) ^ bit:
            self._by_load[before] = others
        self._by_load[load] |= bit
        if load >= self._fleet.agents[agent].slots:
            self._free &= ~bit
        else:
            self._free |= bit

    def _reserve(self, pick: Pick) -> None:
        terms = pick.task.terms
        for resource in terms.exclusive:
            self._taken[resource] = pick.task
        if terms.demand.resources:
            self._usage(pick.agent).update(dict(terms.demand.resources))

    def _usage(self, agent: int) -> Counter[str]:
        if agent not in self._in_use:
            self._in_use[agent] = self._workload(agent).resources.copy()
        return self._in_use[agent]

    def _is_short(self, demand: Demand, agent: int) -> bool:
        return bool(shortage(demand.resources, self._fleet.agents[agent], self._usage(agent)))


def _push_next(
    heap: list[tuple[int, list[int], int, bool]], ranks: list[int], index: int, is_line: bool
) -> None:
    if -index < len(ranks):
        heappush(heap, (-ranks[index - 1], ranks, index - 1, is_line))
