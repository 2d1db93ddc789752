"""What runs report as they go, and its sums. A lease that reports nothing has no row here."""

from collections import Counter
from enum import StrEnum, auto
from operator import attrgetter
from typing import ClassVar

from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.costs import Cost
from onelane.bot.tasks.rows import Project
from onelane.bot.tasks.terms import Stage, Terms

DAY = 86_400  # budgets go by UTC's
_MILLIONTHS = 1_000_000


class Meter(Row, frozen=True):
    """One run's. It has its lease's id."""

    table: ClassVar[str] = "runs"
    tenant: str
    project: str
    chain: int  # its last stage, or a lone task
    task: int
    agent: str
    is_live: bool
    earlier: float  # dollars that the chain's other runs have cost
    cost: Cost | None = None
    counted_at: float | None = None  # when it first reported one
    share: float | None = None  # the dollars that it may reach, out of its project's daily budget
    stopped_at: float | None = None  # when a budget first told it to stop
    activity: str | None = None
    active_at: float | None = None

    @property
    def resident(self) -> bool:
        return self.is_live

    @property
    def dollars(self) -> float:
        return (self.cost and self.cost.dollars) or 0


class Series(StrEnum):
    PROJECT_BY_QUARTER_HOUR = auto()  # of which a day in any time zone is made
    PROJECT_EVER = auto()
    AGENT_BY_DAY = auto()

    def start_of(self, at: float) -> float:
        if self is Series.PROJECT_EVER:
            return 0
        return at - at % (DAY if self is Series.AGENT_BY_DAY else 900)


class CostTotal(Row, frozen=True):
    """One period of a series. These are kept for good."""

    table: ClassVar[str] = "cost_totals"
    tenant: str
    series: Series
    name: str
    started_at: float
    is_latest: bool
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None
    runs: int = 0
    unpriced_runs: int = 0

    @property
    def resident(self) -> bool:
        return self.is_latest

    @property
    def cost(self) -> Cost:
        tokens = self.input_tokens, self.cached_tokens, self.output_tokens
        return Cost(*tokens, self.dollars, self.runs, self.unpriced_runs)


class ProjectDay(Row, frozen=True):
    """What a project has spent today. It is deleted at midnight."""

    table: ClassVar[str] = "project_days"
    tenant: str
    project: str
    ends_at: float
    dollars: float = 0
    extra: float = 0  # what a person has allowed beyond its budget
    told_of: float | None = None  # the last limit that it was reported to have reached


class Ledger:
    def __init__(self, model: Model) -> None:
        self.runs = model.tables.add(Meter)
        self.totals = model.tables.add(CostTotal)
        self.days = model.tables.add(ProjectDay)

        self.runs_of_chain = Groups(self.runs, lambda run: run.chain)
        self.latest = Index(self.totals, attrgetter("tenant", "series", "name"))
        self.today = Index(self.days, attrgetter("tenant", "project"))
        self.midnights = Deadlines(self.days, attrgetter("ends_at"))
        self.budgeted = Index(model[Backlog].projects, _key_if_budgeted)
        self._promised = Counter[tuple[str, str]]()  # in millionths, which add up exactly
        self.runs.watch(self._run_changed)

    def spent_today(self, project: Project) -> float:
        day = self.today.get((project.tenant, project.name))
        return day.dollars if day else 0

    def limit_today(self, project: Project) -> float:
        day = self.today.get((project.tenant, project.name))
        return round((project.daily_budget or 0) + (day.extra if day else 0), 6)

    def is_spent(self, project: Project) -> bool:
        return bool(project.daily_budget) and self.spent_today(project) >= self.limit_today(project)

    def unpromised(self, project: Project) -> float:
        """What is left of today's budget once live runs have had their shares."""
        promised = self._promised[project.tenant, project.name] / _MILLIONTHS
        return round(self.limit_today(project) - self.spent_today(project) - promised, 6)

    def _run_changed(self, old: Meter | None, new: Meter | None) -> None:
        for run, sign in ((old, -1), (new, 1)):
            if run and run.share:
                unspent = round(max(run.share - run.dollars, 0) * _MILLIONTHS)
                self._promised[run.tenant, run.project] += sign * unspent


def is_bound_by_budgets(terms: Terms) -> bool:
    """A landing is never cut short, and everyone waits for the fix of a red main."""
    return terms.stage is not Stage.INTEGRATE and terms.fixes is None


def _key_if_budgeted(project: Project) -> tuple[str, str] | None:
    return (project.tenant, project.name) if project.task_budget or project.daily_budget else None
