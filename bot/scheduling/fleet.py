"""One tenant's agents. A set of agents is an integer with one bit per id, so asking who is able,
free and preferred costs a few `&`s, however large the fleet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from onelane.bot.scheduling.constraints import misfit, unavailability
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Profile
from onelane.bot.tasks.rows import Lease
from onelane.bot.tasks.terms import Demand

# Who is ruled out by each misfit. Under None are those who can meet the demand.
Fit = dict[Code | None, int]

K = TypeVar("K")

_SPARE_FITS = 1_000


def first(agents: int) -> int:
    return (agents & -agents).bit_length() - 1


def members(agents: int) -> Iterator[int]:
    while agents:
        yield first(agents)
        agents &= agents - 1


class Tally(dict[K, int]):
    """For each key, the agents that have been counted under it more often than discounted."""

    def __init__(self) -> None:
        self._counts: dict[tuple[K, int], int] = {}

    def count(self, key: K, agent: int, change: int) -> None:
        pair = key, agent
        before = self._counts.pop(pair, 0)
        if after := before + change:
            self._counts[pair] = after
        if not (before and after) and (agents := self.pop(key, 0) ^ 1 << agent):
            self[key] = agents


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
        self.everyone = 0
        self.present = 0  # fresh and healthy
        self.free = 0  # present, with a slot to spare
        self.leased = 0  # tasks
        self.advertising = Tally[str]()  # by project
        self.warm = Tally[str]()  # by repository
        self.proven = Tally[str]()  # by project
        self.needing_repair = Tally[str]()  # by project
        self.strengths = Tally[int]()
        self.unclassified: set[Demand] = set()  # those that are queued, and have no fit yet
        self._classes = Tally[Profile]()
        self._fits: dict[Demand, Fit] = {}
        self._meetable: set[Demand] = set()
        self.workloads: defaultdict[int, Workload] = defaultdict(Workload)

    def load(self, agent: int) -> int:
        return len(self.workloads[agent].leases)

    def spare_slots(self, agents: int) -> int:
        return sum(self.agents[id].slots - self.load(id) for id in members(agents & self.free))

    def able(self, demand: Demand) -> int:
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
        for agent, change in ((old, -1), (new, 1)):
            if agent is not None:
                if reclassified:
                    self._count_profile(agent, change)
                if rehinted:
                    self._count_hints(agent, change)
                self._restate(agent.id)

    def lease_began(self, lease: Lease) -> None:
        id, workload = lease.agent, self.workloads[lease.agent]
        self.leased += 1
        workload.leases[lease.id] = lease
        workload.slots |= 1 << lease.slot
        workload.projects[lease.project] += 1
        if lease.resources:
            workload.resources += Counter(dict(lease.resources))
        if id in self.agents and unavailability(self.agents[id], len(workload.leases)):
            self.free &= ~(1 << id)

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
        if not self.free >> id & 1:
            self._restate(id)

    def _restate(self, id: int) -> None:
        bit = 1 << id
        self.present &= ~bit
        self.free &= ~bit
        if (agent := self.agents.get(id)) and not unavailability(agent, 0):
            self.present |= bit
            if not unavailability(agent, self.load(id)):
                self.free |= bit

    def _count_profile(self, agent: Agent, change: int) -> None:
        bit = 1 << agent.id
        self.everyone ^= bit
        self._classes.count(agent.profile, agent.id, change)
        for demand, fit in self._fits.items():
            code = misfit(demand, agent)
            fit[code] = fit.get(code, 0) ^ bit
            if code is None:
                (self._meetable.add if fit[None] else self._meetable.discard)(demand)

    def _count_hints(self, agent: Agent, change: int) -> None:
        hints = agent.hints
        self.strengths.count(hints.strength, agent.id, change)
        for tally, keys in (
            (self.advertising, hints.projects),
            (self.warm, hints.repositories),
            (self.proven, hints.succeeded),
        ):
            for key in keys:
                tally.count(key, agent.id, change)

    def _classify(self, demand: Demand) -> Fit:
        """Agents with one profile fit alike, apart from the one that a demand names."""
        groups = list(self._classes.values())
        if demand.target is not None:
            named = 1 << target.id if (target := self.named.get(demand.target)) else 0
            groups = [named, self.everyone & ~named]
        fit: Fit = {}
        for group in filter(None, groups):
            code = misfit(demand, self.agents[group.bit_length() - 1])
            fit[code] = fit.get(code, 0) | group
        return fit
