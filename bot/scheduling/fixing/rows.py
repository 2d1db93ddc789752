"""What landers have found, each red's cause and search for a fixer, and each fix on its way."""

from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.ownership.blockers.fixers import Fixers
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.terms import Demand
from onelane.common.api import RED_MAIN

ANY_FILE = ("*",)  # for a commit that changed too many to list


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


class FailedJob(Struct, frozen=True, omit_defaults=True):
    """A job of a workflow; or else a whole run, another CI's result, or a lander's verify."""

    source: str  # the workflow, the check or the lander
    sha: str
    name: str = ""
    id: int = 0  # GitHub's, of the job or the check run
    url: str = ""
    run_url: str = ""
    by_lander: bool = False
    steps: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    log: str = ""  # its relevant lines, with no secrets
    gist: str = ""  # fewer of them
    remark: str = ""  # why there is no log
    is_read: bool = False  # nothing more will come
    tries: int = 0
    is_running_again: bool = False  # on the same commit, so it may yet prove to be a flake

    @property
    def key(self) -> tuple[str, str, int]:
        return self.source, self.sha, self.id

    @property
    def is_awaited(self) -> bool:
        return not (self.is_read or self.tries)


class Suspect(Struct, frozen=True, omit_defaults=True):
    sha: str
    title: str = ""
    author: str = ""
    pr: int | None = None
    trailer: str | None = None  # the task that its message names, until that has been checked
    task: str | None = None  # the chain of this seat's that landed it
    worker: str | None = None  # that chain's author
    files: tuple[str, ...] | None = None  # those that it changed; None until they are known
    clue: str = ""  # the one of them that the failure points to, if no other suspect has one
    is_reverted: bool = False


class SuspectRange(Struct, frozen=True, omit_defaults=True):
    """The branch's own commits after the last green, up to the first red. The oldest is first."""

    suspects: tuple[Suspect, ...] = ()
    earlier: int = 0  # how many more there are
    last_green: str | None = None  # None if the start is uncertain
    url: str = ""  # the repository's web page

    @property
    def lone(self) -> Suspect | None:
        return self.suspects[0] if self.last_green and len(self.suspects) == 1 else None

    @property
    def culprit(self) -> Suspect | None:
        return self.lone or next((it for it in self.suspects if it.clue), None)


class Cause(Row, frozen=True):
    table: ClassVar[str] = "causes"
    episode_id: int
    failures: tuple[FailedJob, ...] = ()
    commits: SuspectRange = SuspectRange()
    revision: int = 0  # counts changes to those two
    reruns: tuple[int, ...] = ()  # the runs that the hub has asked to have again
    is_flake: bool = False
    is_over: bool = False
    is_revert_offered: bool = False

    @property
    def resident(self) -> bool:
        return not self.is_over


class Revert(Row, frozen=True):
    """One that is under way, or that has landed during a red that is still open."""

    table: ClassVar[str] = "reverts"
    episode_id: int
    suspect: Suspect
    chain_id: str
    integrate: int  # the stage that lands it
    asker: str  # an account
    failure: str  # for the suspect's author: a cause loses its logs when the red ends
    has_landed: bool = False


class FixTask(Row, frozen=True):
    """An episode's search for an agent to fix it."""

    table: ClassVar[str] = "fix_tasks"
    episode_id: int
    task: int | None = None  # the fixer's: in a chain, the first stage
    lease: int | None = None  # the one entered for the election, until its ending is acted on
    reporter: int | None = None  # its holder's lane, until that attempt is over
    failures: int = 0
    stopped: bool = False
    briefed: int = 0  # the revision of the cause that its task carries


class FixOrigin(StrEnum):
    FIXER = auto()  # the hub's own fix task
    BRANCH = auto()  # an owner named a branch, and the hub made a chain for it
    TASK = auto()  # an owner named a chain, which outlives the red
    REVERT = auto()  # the hub made a chain, whose commit the lander makes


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
        self.causes = model.tables.add(Cause)
        self.cause_of = Index(self.causes, lambda cause: cause.episode_id)
        self.fix_tasks = model.tables.add(FixTask)
        self.fix_task_of = Index(self.fix_tasks, lambda fix: fix.episode_id)
        self.deliveries = model.tables.add(FixDelivery)
        self.delivery_of = Index(self.deliveries, lambda delivery: delivery.episode_id)
        self.reverts = model.tables.add(Revert)
        self.reverts_in = Groups(self.reverts, lambda revert: revert.episode_id)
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
