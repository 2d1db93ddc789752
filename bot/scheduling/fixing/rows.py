"""What landers have found, each red's search for a fixer, and each fix on its way to main."""

from enum import StrEnum, auto
from typing import ClassVar

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.ownership.blockers.fixers import Fixers
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.terms import Demand
from onelane.common.api import RED_MAIN


class BaseCheck(Row, frozen=True):
    """The newest thing that a lander's verify has made of a branch's own head."""

    table: ClassVar[str] = "base_checks"
    branch_id: int
    source: str  # whose head: with no GitHub, one branch stands for every repository's main
    lander: str
    sha: str
    passed: bool
    seen_at: float  # when `sha` was last known to be the head
    episode_id: int | None  # the red that was open, or that it opened
    output: str
    alarm_at: float | None = None  # set on a failure that has outlasted its red


class FixTask(Row, frozen=True):
    """An episode's search for an agent to fix it."""

    table: ClassVar[str] = "fix_tasks"
    episode_id: int
    task: int | None = None  # the fixer's: in a chain, the first stage
    lease: int | None = None  # the one entered for the election, until its ending is acted on
    reporter: int | None = None  # its holder's lane, until that attempt is over
    failures: int = 0
    stopped: bool = False


class FixOrigin(StrEnum):
    FIXER = auto()  # the hub's own fix task
    BRANCH = auto()  # an owner named a branch, and the hub made a chain for it
    TASK = auto()  # an owner named a chain, which outlives the red


class FixDelivery(Row, frozen=True):
    """A fix that is out of its owner's hands. While this row lasts, the owner keeps the red."""

    table: ClassVar[str] = "fix_deliveries"
    episode_id: int
    reporter: int
    origin: FixOrigin
    chain_id: str
    integrate: int  # the stage that lands it
    priority: int  # the chain's own, which it gets back
    stage: int  # the one that it has got to
    stage_at: float
    idle_at: float | None = None  # since when nobody has been at work on that stage


class Fixing:
    def __init__(self, model: Model) -> None:
        self._allocator = model[Allocator]
        self.checks = model.tables.add(BaseCheck)
        self.check_of = Index(self.checks, lambda check: (check.branch_id, check.source))
        self.checks_in = Groups(self.checks, lambda check: check.episode_id)
        self.failures_in = Groups(self.checks, lambda it: None if it.passed else it.episode_id)
        self.fix_tasks = model.tables.add(FixTask)
        self.fix_task_of = Index(self.fix_tasks, lambda fix: fix.episode_id)
        self.deliveries = model.tables.add(FixDelivery)
        self.delivery_of = Index(self.deliveries, lambda delivery: delivery.episode_id)
        self.landers = Index(self._allocator.agents, lambda it: it.id if it.profile.lands else None)
        model[Blockers].fixers = Fixers(
            self.fix_task_of, self.delivery_of, self._has_a_lander, self._will_draft
        )

    def has_a_fixer(self, tenant: str) -> bool:
        return bool(self._allocator.pools[tenant].fleet.able(Demand(tenant, (RED_MAIN,))))

    def _has_a_lander(self, tenant: str) -> bool:
        return any(lander.tenant == tenant for lander in self.landers.values())

    def _will_draft(self, tenant: str, episode_id: int) -> bool:
        return bool(self.failures_in[episode_id]) and self.has_a_fixer(tenant)
