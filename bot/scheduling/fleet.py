"""One tenant's agents, and the sets of them that matching asks for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from onelane.bot.scheduling.agent_sets import AgentSet, Positions, SetsByKey
from onelane.bot.scheduling.constraints import misfit, unavailability
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Profile
from onelane.bot.tasks.rows import Lease
from onelane.bot.tasks.terms import Demand

# Who is ruled out by each misfit. Under None are those who can meet the demand.
Fit = dict[Code | None, AgentSet]


_SPARE_FITS = 1_000


class Workload:
    """One agent's live leases, and what they take up."""

    __slots__ = ("leases", "projects", "resources", "slots")

    def __init__(self) -> None:
        self.leases: dict[int, Lease] = {}
        self.slots = 0  # one bit for each that is in use
        self.projects: defaultdict[str, int] = defaultdict(int)
        self.resources = Counter[str]()


class Fleet:
    def __init__(self) -> None:
        self.agents: dict[int, Agent] = {}
        self.named: dict[str, Agent] = {}
        self.positions = Positions()
        self.everyone: AgentSet = 0
        self.present: AgentSet = 0  # fresh and healthy
        self.free: AgentSet = 0  # present, with a slot to spare
        self.landers: AgentSet = 0
        self.dedicated = SetsByKey[frozenset[str]]()  # by the only projects that they work on
        self.leased = 0  # tasks
        self.advertising = SetsByKey[str]()  # by project
        self.warm = SetsByKey[str]()  # by repository
        self.proven = SetsByKey[str]()  # by project
        self.strengths = SetsByKey[int]()
        self.unclassified: set[Demand] = set()  # those that are queued, and have no fit yet
        self._classes = SetsByKey[Profile]()
        self._examples: list[tuple[Agent, AgentSet]] = []  # of each class, until one changes
        self._fits: dict[Demand, Fit] = {}
        self._meetable: set[Demand] = set()
        self.workloads: defaultdict[int, Workload] = defaultdict(Workload)

    def load(self, agent: int) -> int:
        return len(self.workloads[agent].leases)

    def spare_slots(self, agents: AgentSet) -> int:
        free = self.positions.members(agents & self.free)
        return sum(self.agents[id].slots - self.load(id) for id in free)

    def by_name(self, names: Iterable[str]) -> AgentSet:
        return self.positions.of(self.named[name].id for name in names if name in self.named)

    def kept_from(self, project: str) -> AgentSet:
        return sum(agents for only, agents in self.dedicated.items() if project not in only)

    def able(self, demand: Demand) -> AgentSet:
        return self.fit(demand).get(None, 0)

    def fit(self, demand: Demand) -> Fit:
        if (fit := self._fits.get(demand)) is None:
            fit = self._fits[demand] = self._classify(demand)
            if None in fit:
                self._meetable.add(demand)
        return fit

    def expect(self, demand: Demand) -> None:
        if demand not in self._fits:
            self.unclassified.add(demand)

    def meetable(self) -> set[Demand]:
        """Every queued demand that some agent can meet, so that a round passes over the rest."""
        while self.unclassified:
            self.fit(self.unclassified.pop())
        return self._meetable

    def forget_fits(self, wanted: Mapping[Demand, object]) -> None:
        if len(self._fits) > 2 * len(wanted) + _SPARE_FITS:
            self._fits = {demand: fit for demand, fit in self._fits.items() if demand in wanted}
            self._meetable.intersection_update(self._fits)

    def agent_changed(self, old: Agent | None, new: Agent | None) -> None:
        reclassified = old is None or new is None or old.profile != new.profile
        rehinted = old is None or new is None or old.hints != new.hints
        if old is not None:
            del self.agents[old.id]
            if self.named.get(old.name) is old:
                del self.named[old.name]
        if new is not None:
            self.agents[new.id] = self.named[new.name] = new
            if old is None:
                self.positions.admit(new.id)
        for agent in filter(None, (old, new)):  # out of the old one's sets, and into the new one's
            if reclassified:
                self._toggle_profile(agent)
            if rehinted:
                self._toggle_hints(agent)
            self._restate(agent.id)
        if old is not None and new is None:
            self.positions.vacate(old.id)
            self._forget_if_idle(old.id)

    def lease_began(self, lease: Lease) -> None:
        id, workload = lease.agent, self.workloads[lease.agent]
        self.leased += 1
        workload.leases[lease.id] = lease
        workload.slots |= 1 << lease.slot
        workload.projects[lease.project] += 1
        if lease.resources:
            workload.resources += Counter(dict(lease.resources))
        if id in self.agents and len(workload.leases) >= self.agents[id].slots:
            self.free &= ~self.positions.bit[id]

    def lease_ended(self, lease: Lease) -> None:
        id, workload = lease.agent, self.workloads[lease.agent]
        self.leased -= 1
        del workload.leases[lease.id]
        workload.slots ^= 1 << lease.slot
        workload.projects[lease.project] -= 1
        if not workload.projects[lease.project]:
            del workload.projects[lease.project]
        if lease.resources:
            workload.resources -= Counter(dict(lease.resources))
        if id not in self.agents:  # a replica can hear that it left before it hears of this
            self._forget_if_idle(id)
        elif not self.free & self.positions.bit[id]:
            self._restate(id)

    def _forget_if_idle(self, id: int) -> None:
        if not self.load(id):
            del self.workloads[id]

    def _restate(self, id: int) -> None:
        bit = self.positions.bit[id]
        self.present &= ~bit
        self.free &= ~bit
        if (agent := self.agents.get(id)) and not unavailability(agent, 0):
            self.present |= bit
            if not unavailability(agent, self.load(id)):
                self.free |= bit

    def _toggle_profile(self, agent: Agent) -> None:
        bit = self.positions.bit[agent.id]
        self.everyone ^= bit
        if agent.profile.lands:
            self.landers ^= bit
        elif agent.profile.only_projects:
            self.dedicated.toggle(agent.profile.only_projects, bit)
        self._classes.toggle(agent.profile, bit)
        self._examples = []
        for demand, fit in self._fits.items():
            code = misfit(demand, agent)
            fit[code] = fit.get(code, 0) ^ bit
            if code is None:
                (self._meetable.add if fit[None] else self._meetable.discard)(demand)

    def _toggle_hints(self, agent: Agent) -> None:
        hints, bit = agent.hints, self.positions.bit[agent.id]
        self.strengths.toggle(hints.strength, bit)
        for sets, keys in (
            (self.advertising, hints.projects),
            (self.warm, hints.repositories),
            (self.proven, hints.succeeded),
        ):
            for key in set(keys):
                sets.toggle(key, bit)

    def _classify(self, demand: Demand) -> Fit:
        """Agents with one profile fit alike, apart from those that a demand names."""
        if demand.target is None and demand.given_back_by:
            named = self.by_name(demand.given_back_by)
            examples = self._one_of_each([named, *(it & ~named for it in self._classes.values())])
        elif demand.target is None:
            examples = self._examples = self._examples or self._one_of_each(self._classes.values())
        else:
            named = self.by_name([demand.target])
            examples = self._one_of_each([named, self.everyone & ~named])
        fit: Fit = {}
        for agent, group in examples:
            code = misfit(demand, agent)
            fit[code] = fit.get(code, 0) | group
        return fit

    def _one_of_each(self, groups: Iterable[AgentSet]) -> list[tuple[Agent, AgentSet]]:
        return [(self.agents[next(self.positions.members(it))], it) for it in groups if it]
