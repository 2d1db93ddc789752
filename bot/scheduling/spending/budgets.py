"""Budgets: for a chain, and for a project each day.

Some agents say what a run cost only at its end, so runs cannot all be offered the whole of a day's
money. Each is promised a share, and gets another as it uses that up. Then runs that go at once
overspend by no more than the model calls that were under way.
"""

from typing import NamedTuple

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling.ledger import Meter, is_bound_by_budgets
from onelane.bot.scheduling.spending import usage
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle, lookup
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.costs import money
from onelane.bot.tasks.events import Edited
from onelane.bot.tasks.rows import HoldKind, Project, Task

SECONDS_TO_STOP = 300  # for saving its work. After this, a run's lease is not renewed

_SMALLEST_SHARE = 1.0
_SHARES_IN_A_SMALL_BUDGET = 10
_RUNS_EXPECTED = 3  # beyond those that are queued


class StoppedProject(NamedTuple):
    project: Project
    person: str
    why: Text
    choices: Text


def budget_of(state: Allocator, task: Task) -> float | None:
    project = state.ledger.budgeted.get((task.tenant, task.terms.project))
    return task.budget or (project.task_budget if project else None)


def dollars_left(state: Allocator, lease_id: int) -> float | None:
    """What a live run may still spend. None is no limit."""
    if (run := state.meters.get(lease_id)) is None:
        return None
    task, limits = state.tasks[run.task], []
    if not is_bound_by_budgets(task.terms):
        return None
    if budget := budget_of(state, task):
        limits.append(budget - run.earlier - run.dollars)
    if project := _with_daily_budget(state, run):
        limits.append(state.ledger.limit_today(project) - state.ledger.spent_today(project))
        if run.share is not None:
            limits.append(run.share - run.dollars)
    return max(round(min(limits), 6), 0) if limits else None


async def admits(txn: Transaction, task: Task) -> bool:
    """Whether it may be leased. If its own budget is spent, it is held."""
    state = txn.model[Allocator]
    if not is_bound_by_budgets(task.terms):
        return True
    project = state.ledger.budgeted.get((task.tenant, task.terms.project))
    if project and project.daily_budget and state.ledger.unpromised(project) <= 0:
        return False  # earlier picks of this round have had the rest
    if not budget_of(state, task):
        return True
    return hold_if_spent(txn, task, await usage.spent_on(txn, task)).hold is None


async def begin(txn: Transaction, task: Task, agent: str) -> None:
    """For a task that has just been leased."""
    state = txn.model[Allocator]
    has_budget = task.budget or (task.tenant, task.terms.project) in state.ledger.budgeted
    if has_budget and is_bound_by_budgets(task.terms):
        _top_up(txn, await usage.record_of(txn, state.lease_of[task.id], agent))


def review(txn: Transaction, lease_id: int) -> float | None:
    """After a run has reported, or a renewal: `dollars_left`, of which 0 tells it to stop."""
    state = txn.model[Allocator]
    if (run := state.meters.get(lease_id)) is None:
        return None
    _top_up(txn, run)
    left = dollars_left(state, lease_id)
    txn.ensure(run, stopped_at=(run.stopped_at or txn.now) if left == 0 else None)
    return left


def hold_if_spent(txn: Transaction, task: Task, spent: float) -> Task:
    budget = budget_of(txn.model[Allocator], task)
    if not budget or round(spent, 6) < budget or task.hold is not None:
        return task
    why = say("it has spent {}, and its budget is {}", money(spent), money(budget))
    return escalation.hold(txn, task, HoldKind.BUDGET, why)


async def go_on(txn: Transaction, task: Task, by: str) -> None:
    """Allow a chain that has spent its budget as much again."""
    if budget := budget_of(txn.model[Allocator], task):
        await set_for_chain(txn, task, round(await usage.spent_on(txn, task) + budget, 2), by)


async def set_for_chain(txn: Transaction, task: Task, budget: float | None, by: str) -> None:
    """Stages that are done get it too, since rework would run them again."""
    for stage in await lookup.stages_of(txn, task):
        if (stage := txn.latest(stage)).budget != budget:
            lifecycle.note(txn, stage, Edited(stage.id, by, ("budget",)))
            txn.update(stage, budget=budget)


async def release_if_covered(txn: Transaction, task: Task, by: str) -> None:
    """After its budget has changed."""
    budget = budget_of(txn.model[Allocator], task := txn.latest(task))
    if task.hold is HoldKind.BUDGET and (not budget or await usage.spent_on(txn, task) < budget):
        lifecycle.release(txn, task, by)


async def set_for_tasks(txn: Transaction, project: Project, budget: float | None, by: str) -> None:
    txn.ensure(project, task_budget=budget)
    for task in [it for it in txn.model[Allocator].tasks if it.hold is HoldKind.BUDGET]:
        if (task.tenant, task.terms.project) == (project.tenant, project.name):
            await release_if_covered(txn, task, by)


def set_daily(txn: Transaction, project: Project, budget: float | None, account: str) -> None:
    """It takes the place of anything more that was allowed today."""
    owner = account if account.startswith("@") else None
    txn.ensure(project, daily_budget=budget, budget_owner=owner)
    if day := txn.model[Allocator].ledger.today.get((project.tenant, project.name)):
        txn.ensure(day, extra=0.0)
        tell_if_day_is_spent(txn, project.tenant, project.name)


def stopped_projects(txn: Transaction, tenant: str) -> list[StoppedProject]:
    """Those that have spent today's budget."""
    ledger = txn.model[Allocator].ledger
    return [
        StoppedProject(it, _person_for(txn, it), *day_in_words(txn.model[Allocator], it))
        for it in ledger.budgeted.values()
        if it.tenant == tenant and ledger.is_spent(it)
    ]


def tell_if_day_is_spent(txn: Transaction, tenant: str, name: str) -> None:
    state = txn.model[Allocator]
    project = state.ledger.budgeted.get((tenant, name))
    if project is None or not state.ledger.is_spent(project):
        return
    day, limit = usage.today(txn, tenant, name), state.ledger.limit_today(project)
    if day.told_of != limit:
        txn.update(day, told_of=limit)
        text = say("{}\n{}", *day_in_words(state, project))
        notices.tell(
            txn, Address(user=_person_for(txn, project)[1:]), text, [go_on_button(state, project)]
        )


def stoppage_of(state: Allocator, project: Project) -> str | None:
    """What tells this stop of a project's work from earlier ones. Its button is bound to it."""
    if not state.ledger.is_spent(project):
        return None
    day = state.ledger.today[project.tenant, project.name]
    return f"{day.ends_at:.0f}:{state.ledger.limit_today(project)}"


def go_on_button(state: Allocator, project: Project) -> Button:
    arguments = {"name": project.name, "tenant": project.tenant}
    label, mark = "Allow as much again", stoppage_of(state, project)
    return Button(label, "allocate project resume", arguments, once=True, stoppage=mark)


def go_on_today(txn: Transaction, project: Project) -> None:
    """Allow a project that has spent today's budget as much again."""
    if txn.model[Allocator].ledger.is_spent(project):
        day = usage.today(txn, project.tenant, project.name)
        txn.update(day, extra=day.dollars)


def day_in_words(state: Allocator, project: Project) -> tuple[Text, Text]:
    """Why its tasks wait, and what can be done."""
    ledger, name = state.ledger, project.name
    spent, limit = money(ledger.spent_today(project)), money(ledger.limit_today(project))
    standing = say("The project {} has spent {} of today's {}", name, spent, limit)
    raising = say("`/allocate project edit {} --daily-budget DOLLARS` raises it.", name)
    if not ledger.is_spent(project):
        return say("{}, and the rest is set aside for runs that are under way.", standing), raising
    midnight = moment(ledger.today[project.tenant, name].ends_at)
    return (
        say("{}, so its work stops until {}.", standing, midnight),
        say(
            "`/allocate project resume {}` allows {} more today; {}",
            *(name, money(project.daily_budget or 0), raising),
        ),
    )


def _person_for(txn: Transaction, project: Project) -> str:
    return escalation.or_admin(txn.policy, project.budget_owner)


def _with_daily_budget(state: Allocator, run: Meter) -> Project | None:
    project = state.ledger.budgeted.get((run.tenant, run.project))
    return project if project and project.daily_budget else None


def _top_up(txn: Transaction, run: Meter) -> None:
    state = txn.model[Allocator]
    task, project = state.tasks[run.task], _with_daily_budget(state, run)
    if not (project and project.daily_budget and is_bound_by_budgets(task.terms)):
        return
    if run.share is not None and run.dollars < run.share:
        return
    pool, free = state.pools[run.tenant], max(state.ledger.unpromised(project), 0)
    spare_slots = pool.fleet.spare_slots(pool.fleet.able(task.terms.demand))
    rivals = min(spare_slots, pool.queued + _RUNS_EXPECTED) + 1  # one for a worker yet to join
    smallest = min(_SMALLEST_SHARE, project.daily_budget / _SHARES_IN_A_SMALL_BUDGET)
    share = min(max(free / (rivals + 1), smallest), free)
    if budget := budget_of(state, task):
        share = min(share, max(budget - run.earlier - run.dollars, 0))
    txn.ensure(run, share=round(run.dollars + share, 6))
