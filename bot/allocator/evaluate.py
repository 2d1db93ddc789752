"""The hard constraints, written once.

Queues, matching, the claim and every explanation call `evaluate_task` and `evaluate_pair`, or one
of the parts that they are the sum of. The parts differ in what they depend on, and so in how long
an answer may be kept. None reads a clock: a deadline changes a row when it passes.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from bot.allocator.reasons import Code, Reason
from bot.allocator.rows import Agent, Join, Project, State, Task
from bot.allocator.terms import Amounts, Demand, Stage, Terms
from bot.blockers.rows import RED_MAIN

if TYPE_CHECKING:
    from bot.allocator.state import Allocator
    from bot.blockers.holds import Hold

TRUNKS = ("main", "master")
LANDING = (Stage.INTEGRATE, Stage.PUBLISH)


def evaluate_task(state: "Allocator", task: Task) -> list[Reason]:
    """Why no agent may be given this task now. Empty means that it is runnable."""
    if not (own := own_obstacles(state, task)):
        return shared_obstacles(state, task.terms)
    is_waiting = state.state_of(task) is State.OPEN
    return [*map(Reason, own), *(shared_obstacles(state, task.terms) if is_waiting else ())]


def evaluate_pair(state: "Allocator", task: Task, agent: Agent) -> list[Code]:
    """Why this agent may not be given this task now, were it runnable."""
    workload, demand = state.pools[agent.tenant].fleet.workloads[agent.id], task.terms.demand
    found = (
        misfit(demand, agent),
        unavailability(agent, len(workload.leases)),
        shortage(demand.resources, agent, workload.resources) if demand.resources else None,
    )
    return [*filter(None, found)] if any(found) else []


def own_obstacles(state: "Allocator", task: Task) -> list[Code]:
    if task.finished_at is not None:
        return [Code.FINISHED]
    if task.id in state.lease_of:
        return [Code.LEASED]
    found = []
    if task.hold is not None:
        found.append(Code.HELD)
    if task.unresolved:
        found.append(Code.REPAIR_FINDING)
    if task.attempts >= task.max_attempts:
        found.append(Code.ATTEMPTS_SPENT)
    if task.id in state.graph.broken and task.join_policy is Join.ALL_SUCCESS:
        found.append(Code.DEPENDENCY_FAILED)
    if task.id in state.graph.pending:
        found.append(Code.DEPENDENCY_PENDING)
    if task.not_before is not None:
        found.append(Code.BACKOFF)
    return found


def shared_obstacles(state: "Allocator", terms: Terms) -> list[Reason]:
    tenant = terms.demand.tenant
    found = []
    project = state.project(tenant, terms.project)
    if project is None:
        found.append(Reason(Code.PROJECT_UNREGISTERED))
    elif not project.active:
        found.append(Reason(Code.PROJECT_PAUSED))
    for hold in state.holds_naming(names_of(terms)) if state.holds else ():
        if stops(hold, terms, project):
            found.append(Reason(Code.BLOCKER, hold.key))
    for resource in terms.exclusive:
        if (tenant, resource) in state.reserved:
            found.append(Reason(Code.RESOURCE_BUSY, resource))
    return found


def names_of(terms: Terms) -> set[str | None]:
    """The words by which a hold can stop such work."""
    return {"all", terms.project, terms.stage, *terms.demand.needs}


def named_by(hold: "Hold") -> Collection[str]:
    return LANDING if hold.key == RED_MAIN else hold.stops


def stops(hold: "Hold", terms: Terms, project: Project | None) -> bool:
    if hold.tenant != terms.demand.tenant or hold.key == terms.fixes:
        return False
    if hold.key != RED_MAIN:
        return not names_of(terms).isdisjoint(hold.stops)
    if terms.stage not in LANDING:
        return False
    # Doubt holds: work that does not say where it lands is taken to land on the red branch.
    repository = project and project.repository
    if repository and hold.repository and repository != hold.repository.lower():
        return False
    branch = terms.branch or (project and project.branch)
    return not branch or branch in ((hold.branch,) if hold.branch else TRUNKS)


def misfit(demand: Demand, agent: Agent) -> Code | None:
    """The first reason why the agent, as registered, can never meet the demand."""
    profile = agent.profile
    if demand.tenant != agent.tenant:
        return Code.TENANT
    if demand.target is not None and demand.target != agent.name:
        return Code.TARGET
    if demand.trust > profile.trust:
        return Code.TRUST
    if demand.confinement is not None and demand.confinement != profile.confinement:
        return Code.CONFINEMENT
    if demand.platform is not None and demand.platform != profile.platform:
        return Code.PLATFORM
    if demand.arch is not None and demand.arch != profile.arch:
        return Code.ARCH
    if demand.hardware and not profile.hardware.issuperset(demand.hardware):
        return Code.HARDWARE
    if not profile.capabilities.issuperset(demand.needs):
        return Code.CAPABILITY
    if demand.resources and shortage(demand.resources, agent, {}):
        return Code.RESOURCES
    return None


def unavailability(agent: Agent, load: int) -> Code | None:
    if not agent.fresh:
        return Code.AGENT_STALE
    if not agent.healthy:
        return Code.AGENT_UNHEALTHY
    return Code.NO_FREE_SLOT if load >= agent.slots else None


def shortage(wanted: Amounts, agent: Agent, in_use: Mapping[str, int]) -> Code | None:
    owned = dict(agent.profile.resources)
    for name, amount in wanted:
        if in_use.get(name, 0) + amount > owned.get(name, 0):
            return Code.RESOURCES_IN_USE
    return None
