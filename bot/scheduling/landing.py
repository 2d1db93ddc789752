"""What a lander says of its queue, and the last check before it moves a branch."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.constraints import holds_merges, is_elsewhere, stops
from onelane.bot.scheduling.fixing import delivery
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import approvals, handover, pushes
from onelane.bot.tasks.rows import Ending, Task
from onelane.bot.tasks.terms import Terms
from onelane.bot.tasks.work import NO_WORK, Push
from onelane.common.api import RED_MAIN

_PUSH_SECONDS = 60.0


class Verified(NamedTuple):
    """A change that is about to be pushed, as its lander knows it."""

    lease_id: int
    fence: int
    version: int


class Objections(NamedTuple):
    """Why a push may not go ahead. The lists are of leases."""

    lost: list[int]
    edited: list[int]
    held: list[int]
    red: bool


def report(
    txn: Transaction, lander: Agent, queue: Sequence[int], verifying: Sequence[Collection[int]]
) -> tuple[list[int], list[int]]:
    """Renew the leases, and keep their places. Return those that are lost, and those edited."""
    state = txn.model[Allocator]
    for lease in list(state.held_by(lander)):
        task = state.tasks[lease.task]
        if _is_held(state, task) and not pushes.is_under_way(txn, task):
            leases.take(txn, lease, Ending.REVOKED, THE_HUB)
    live = {it.id: it for it in state.held_by(lander) if it.id in state.landings.rows}
    places = {id: place for place, id in enumerate(filter(live.__contains__, queue), start=1)}
    edited = []
    for id, lease in live.items():
        runs = tuple(number for number, run in enumerate(verifying) if id in run)
        txn.ensure(state.landings[id], place=places.get(id), runs=runs or None)
        if id in places and leases.renew(txn, lease).version != lease.version:
            edited.append(id)
        if runs:
            pushes.rule_out(txn, state.tasks[lease.task])
    return [id for id in queue if id not in live], edited


def objections(txn: Transaction, lander: Agent, changes: Collection[Verified]) -> Objections:
    state = txn.model[Allocator]
    live = {(it.id, it.fence): state.tasks[it.task] for it in state.held_by(lander)}
    tasks = {it: task for it in changes if (task := live.get((it.lease_id, it.fence)))}
    return Objections(
        lost=[it.lease_id for it in changes if it not in tasks],
        edited=[it.lease_id for it, task in tasks.items() if task.version != it.version],
        held=[it.lease_id for it, task in tasks.items() if _is_held(state, task)],
        red=_is_any_stopped(txn, {_as_it_stands(txn, task) for task in tasks.values()}),
    )


def begin(txn: Transaction, changes: Collection[Verified], commit: str) -> float:
    """Return how long the lander has to push. Until then, it is too late to stop these tasks."""
    state, seconds = txn.model[Allocator], min(_PUSH_SECONDS, txn.policy.lease_seconds)
    for change in changes:
        task = state.tasks[leases.renew(txn, state.leases[change.lease_id]).task]
        push = Push(commit, txn.now + seconds)
        handover.revise(txn, task, replace(task.work or NO_WORK, push=push))
    return seconds


def is_red(txn: Transaction, lander: Agent) -> bool:
    """Whether a red main, or another blocker, stops merges where this lander lands."""
    state = txn.model[Allocator]
    if held := state.held_by(lander):
        terms = {replace(state.tasks[it.task].terms, fixes=None) for it in held}
        return _is_any_stopped(txn, terms)
    reds = (it for it in holds(txn) if it.tenant == lander.tenant and holds_merges(it))
    return any(not is_elsewhere(it.repository, lander) for it in reds)


def blocked(txn: Transaction, lander: Agent) -> list[int]:
    """The leases that may not merge. Under a red, its fix goes on, as does work for other branches.

    An unknown main, as after a restart, stops only the push, so that no verification is wasted.
    """
    state = txn.model[Allocator]
    reds = [it for it in holds(txn) if holds_merges(it) and not it.unknown]

    def is_stopped(terms: Terms) -> bool:
        project = state.project(lander.tenant, terms.project)
        return any(it.key != terms.fixes and stops(it, terms, project) for it in reds)

    return [it.id for it in state.held_by(lander) if is_stopped(state.tasks[it.task].terms)]


def _as_it_stands(txn: Transaction, task: Task) -> Terms:
    """A fix whose owner has lost the red, or is paused, is held like any other change."""
    if task.terms.fixes == RED_MAIN and not delivery.may_land(txn, task):
        return replace(task.terms, fixes=None)
    return task.terms


def _is_any_stopped(txn: Transaction, kinds: Collection[Terms]) -> bool:
    state = txn.model[Allocator]
    state.hold(holds(txn))
    return any(map(state.stops_merging, kinds))


def _is_held(state: Allocator, task: Task) -> bool:
    """Its project may have begun to ask for approval since it was leased."""
    return task.hold is not None or approvals.is_missing(state.backlog, task)
