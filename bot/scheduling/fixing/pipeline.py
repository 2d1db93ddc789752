"""The project that a red's fix belongs to, and the stages that take it to main."""

from collections.abc import Collection
from typing import NamedTuple

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Episode, Hold
from onelane.bot.scheduling.constraints import lands_elsewhere, stops
from onelane.bot.scheduling.fixing.rows import Fixing
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Project
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Stage, Terms
from onelane.common.api import RED_MAIN


class FixRoute(NamedTuple):
    project: str
    stages: tuple[str, ...]  # those after the author. With none, nothing here can land a fix


def route_for(txn: Transaction, branch: Branch, episode: Episode) -> FixRoute:
    landers = _landers(txn, episode)
    projects = _projects(txn, branch)
    served = [it for it in projects if any(_serves(lander, it) for lander in landers)]
    # When several could be meant, never choose the one that would spare the fix its review.
    project = max(served or projects, key=lambda it: Stage.REVIEW in _names(it), default=None)
    if project is None:
        return FixRoute(DEFAULT_PROJECT, ())
    words, names = project.stages or (), _names(project)
    if Stage.INTEGRATE in names:
        words = words[: names.index(Stage.INTEGRATE) + 1]
    elif served:
        words = (*(it for it in words if _name(it) == Stage.REVIEW), Stage.INTEGRATE)
    else:
        return FixRoute(projects[0].name, ())
    return FixRoute(project.name, tuple(it for it in words if _name(it) != Stage.AUTHOR))


def lands_on(branch: Branch, terms: Terms, project: Project | None) -> bool:
    """Whether this branch's red would hold such an integrate stage."""
    hold = Hold(RED_MAIN, branch.tenant, (), branch.repository, branch.name, is_fix_paused=True)
    return stops(hold, terms, project)


def has_a_live_lander(txn: Transaction, project: Project) -> bool:
    ours = (it for it in txn.model[Fixing].landers.values() if it.tenant == project.tenant)
    return any(it.fresh and it.drain is None and _serves(it, project) for it in ours)


def _landers(txn: Transaction, episode: Episode) -> Collection[Agent]:
    """Those that found it red, or else all."""
    fixing = txn.model[Fixing]
    every = [it for it in fixing.landers.values() if it.tenant == episode.tenant]
    witnesses = {check.lander for check in fixing.failures_in[episode.id]}
    return [it for it in every if it.name in witnesses] or every


def _projects(txn: Transaction, branch: Branch) -> list[Project]:
    """The likeliest come first."""
    state, ci = txn.model[Allocator], txn.model[Blockers].ci.of(branch.id)
    registered = (it.name for it in state.backlog.projects if it.tenant == branch.tenant)
    names = (ci and ci.projects) or dict.fromkeys((DEFAULT_PROJECT, *registered))
    found = filter(None, (state.project(branch.tenant, name) for name in names))
    held = [it for it in found if lands_on(branch, _integrating(it), it)]
    return [it for it in held if it.active] or held


def _serves(lander: Agent, project: Project) -> bool:
    return not lands_elsewhere(_integrating(project), project, lander)


def _integrating(project: Project) -> Terms:
    return Terms(Demand(project.tenant), project.name, Stage.INTEGRATE)


def _names(project: Project) -> list[str]:
    return [_name(word) for word in project.stages or ()]


def _name(word: str) -> str:
    return word.partition(":")[0]
