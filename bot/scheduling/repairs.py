"""Conditions that can be repaired. They steer work and queue preparations; they never exclude."""

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.constraints import PREPARE
from onelane.bot.scheduling.records import Condition, Observation
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.events import Cancelled
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms

_PREPARATION_ATTEMPTS = 2


def observe(txn: Transaction, agent: Agent, task: Task, condition: Condition, detail: str) -> None:
    project = task.terms.project
    for seen in txn.model[Allocator].observations_of[agent.id]:
        if (seen.project, seen.condition) == (project, condition):
            txn.update(seen, detail=detail, task_id=task.key, seen_at=txn.now, times=seen.times + 1)
            return
    id = txn.next_id(Observation)
    seen = Observation(id, agent.tenant, agent.id, project, condition, detail, task.key, txn.now)
    txn.insert(seen)
    if PREPARE in agent.profile.capabilities:
        txn.update(seen, preparation=_queue_preparation(txn, agent, task, seen).id)


def note_success(txn: Transaction, agent: Agent, task: Task) -> None:
    """A preparation answers its own observation. Real work on the project answers them all."""
    state = txn.model[Allocator]
    seen = [it for it in state.observations_of[agent.id] if it.project == task.terms.project]
    resolve(txn, [it for it in seen if it.preparation == task.id] or seen)


def resolve(txn: Transaction, observations: list[Observation]) -> None:
    state = txn.model[Allocator]
    for observation in observations:
        txn.update(observation, resolved_at=txn.now)
        needless = state.tasks.rows.get(observation.preparation or 0)
        if needless and needless.id not in state.lease_of:
            lifecycle.close(txn, needless, Cancelled(needless.id, THE_HUB))


def is_preparation(txn: Transaction, agent: Agent, task: Task) -> bool:
    return any(it.preparation == task.id for it in txn.model[Allocator].observations_of[agent.id])


def _queue_preparation(txn: Transaction, agent: Agent, task: Task, seen: Observation) -> Task:
    title = f"Prepare {agent.name} for {seen.project}: {seen.condition.replace('_', ' ')}"
    terms = Terms(Demand(agent.tenant, (PREPARE,), target=agent.name), seen.project)
    draft = replace(
        lifecycle.draft(agent.account, title, terms),
        body=seen.detail,
        metadata={"prepare": seen.condition.value, "for_task": task.key},
        priority=task.priority + 1,
        max_attempts=_PREPARATION_ATTEMPTS,
    )
    return lifecycle.add(txn, draft)
