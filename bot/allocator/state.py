"""The allocator's tables, and all that watchers derive from them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import filterfalse, islice
from operator import attrgetter
from typing import TYPE_CHECKING

from bot.allocator.deadlines import Deadlines
from bot.allocator.evaluate import named_by, own_obstacles, stops
from bot.allocator.fleet import Fleet
from bot.allocator.links import Graph
from bot.allocator.queues import Line, rank_of
from bot.allocator.reasons import Code
from bot.allocator.records import Collision, Observation, Signal, Strike
from bot.allocator.rows import Agent, Edge, Intake, Lease, Project, Reservation, State, Task
from bot.allocator.terms import DEFAULT_PROJECT, Demand, Terms
from bot.tables import Groups, Index, Tables

if TYPE_CHECKING:
    from bot.blockers.holds import Hold

Place = tuple[Terms, int | Code]  # a rank in those terms' queue, or the obstacle to having one


class Pool:
    """One tenant's runnable work and its agents. Nothing is matched across pools."""

    def __init__(self) -> None:
        self.fleet = Fleet()
        self.lines: dict[Demand, Line] = {}
        self.queued = 0  # tasks, in all of the lines
        self.waiting = Counter[Code]()  # those neither leased nor queued, by first obstacle
        self.has_news = False  # whether a task has joined a line since the last round


class Allocator:
    def __init__(self, tables: Tables) -> None:
        self.projects = tables.add(Project)
        self.agents = tables.add(Agent)
        self.tasks = tables.add(Task)
        self.intakes = tables.add(Intake)
        self.edges = tables.add(Edge)
        self.leases = tables.add(Lease)
        self.reservations = tables.add(Reservation)
        self.collisions = tables.add(Collision)
        self.signals = tables.add(Signal)
        self.observations = tables.add(Observation)
        self.strikes = tables.add(Strike)

        self.named_project = Index(self.projects, attrgetter("tenant", "name"))
        self.intake_of: Index[str, Intake] = Index(self.intakes, attrgetter("tenant"))
        self.reserved = Index(self.reservations, attrgetter("tenant", "resource"))
        self.reservations_of = Groups(self.reservations, lambda reservation: reservation.lease)
        self.collision_of = Index(self.collisions, lambda collision: collision.waiter)
        self.signal = Index(self.signals, attrgetter("tenant", "subject"))
        self.observations_of = Groups(self.observations, lambda observation: observation.agent)
        self.strikes_of = Groups(self.strikes, lambda strike: strike.tenant)
        self.expiries = Deadlines(self.leases, attrgetter("expires_at"))
        self.backoffs = Deadlines(self.tasks, attrgetter("not_before"))
        self.silences = Deadlines(self.agents, _last_heard)

        self.lease_of: dict[int, Lease] = {}  # by task
        self.graph = Graph()
        self.pools: defaultdict[str, Pool] = defaultdict(Pool)
        self.holds: tuple[Hold, ...] = ()  # as the last round saw them
        self.triggered: set[str] = set()  # tenants that are due a round
        self.touched: set[int] = set()  # tasks that `refresh` has yet to place
        self.next_tick = 0.0
        self._naming: dict[str | None, list[int]] = {}  # positions in `holds`
        self._places: dict[int, Place] = {}  # of the tasks that wait

        self.projects.watch(self._project_changed)
        self.agents.watch(self._agent_changed)
        self.tasks.watch(self._task_changed)
        self.intakes.watch(self._intake_changed)
        self.edges.watch(self._edge_changed)
        self.leases.watch(self._lease_changed)
        self.observations.watch(self._observation_changed)

    def project(self, tenant: str, name: str) -> Project | None:
        found = self.named_project.get((tenant, name))
        return found or (_default_project(tenant) if name == DEFAULT_PROJECT else None)

    def state_of(self, task: Task) -> State:
        return State.LEASED if task.id in self.lease_of else task.state

    def held_by(self, agent: Agent) -> Collection[Lease]:
        """A live view, oldest first: copy it before ending any."""
        return self.pools[agent.tenant].fleet.workloads[agent.id].leases.values()

    def hidden(self, tenant: str) -> range:
        """The ids of the tasks of an import that is not yet whole."""
        intake = self.intake_of.get(tenant)
        return intake.tasks if intake else range(0)

    def hold(self, holds: tuple["Hold", ...]) -> None:
        if holds != self.holds:
            self.triggered.update(hold.tenant for hold in self.holds)
            self.holds, self._naming = holds, {}
            for position, hold in enumerate(holds):
                for name in named_by(hold):
                    self._naming.setdefault(name, []).append(position)

    def holds_naming(self, names: set[str | None]) -> list["Hold"]:
        """Those that name any of these, in order, however many others there are."""
        if self._naming.keys().isdisjoint(names):
            return []
        positions = {position for name in names for position in self._naming.get(name, ())}
        return [self.holds[position] for position in sorted(positions)]

    def hold_on(self, terms: Terms, key: str) -> "Hold":
        project = self.project(terms.demand.tenant, terms.project)
        return next(hold for hold in self.holds if hold.key == key and stops(hold, terms, project))

    def refresh(self, most: int) -> None:
        """Move some of the touched tasks into, or out of, their queues."""
        ids = list(islice(self.touched, most))
        self.touched.difference_update(ids)
        for intake in self.intakes.rows.values():
            ids = list(filterfalse(intake.tasks.__contains__, ids))
        if not self.touched:
            self.touched.clear()  # or it keeps the size of the largest import, and is slow to walk
        leaving, entering = defaultdict[Terms, list[int]](list), defaultdict[Terms, list[int]](list)
        for id in ids:
            old, new = self._places.pop(id, None), None
            if id in self.tasks.rows and id not in self.lease_of:
                task = self.tasks.rows[id]
                obstacles = own_obstacles(self, task)
                new = self._places[id] = task.terms, obstacles[0] if obstacles else rank_of(task)
            if old != new:
                self._count(old, -1, leaving)
                self._count(new, 1, entering)
        for terms in leaving | entering:
            self._move(terms, leaving[terms], entering[terms])

    def _count(self, place: Place | None, change: int, ranks: dict[Terms, list[int]]) -> None:
        if place is not None:
            terms, standing = place
            if isinstance(standing, int):
                ranks[terms].append(standing)
            else:
                self.pools[terms.demand.tenant].waiting[standing] += change

    def _move(self, terms: Terms, leaving: list[int], entering: list[int]) -> None:
        demand = terms.demand
        pool = self.pools[demand.tenant]
        if (line := pool.lines.get(demand)) is None:
            line = pool.lines[demand] = Line()
            pool.fleet.expect(demand)
        line.change(terms, leaving, entering)
        pool.queued += len(entering) - len(leaving)
        if not line.size:
            del pool.lines[demand]
        if entering:
            pool.has_news = True
            self.triggered.add(demand.tenant)

    def _project_changed(self, old: Project | None, new: Project | None) -> None:
        self.triggered.update(project.tenant for project in (old, new) if project)

    def _agent_changed(self, old: Agent | None, new: Agent | None) -> None:
        if agent := new or old:
            fleet = self.pools[agent.tenant].fleet
            free = fleet.free
            fleet.agent_changed(old, new)
            if fleet.free != free or (old and old.profile != agent.profile):
                self.triggered.add(agent.tenant)

    def _task_changed(self, old: Task | None, new: Task | None) -> None:
        if task := new or old:
            self.touched.add(task.id)

    def _intake_changed(self, old: Intake | None, new: Intake | None) -> None:
        if old is not None and new is None:
            self.touched.update(old.tasks)

    def _edge_changed(self, old: Edge | None, new: Edge | None) -> None:
        if old is not None:
            self.graph.remove(old)
            self.touched.add(old.task)
        if new is not None:
            self.graph.add(new)
            self.touched.add(new.task)

    def _lease_changed(self, old: Lease | None, new: Lease | None) -> None:
        """A task's leases come in the order of their ids, even from another replica."""
        if new is not None:
            self.lease_of[new.task], fleet = new, self.pools[new.tenant].fleet
            if old is None:
                fleet.lease_began(new)
                self.touched.add(new.task)
            else:
                fleet.workloads[new.agent].leases[new.id] = new
        elif old is not None:
            del self.lease_of[old.task]
            self.pools[old.tenant].fleet.lease_ended(old)
            self.touched.add(old.task)
            self.triggered.add(old.tenant)

    def _observation_changed(self, old: Observation | None, new: Observation | None) -> None:
        for seen, change in ((old, -1), (new, 1)):
            if seen is not None:
                self.pools[seen.tenant].fleet.needing_repair.count(seen.project, seen.agent, change)


@lru_cache(1024)
def _default_project(tenant: str) -> Project:
    return Project(0, tenant, DEFAULT_PROJECT)


def _last_heard(agent: Agent) -> float | None:
    return agent.seen_at if agent.fresh and not agent.is_person else None
