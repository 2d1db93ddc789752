"""What a seat remembers about the branches that it watches."""

from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Address
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.history import ChainCommit
from onelane.bot.github.state.rule import Colour, Reading, read
from onelane.bot.github.state.signals import CiSignals
from onelane.bot.ownership.blockers.ci import Ci
from onelane.bot.ownership.blockers.rows import Blockers

DEFAULT_CONTEXT = "onelane/red-main"


class Rules(Struct, frozen=True, omit_defaults=True):
    """One repository's settings."""

    branch: str | None = None  # None follows the default branch
    signals: CiSignals = CiSignals()
    context: str = DEFAULT_CONTEXT
    projects: tuple[str, ...] = ()
    seat_logins: tuple[tuple[str, str], ...] = ()  # another seat, and a GitHub login of its
    verdict_seconds: float = 3600.0
    rerun_failed: bool = False


class Trouble(Struct, frozen=True):
    why: str
    since: float
    needs_a_person: bool  # as opposed to an outage, which may pass before anybody need know


class WatchedBranch(Row, frozen=True):
    table: ClassVar[str] = "watched_branches"
    branch_id: int
    repository: str
    rules: Rules
    name: str | None = None
    url: str = ""  # the repository's web page
    colour: Colour | None = None
    read_at: float | None = None  # when the last complete read started
    read_trouble: Trouble | None = None
    write_trouble: Trouble | None = None
    list_trouble: Trouble | None = None  # pull requests cannot be read, though the branch can
    reads_wanted: int = 0  # each increase wakes the poller
    newest_run: int = 0
    head_at: float = 0.0  # when the head last moved
    rewound_to: str | None = None  # an older head that GitHub has shown once
    reported_sha: str | None = None  # a lane's word, which has yet to be checked
    must_pass: str | None = None  # the open episode ends with a green here or later
    landed: str | None = None  # a merged fix whose CI has yet to speak
    named_pr: int | None = None  # the other seat's fix, on an admin's word
    passed: tuple[int, ...] = ()  # what the gate last let through as the fix, on any hub's word
    dequeued: tuple[int, ...] = ()  # pull requests that the hold threw out of the merge queue
    doubt: str | None = None  # why the signals cannot say that it is green

    @property
    def is_readable(self) -> bool:
        return self.read_trouble is None

    @property
    def has_verdict(self) -> bool:
        return self.colour is not None

    @property
    def is_red(self) -> bool:
        return self.colour is Colour.RED

    @property
    def projects(self) -> tuple[str, ...]:
        return self.rules.projects

    @property
    def has_merged_fix(self) -> bool:
        return self.landed is not None


class ChainLink(Row, frozen=True):
    """A commit on a branch's chain. Later commits have greater ids."""

    table: ClassVar[str] = "chain_links"
    branch_id: int
    commit_data: ChainCommit


class Pull(Struct, frozen=True, omit_defaults=True):
    number: int
    author: str = ""
    opened_at: float = 0.0
    says_red_main: bool = False
    merges_itself: bool = False


class HeadPlace(StrEnum):
    OPEN = auto()  # the head of pull requests to the branch
    QUEUED = auto()  # a merge-queue group that holds one pull request
    QUEUED_BEHIND = auto()  # one that holds others too
    RETARGETED = auto()  # its pull request has moved to another branch


class Stance(StrEnum):
    CLEAR = auto()
    FIX = auto()
    HELD = auto()
    FROZEN = auto()  # by a person


class Status(Struct, frozen=True):
    state: str
    description: str
    stance: Stance | None = None  # this and `seat` are None unless a hub wrote it
    seat: str | None = None


class Head(Row, frozen=True):
    """A commit that needs the gate's status. A status is a commit's, not a pull request's."""

    table: ClassVar[str] = "gate_heads"
    branch_id: int
    sha: str
    place: HeadPlace
    pulls: tuple[Pull, ...]
    settled: Status | None = None  # what we wanted when we last looked
    shown: Status | None = None  # what GitHub showed after that
    checked_at: float = 0.0
    deferred_to: str | None = None  # the seat whose hub has the say
    repairs: int = 0  # times that we have put `settled` back
    contradicted_at: float | None = None  # when we found that another hub had written `shown`


class Rerun(Row, frozen=True):
    table: ClassVar[str] = "reruns"
    branch_id: int
    run: int
    name: str
    address: Address | None
    is_automatic: bool = False


class Flake(Row, frozen=True):
    """A job that failed, and then passed on the same commit."""

    table: ClassVar[str] = "flakes"
    tenant: str
    repository: str
    job: str
    sha: str
    at: float
    seconds: float  # for which it kept the branch red


class GitHubState:
    def __init__(self, model: Model) -> None:
        self.branches = model.tables.add(WatchedBranch)
        self.branch_on = Index(self.branches, lambda branch: branch.branch_id)
        self.links = model.tables.add(ChainLink)
        self.links_on = Groups(self.links, lambda link: link.branch_id)
        self.heads = model.tables.add(Head)
        self.heads_on = Groups(self.heads, lambda head: head.branch_id)
        self.reruns = model.tables.add(Rerun)
        self.reruns_on = Groups(self.reruns, lambda rerun: rerun.branch_id)
        self._readings: dict[tuple[int, CiSignals], Reading] = {}
        self.links.watch(lambda old, new: self._readings.clear())
        model[Blockers].ci = Ci(self.branch_on)

    def of(self, branch_id: int | None) -> WatchedBranch | None:
        return None if branch_id is None else self.branch_on.get(branch_id)

    def links_of(self, branch: WatchedBranch) -> list[ChainLink]:
        return sorted(self.links_on[branch.branch_id], key=lambda link: link.id)

    def chain(self, branch: WatchedBranch) -> list[ChainCommit]:
        return [link.commit_data for link in self.links_of(branch)]

    def reading(self, branch: WatchedBranch) -> Reading:
        """Cached, because every held lane keeps asking what broke."""
        key = branch.branch_id, branch.rules.signals
        if key not in self._readings:
            self._readings[key] = read(self.chain(branch), branch.rules.signals)
        return self._readings[key]

    def is_open(self, branch: WatchedBranch, number: int) -> bool:
        return any(p.number == number for h in self.heads_on[branch.branch_id] for p in h.pulls)

    def merged(self, branch: WatchedBranch) -> set[int]:
        """The pull requests that are known to have landed on the chain."""
        return {commit.pr for commit in self.chain(branch) if commit.pr}


def want_read(txn: Transaction, branch: WatchedBranch) -> None:
    txn.update(branch, reads_wanted=txn.latest(branch).reads_wanted + 1)
