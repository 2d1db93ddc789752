"""The allocator's tables, and all that watchers derive from them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from itertools import filterfalse, islice
from operator import attrgetter

from onelane.bot.core.actors import Actor
from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index
from onelane.bot.ownership.blockers.rows import Hold
from onelane.bot.scheduling.constraints import holds_merges, named_by, own_obstacles, stops
from onelane.bot.scheduling.fleet import Fleet
from onelane.bot.scheduling.ledger import Ledger, ProjectDay
from onelane.bot.scheduling.queues import Line, StageQueues, rank_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.records import Observation, Signal, Strike
from onelane.bot.scheduling.rows import Agent, Landing, Reservation
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Edge, Lease, Project, StagedImport, Task
from onelane.bot.tasks.terms import Demand, Stage, Terms
from onelane.bot.tasks.trust import Clearance

Place = tuple[Terms, int | Code]  # a rank in those terms' queue, or the obstacle to having one


class Pool:
    """One tenant's runnable work and its agents. Nothing is matched across pools."""

    def __init__(self) -> None:
        self.fleet = Fleet()
        self.lines: dict[Demand, Line] = {}
        self.stages: defaultdict[Stage, StageQueues] = defaultdict(StageQueues)
        self.queued = 0  # tasks, in all of the lines
        self.waiting = Counter[Code]()  # those neither leased nor queued, by first obstacle
        # Of those, one for each chain, in the order in which they came to wait.
        self.parked: defaultdict[Stage, dict[int, None]] = defaultdict(dict)
        self.has_news = False  # whether a task has joined a line since the last round

    def to_integrate(self) -> Iterator[tuple[Terms, list[int]]]:
        """The queues of the integrate stage."""
        for demand, line in self.lines.items():
            if demand.stage is Stage.INTEGRATE:
                yield from line.queues.items()


class Allocator:
    def __init__(self, model: Model) -> None:
        self.backlog = backlog = model[Backlog]
        # Nearly every decision here reads these.
        self.tasks, self.leases, self.lease_of = backlog.tasks, backlog.leases, backlog.lease_of
        self.graph, self.project, self.state_of = backlog.graph, backlog.project, backlog.state_of

        self.agents = model.tables.add(Agent)
        self.reservations = model.tables.add(Reservation)
        self.landings = model.tables.add(Landing)
        self.signals = model.tables.add(Signal)
        self.observations = model.tables.add(Observation)
        self.strikes = model.tables.add(Strike)
        self.ledger = Ledger(model)
        self.meters = self.ledger.runs.rows  # by lease

        self.reserved = Index(self.reservations, attrgetter("tenant", "resource"))
        self.reservations_of = Groups(self.reservations, lambda reservation: reservation.lease)
        self.landings_on = Groups(self.landings, lambda landing: landing.turn)
        self.signal = Index(self.signals, attrgetter("tenant", "subject"))
        self.observations_of = Groups(self.observations, lambda observation: observation.agent)
        self.observations_in = Groups(self.observations, attrgetter("tenant", "project"))
        self.strikes_of = Groups(self.strikes, lambda strike: strike.tenant)
        self.expiries = Deadlines(self.leases, attrgetter("expires_at"))
        self.backoffs = Deadlines(self.tasks, attrgetter("not_before"))
        self.silences = Deadlines(self.agents, _last_heard)
        self.rests = Deadlines(self.agents, attrgetter("rests_until"))

        self.pools: defaultdict[str, Pool] = defaultdict(Pool)
        self.holds: tuple[Hold, ...] = ()  # as the last round saw them
        self.triggered: set[str] = set()  # tenants that are due a round
        self.touched: set[int] = set()  # tasks that `refresh` has yet to place
        self.next_tick = 0.0
        self._naming: dict[str | None, list[int]] = {}  # positions in `holds`
        self._places: dict[int, Place] = {}  # of the tasks that wait

        backlog.projects.watch(self._project_changed)
        self.agents.watch(self._agent_changed)
        self.tasks.watch(self._task_changed)
        backlog.staged_imports.watch(self._import_changed)
        backlog.edges.watch(self._edge_changed)
        self.leases.watch(self._lease_changed)
        self.ledger.days.watch(self._day_changed)

    def held_by(self, agent: Agent) -> Collection[Lease]:
        """A live view, oldest first: copy it before ending any."""
        workload = self.pools[agent.tenant].fleet.workloads.get(agent.id)
        return workload.leases.values() if workload else ()

    def clearance(self, actor: Actor) -> Clearance:
        named = self.pools[actor.tenant].fleet.named
        return Clearance(actor, lambda name: named[name].profile.trust if name in named else 0)

    def hold(self, holds: tuple[Hold, ...]) -> None:
        if holds != self.holds:
            self.triggered.update(hold.tenant for hold in self.holds)
            self.holds, self._naming = holds, {}
            for position, hold in enumerate(holds):
                for name in named_by(hold):
                    self._naming.setdefault(name, []).append(position)

    def holds_naming(self, names: set[str | None]) -> list[Hold]:
        """Those that name any of these, in order, however many others there are."""
        if self._naming.keys().isdisjoint(names):
            return []
        positions = {position for name in names for position in self._naming.get(name, ())}
        return [self.holds[position] for position in sorted(positions)]

    def stops_merging(self, terms: Terms) -> bool:
        project = self.project(terms.demand.tenant, terms.project)
        return any(holds_merges(hold) and stops(hold, terms, project) for hold in self.holds)

    def hold_on(self, terms: Terms, key: str) -> Hold:
        project = self.project(terms.demand.tenant, terms.project)
        return next(hold for hold in self.holds if hold.key == key and stops(hold, terms, project))

    def refresh(self, most: int) -> None:
        """Move some of the touched tasks into, or out of, their queues."""
        ids = list(islice(self.touched, most))
        self.touched.difference_update(ids)
        for staged in self.backlog.staged_imports.rows.values():
            ids = list(filterfalse(staged.tasks.__contains__, ids))
        if not self.touched:
            self.touched.clear()  # or it keeps the size of the largest import, and is slow to walk
        leaving, entering = defaultdict[Terms, list[int]](list), defaultdict[Terms, list[int]](list)
        for id in ids:
            old, new = self._places.pop(id, None), None
            if old is not None and isinstance(old[1], Code):
                self._parked_with(old[0]).pop(id, None)
            if id in self.tasks.rows and id not in self.lease_of:
                task = self.tasks.rows[id]
                obstacles = own_obstacles(self.backlog, task)
                new = self._places[id] = task.terms, obstacles[0] if obstacles else rank_of(task)
                if obstacles and not (task.chain and self._is_a_stage_to_come(task)):
                    self._parked_with(task.terms)[id] = None
            if old != new:
                if old is not None:
                    self._count(old, -1, leaving)
                if new is not None:
                    self._count(new, 1, entering)
        for terms in leaving | entering:
            self._move(terms, leaving[terms], entering[terms])

    def follow_waits(self, id: int, passable: Container[Terms], most: int) -> int:
        """Go from a task to its only prerequisite, and on, while each only waits for others."""
        if self.touched:
            return id
        pending, places, waits = self.graph.pending, self._places, Code.DEPENDENCY_PENDING
        try:
            for _ in range(most):
                [prerequisite] = pending[id]
                terms, standing = places[prerequisite]
                if standing is not waits or terms not in passable:
                    break
                id = prerequisite
        except (KeyError, ValueError):  # it has none or several, or the one is running
            pass
        return id

    def _parked_with(self, terms: Terms) -> dict[int, None]:
        return self.pools[terms.demand.tenant].parked[terms.demand.stage]

    def _is_a_stage_to_come(self, task: Task) -> bool:
        first = task.work.stages[0] if task.work and task.work.stages else Stage.AUTHOR
        waits = task.id in self.graph.pending or task.id in self.graph.broken
        return waits and task.terms.demand.stage is not first

    def _count(self, place: Place, change: int, ranks: dict[Terms, list[int]]) -> None:
        terms, standing = place
        if isinstance(standing, int):
            ranks[terms].append(standing)
        else:
            self.pools[terms.demand.tenant].waiting[standing] += change

    def _move(self, terms: Terms, leaving: list[int], entering: list[int]) -> None:
        demand = terms.demand
        pool = self.pools[demand.tenant]
        if (line := pool.lines.get(demand)) is None:
            line = pool.lines[demand] = Line(pool.stages[demand.stage])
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

    def _day_changed(self, old: ProjectDay | None, new: ProjectDay | None) -> None:
        if old is not None and (new is None or new.extra != old.extra):
            self.triggered.add(old.tenant)

    def _agent_changed(self, old: Agent | None, new: Agent | None) -> None:
        if agent := new or old:
            fleet = self.pools[agent.tenant].fleet
            free = fleet.free
            fleet.agent_changed(old, new)
            is_lander_moved = agent.profile.lands and old and old.hints != agent.hints
            if fleet.free != free or (old and old.profile != agent.profile) or is_lander_moved:
                self.triggered.add(agent.tenant)

    def _task_changed(self, old: Task | None, new: Task | None) -> None:
        if new is not None:
            self.touched.add(new.id)
        elif old is not None and old.id in self._places:
            self.touched.add(old.id)

    def _import_changed(self, old: StagedImport | None, new: StagedImport | None) -> None:
        if old is not None:
            self.touched.update(old.tasks if new is None else range(old.first_task, new.first_task))

    def _edge_changed(self, old: Edge | None, new: Edge | None) -> None:
        if old is not None:
            self.touched.add(old.task)
        if new is not None:
            self.touched.add(new.task)

    def _lease_changed(self, old: Lease | None, new: Lease | None) -> None:
        if new is not None:
            fleet = self.pools[new.tenant].fleet
            if old is None:
                fleet.lease_began(new)
                self.touched.add(new.task)
            else:
                fleet.workloads[new.agent].leases[new.id] = new
        elif old is not None:
            self.pools[old.tenant].fleet.lease_ended(old)
            if old.task in self.tasks.rows:  # one that has finished has no place to take
                self.touched.add(old.task)
            self.triggered.add(old.tenant)


def _last_heard(agent: Agent) -> float | None:
    return agent.seen_at if agent.fresh and not agent.is_person else None
