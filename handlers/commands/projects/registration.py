"""Registering, pausing and listing projects."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import approvals, chains
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.costs import money
from onelane.bot.tasks.rows import Project
from onelane.bot.tasks.terms import DEFAULT_PROJECT
from onelane.handlers.commands.base.binding import Group
from onelane.handlers.commands.base.paging import PAGE, cells, more
from onelane.handlers.commands.base.results import Listing, Result


class ProjectShown(Result, frozen=True):
    name: str
    active: bool
    repository: str | None
    branch: str | None
    stages: tuple[str, ...]
    approve_landings: bool
    task_budget: float | None
    daily_budget: float | None
    daily_limit: float | None  # with whatever more has been allowed today
    spent_today: float | None  # as reported

    @property
    def budgets(self) -> Text:
        parts = [f"{money(self.task_budget)} a task" if self.task_budget else ""]
        if self.daily_budget:
            parts.append(f"{money(self.daily_budget)} a day")
        if self.daily_limit and self.spent_today:
            parts.append(f"{money(self.spent_today)} of {money(self.daily_limit)} spent today")
        return joined(parts)

    def describe(self) -> Text:
        stages = say(" Its new tasks go through {}.", joined(self.stages)) if self.stages else ""
        if self.approve_landings:
            stages = say("{} A person approves each landing.", stages)
        if self.budgets:
            stages = say("{} Budget: {}.", stages, self.budgets)
        if self.active:
            return say("The project {} is active.{}", self.name, stages)
        return say("The project {} is paused. Tasks that are running go on.{}", self.name, stages)


class Projects(Result, frozen=True):
    total: int
    projects: list[ProjectShown]
    cursor: int | None

    def describe(self) -> Text:
        return lines(say("{}.", count(self.total, "project")), more(self.cursor))

    def listing(self) -> Listing:
        rows = [
            cells(
                it.name,
                "active" if it.active else "paused",
                it.repository or "",
                it.branch or "",
                joined(it.stages),
                it.budgets,
            )
            for it in self.projects
        ]
        return Listing(("Project", "State", "Repository", "Branch", "Stages", "Budget"), rows)


class ProjectSettings(Group, frozen=True, kw_only=True):
    """What is not said stays as it was."""

    repository: str | None = None
    branch: str | None = None
    stages: tuple[str, ...] = ()
    approve_landings: bool | None = None
    no_approve_landings: bool = False
    task_budget: float | None = None
    daily_budget: float | None = None


async def add(txn: Transaction, actor: Actor, name: str, said: ProjectSettings) -> ProjectShown:
    stages = chains.checked(said.stages)
    if said.approve_landings and said.no_approve_landings:
        raise Invalid("Give either `--approve-landings` or `--no-approve-landings`.")
    project = _stored(txn, actor.tenant, name)
    asks = False if said.no_approve_landings else said.approve_landings
    if project.approve_landings and asks is False:
        approvals.waive(txn, project, actor.name)
    project = txn.ensure(
        project,
        repository=said.repository or project.repository,
        branch=said.branch or project.branch,
        stages=None if stages == chains.NO_PIPELINE else stages or project.stages,
        approve_landings=project.approve_landings if asks is None else asks,
    )
    if said.task_budget is not None:
        await budgets.set_for_tasks(txn, project, said.task_budget or None, actor.name)
    if said.daily_budget is not None:
        budgets.set_daily(txn, project, said.daily_budget or None, actor.account)
    project = txn.latest(project)
    return _registered(txn, project)


async def edit(txn: Transaction, actor: Actor, name: str, said: ProjectSettings) -> ProjectShown:
    _require_registered(txn, actor.tenant, name)
    if said == ProjectSettings():
        raise Invalid(
            "Say what to change: `--stages`, `--repository`, `--branch`, `--approve-landings`, "
            "`--task-budget` or `--daily-budget`."
        )
    return await add(txn, actor, name, said)


async def pause(txn: Transaction, actor: Actor, name: str) -> ProjectShown:
    return _switch(txn, actor.tenant, name, active=False)


async def resume(txn: Transaction, actor: Actor, name: str) -> ProjectShown:
    if (project := txn.model[Backlog].project(actor.tenant, name)) and project.active:
        budgets.go_on_today(txn, project)
    return _switch(txn, actor.tenant, name, active=True)


async def listed(txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0) -> Projects:
    state = txn.model[Backlog]
    names = sorted({DEFAULT_PROJECT, *(p.name for p in state.projects if p.tenant == actor.tenant)})
    page = (state.project(actor.tenant, name) for name in names[cursor : cursor + limit])
    return Projects(
        total=len(names),
        projects=[_registered(txn, project) for project in page if project],
        cursor=cursor + limit if cursor + limit < len(names) else None,
    )


def _switch(txn: Transaction, tenant: str, name: str, *, active: bool) -> ProjectShown:
    _require_registered(txn, tenant, name)
    return _registered(txn, txn.ensure(_stored(txn, tenant, name), active=active))


def _require_registered(txn: Transaction, tenant: str, name: str) -> None:
    if txn.model[Backlog].project(tenant, name) is None:
        raise NotFound("There is no project {}. See `/allocate project list`.", name)


def _stored(txn: Transaction, tenant: str, name: str) -> Project:
    found = txn.model[Backlog].named_project.get((tenant, name))
    return found or txn.insert(Project(txn.next_id(Project), tenant, name))


def _registered(txn: Transaction, it: Project) -> ProjectShown:
    ledger = txn.model[Allocator].ledger
    return ProjectShown(
        name=it.name,
        active=it.active,
        repository=it.repository,
        branch=it.branch,
        stages=it.stages or (),
        approve_landings=it.approve_landings,
        task_budget=it.task_budget,
        daily_budget=it.daily_budget,
        daily_limit=ledger.limit_today(it) if it.daily_budget else None,
        spent_today=ledger.spent_today(it) or None,
    )
