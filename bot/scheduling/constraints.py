"""The parts that `evaluate` is the sum of.

They differ in what they depend on, and so in how long an answer may be kept. None reads a clock: a
deadline changes a row when it passes.
"""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from onelane.bot.ownership.blockers.rows import MERGES, Hold
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, Join, Project, Task
from onelane.bot.tasks.terms import LANDING, TRUNKS, Amounts, Demand, Stage, Terms
from onelane.common.api import RED_MAIN

PREPARE = "prepare"  # the capability of an agent that takes on its own repairs


def own_obstacles(backlog: Backlog, task: Task) -> list[Code]:
    if task.finished_at is not None:
        return [Code.FINISHED]
    if task.id in backlog.lease_of:
        return [Code.LEASED]
    found = []
    if task.hold is not None:
        found.append(Code.ISSUE if task.hold is HoldKind.ISSUE else Code.HELD)
    if task.unresolved:
        found.append(Code.REPAIR_FINDING)
    if task.attempts >= task.max_attempts:
        found.append(Code.ATTEMPTS_SPENT)
    if task.id in backlog.graph.broken and task.join_policy is Join.ALL_SUCCESS:
        found.append(Code.DEPENDENCY_FAILED)
    if task.id in backlog.graph.pending:
        found.append(Code.DEPENDENCY_PENDING)
    if task.not_before is not None:
        found.append(Code.SCHEDULED if task.awaits_start else Code.BACKOFF)
    return found


def names_of(terms: Terms) -> set[str | None]:
    """The words by which a hold can stop such work."""
    names = {"all", terms.project, terms.stage, *terms.demand.needs}
    if terms.awaits_green:
        return names.union(LANDING, [MERGES])
    return names | {MERGES} if terms.stage is Stage.INTEGRATE else names


def named_by(hold: Hold) -> Collection[str]:
    if hold.key == RED_MAIN:
        return LANDING
    return (*hold.stops, MERGES) if hold.stops_merges else hold.stops


def holds_merges(hold: Hold) -> bool:
    return hold.key == RED_MAIN or hold.stops_merges


def stops(hold: Hold, terms: Terms, project: Project | None) -> bool:
    if hold.tenant != terms.demand.tenant or (hold.key == terms.fixes and not hold.is_fix_paused):
        return False
    if hold.stops_merges and (terms.awaits_green or terms.stage is Stage.INTEGRATE):
        return True
    if hold.key != RED_MAIN:
        return not names_of(replace(terms, awaits_green=False)).isdisjoint(hold.stops)
    if terms.stage not in LANDING and not terms.awaits_green:
        return False
    # Doubt holds: work that does not say where it lands is taken to land on the red branch.
    repository = project and project.repository
    if repository and hold.repository and repository != hold.repository.lower():
        return False
    if terms.awaits_green:
        return True
    branch = terms.branch or (project and project.branch)
    return not branch or branch in ((hold.branch,) if hold.branch else TRUNKS)


def misfit(demand: Demand, agent: Agent) -> Code | None:
    """The first reason why the agent, as registered, can never meet the demand."""
    profile = agent.profile
    if demand.tenant != agent.tenant:
        return Code.TENANT
    if demand.target is not None and demand.target != agent.name:
        return Code.TARGET
    if demand.target is None and agent.name in demand.given_back_by:
        return Code.GIVEN_BACK
    if demand.trust > profile.trust:
        return Code.TRUST
    if demand.confinement is not None and demand.confinement != profile.confinement:
        return Code.CONFINEMENT
    if profile.lands:  # it runs its own verify, so what the change's author needed is no matter
        if demand.binds_landers and not profile.capabilities.issuperset(demand.needs):
            return Code.CAPABILITY
        return None if demand.stage is Stage.INTEGRATE else Code.STAGE
    if demand.platform is not None and demand.platform != profile.platform:
        return Code.PLATFORM
    if demand.arch is not None and demand.arch != profile.arch:
        return Code.ARCH
    if demand.hardware and not profile.hardware.issuperset(demand.hardware):
        return Code.HARDWARE
    if demand.needs and not profile.capabilities.issuperset(demand.needs):
        return Code.CAPABILITY
    if profile.stages and demand.stage not in profile.stages and PREPARE not in demand.needs:
        return Code.STAGE
    if demand.resources and shortage(demand.resources, agent, {}):
        return Code.RESOURCES
    return None


def is_kept_from(terms: Terms, agent: Agent) -> bool:
    only = agent.profile.only_projects
    return bool(only) and terms.project not in only


def lands_elsewhere(terms: Terms, project: Project | None, lander: Agent) -> bool:
    """For any other agent, its projects and repositories are only preferences."""
    if lander.hints.projects and terms.project not in lander.hints.projects:
        return True
    repository = project.repository if project else None
    return is_kept_from(terms, lander) or is_elsewhere(repository, lander)


def is_elsewhere(repository: str | None, lander: Agent) -> bool:
    own = lander.hints.repositories
    return bool(own and repository and repository.lower() not in own)


def unavailability(agent: Agent, load: int) -> Code | None:
    if not agent.fresh:
        return Code.AGENT_STALE
    if agent.drain is not None:
        return Code.AGENT_DRAINING
    if agent.rests_until is not None:
        return Code.AGENT_RESTING
    if not agent.healthy:
        return Code.AGENT_UNHEALTHY
    return Code.NO_FREE_SLOT if load >= agent.slots else None


def shortage(wanted: Amounts, agent: Agent, in_use: Mapping[str, int]) -> Code | None:
    owned = dict(agent.profile.resources)
    for name, amount in () if agent.profile.lands else wanted:
        if in_use.get(name, 0) + amount > owned.get(name, 0):
            return Code.RESOURCES_IN_USE
    return None
