"""The hard constraints, written once.

Queues, matching, the claim and every explanation call `evaluate_task` and `evaluate_pair`, or one
of the `constraints` that they are the sum of.
"""

from onelane.bot.scheduling.constraints import (
    is_kept_from,
    lands_elsewhere,
    misfit,
    names_of,
    own_obstacles,
    shortage,
    stops,
    unavailability,
)
from onelane.bot.scheduling.ledger import is_bound_by_budgets
from onelane.bot.scheduling.reasons import Code, Reason
from onelane.bot.scheduling.rows import Agent, Reservation
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import Stage, Terms, turn_of

_INTEGRATE = Stage.INTEGRATE


def evaluate_task(state: Allocator, task: Task) -> list[Reason]:
    """Why no agent may be given this task now. Empty means that it is runnable."""
    if not (own := own_obstacles(state.backlog, task)):
        return shared_obstacles(state, task.terms)
    is_waiting = state.state_of(task) is State.OPEN
    return [*map(Reason, own), *(shared_obstacles(state, task.terms) if is_waiting else ())]


def evaluate_pair(state: Allocator, task: Task, agent: Agent) -> list[Code]:
    """Why this agent may not be given this task now, were it runnable."""
    workload, demand = state.pools[agent.tenant].fleet.workloads[agent.id], task.terms.demand
    found = []
    if code := misfit(demand, agent):
        found.append(code)
    elif agent.profile.only_projects and is_kept_from(task.terms, agent):
        found.append(Code.PROJECT)
    if code := unavailability(agent, len(workload.leases)):
        found.append(code)
    if demand.resources and (code := shortage(demand.resources, agent, workload.resources)):
        found.append(code)
    if demand.stage is _INTEGRATE and (code := _off_the_branch(state, task.terms, agent)):
        found.append(code)
    return found


def shared_obstacles(state: Allocator, terms: Terms) -> list[Reason]:
    tenant = terms.demand.tenant
    found = []
    project = state.project(tenant, terms.project)
    if project is None:
        found.append(Reason(Code.PROJECT_UNREGISTERED))
    elif not project.active:
        found.append(Reason(Code.PROJECT_PAUSED))
    elif (
        project.daily_budget
        and is_bound_by_budgets(terms)
        and state.ledger.unpromised(project) <= 0
    ):
        found.append(Reason(Code.DAILY_BUDGET))
    for hold in state.holds_naming(names_of(terms)) if state.holds else ():
        if stops(hold, terms, project):
            found.append(Reason(Code.BLOCKER, hold.key))
    for resource in terms.exclusive:
        if (held := state.reserved.get((tenant, resource))) and not _has_room(state, terms, held):
            found.append(Reason(Code.RESOURCE_BUSY, resource))
    return found


def lander_misfit(state: Allocator, terms: Terms, lander: Agent) -> Code | None:
    """Why it can never take such work."""
    is_elsewhere = lands_elsewhere(terms, state.project(lander.tenant, terms.project), lander)
    return misfit(terms.demand, lander) or (Code.REPOSITORY if is_elsewhere else None)


def _off_the_branch(state: Allocator, terms: Terms, agent: Agent) -> Code | None:
    if agent.profile.lands and lander_misfit(state, terms, agent) is Code.REPOSITORY:
        return Code.REPOSITORY
    turn = state.reserved.get((terms.demand.tenant, turn_of(terms)))
    return Code.TURN_TAKEN if turn and turn.lander not in (None, agent.id) else None


def _has_room(state: Allocator, terms: Terms, held: Reservation) -> bool:
    """Whether it is this work's turn, and the lander that has it could take the work too."""
    if held.lander is None or held.resource != turn_of(terms):
        return False
    lander = state.agents[held.lander]
    load = len(state.held_by(lander))
    return not (lander_misfit(state, terms, lander) or unavailability(lander, load))
