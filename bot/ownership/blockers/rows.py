"""Branches, episodes, their reporters and tenures, and the timeline."""

from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Address
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row, Table
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers.ci import Ci
from onelane.bot.ownership.blockers.fixers import Fixers

MERGES = "merges"
STOPS_MERGES = frozenset({MERGES, "merge", "merging", "integrate", "all"})


class Branch(Row, frozen=True):
    """A branch that can go red. Other seats share it only if it has a board, which has its id."""

    table: ClassVar[str] = "branches"
    tenant: str
    repository: str | None  # None when GitHub is not watched
    name: str | None
    active: bool = True

    @property
    def resident(self) -> bool:
        return self.active


class Branches(Table[Branch]):
    """A part of its own, so that it can be read while `Blockers` is withheld."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        model.tables[Branch] = self

    def tenant_of(self, branch_id: int) -> str | None:
        branch = self.rows.get(branch_id)
        return branch.tenant if branch else None


class TenureEnding(StrEnum):
    """Why a tenure or an episode ended. On the wire, each is `released`."""

    CLEARED = auto()  # for red main: green
    DISMISSED = auto()
    RELEASED = auto()
    REFUSED = auto()  # the owner could not start
    ORPHANED = auto()  # the owner fell silent
    HANDED_OVER = auto()
    TAKEN = auto()
    UNVERIFIED = auto()  # a fix was announced and never confirmed
    LOST = auto()  # the election
    YIELDED = auto()  # to a duplicate owner
    LAPSED = auto()  # Slack acknowledged no beat in time
    DELETED = auto()


class Vacancy(StrEnum):
    """What an episode does when nobody owns it."""

    ELECT = auto()  # the first waiting lane stands without being asked
    OFFER = auto()  # our owner left, so the waiting lanes are asked in turn
    MAYBE_FIXED = auto()  # main may be green, and the lanes have yet to hear so
    CONFIRM = auto()  # they have heard; nobody stands until main is known to be red still


class FixCommit(Struct, frozen=True, omit_defaults=True):
    """What made main green, whoever owned the red."""

    sha: str
    title: str = ""
    author: str = ""
    url: str = ""
    landed_at: float | None = None


class Episode(Row, frozen=True):
    table: ClassVar[str] = "episodes"
    tenant: str
    key: str
    branch_id: int | None  # set for red main, and for no other blocker
    opened_at: float
    opened_by: str | None  # an account; None when the hub opened it
    why: str = ""
    stops: tuple[str, ...] = ()
    until: float | None = None
    sha: str | None = None  # the first that failed
    item: str | None = None
    named: bool = False  # the item is on the board, so it may no longer change
    ref: str | None = None
    fix_branch: str | None = None  # the latest owner's work, which passes to the next
    pr: int | None = None
    vacancy: Vacancy = Vacancy.ELECT
    offered_to: int | None = None
    offered_until: float | None = None
    failures: int = 0
    retry_at: float = 0.0
    ownerless_at: float | None = None
    first_owned_at: float | None = None
    closed_at: float | None = None
    ending: TenureEnding | None = None
    last_owner: str | None = None  # a lane, or another seat
    setback: str | None = None  # why the last fix that was handed in did not land
    board_id: int | None = None  # where a blocker that stops merges is claimed
    removed: str | None = None  # the account and lane that an admin took it from, until it is owned
    fixed_by: FixCommit | None = None

    @property
    def resident(self) -> bool:
        return self.closed_at is None

    @property
    def title(self) -> str:
        return self.item or self.key

    @property
    def stops_merges(self) -> bool:
        return not STOPS_MERGES.isdisjoint(self.stops)

    @property
    def removed_in_slack(self) -> str:
        return self.removed if self.removed and self.removed.startswith("@") else ""


class Turn(StrEnum):
    FIRST = auto()
    WAITING = auto()
    PASSED = auto()  # it holds, but does not want the blocker
    DONE = auto()


class Reporter(Row, frozen=True):
    table: ClassVar[str] = "reporters"
    episode_id: int
    lane: str
    account: str  # empty for a lane that was assigned by name and has not spoken yet
    is_person: bool
    address: Address | None
    reported_at: float
    turn: Turn = Turn.WAITING
    has_owned: bool = False
    expects: str | None = None  # whom it was told of before anyone owned it; empty for nobody
    awaits_board: int | None = None  # its episode is over, but this board still holds it
    lease: int | None = None  # of the lane's runs, the only one that may speak as it
    alias: str = ""  # what its account is called in Slack

    @property
    def resident(self) -> bool:
        return self.turn is not Turn.DONE

    @property
    def identity(self) -> str:
        return f"{self.account} {self.lane}"


class Phase(StrEnum):
    READING = auto()
    POSTING = auto()
    SETTLING = auto()
    WORKING = auto()
    VERIFYING = auto()


class Tenure(Row, frozen=True):
    table: ClassVar[str] = "tenures"
    episode_id: int
    reporter_id: int
    lane: str
    started_at: float
    phase: Phase
    phase_at: float
    alive_at: float
    forced: bool = False  # it goes ahead even if Slack cannot be checked
    trouble: str | None = None  # what is holding up its election
    deadline: float | None = None
    asked_at: float | None = None
    pr: int | None = None
    contested_at: float | None = None
    duplicate_at: float | None = None  # when the channel was told of two owners
    kept: bool = False  # people chose ours of the two
    ended_at: float | None = None
    ending: TenureEnding | None = None
    pr_named_at: float | None = None  # until GitHub has shown that it exists

    @property
    def resident(self) -> bool:
        return self.ended_at is None

    @property
    def is_won(self) -> bool:
        return self.phase in (Phase.WORKING, Phase.VERIFYING)


class Happening(StrEnum):
    OPENED = auto()
    REPORTED = auto()
    TURNED_AWAY = auto()
    OFFERED = auto()
    DECLINED = auto()
    ASSIGNED = auto()
    STOPPED = auto()  # the blocker began to stop some work
    REF = auto()
    FIXED = auto()
    RERUN = auto()
    SLIPPED = auto()  # a merge got past the hold
    PAUSED = auto()
    RESUMED = auto()
    KEPT = auto()
    VOIDED = auto()
    ENDED = auto()
    CLOSED = auto()


class TimelineEntry(Row, frozen=True):
    """A line of the timeline, which is only ever added to."""

    table: ClassVar[str] = "timeline"
    episode_id: int
    at: float
    kind: Happening
    lane: str | None
    detail: str
    ref: str | None = None


class Hold(Struct, frozen=True):
    key: str  # `RED_MAIN` stops integrating and publishing on its branch
    tenant: str
    stops: tuple[str, ...] = ()  # otherwise: capabilities, projects or `all`
    repository: str | None = None  # None is any
    branch: str | None = None
    owner: str | None = None
    until: float | None = None
    unknown: bool = False  # main may well be green, but the board cannot be checked
    is_fix_paused: bool = False  # no lane here may work on it, so it holds even its own fix

    @property
    def stops_merges(self) -> bool:
        return not STOPS_MERGES.isdisjoint(self.stops)


class Blockers:
    def __init__(self, model: Model) -> None:
        self.ci = Ci()
        self.fixers = Fixers()
        self.episodes = model.tables.add(Episode)
        self.episode_on = Index(self.episodes, lambda episode: episode.branch_id)
        self.episode_for = Index(
            self.episodes, lambda e: None if e.branch_id else (e.tenant, e.key)
        )
        self.merge_stops = Groups(self.episodes, lambda e: e.tenant if e.stops_merges else None)
        self.episodes_on = Groups(self.episodes, lambda e: e.branch_id or e.board_id)
        self.reporters = model.tables.add(Reporter)
        self.reporter = Index(self.reporters, lambda r: (r.episode_id, r.lane, r.account))
        self.reporters_of = Groups(self.reporters, lambda reporter: reporter.episode_id)
        self.queue_of = Groups(
            self.reporters, lambda r: None if r.turn is Turn.PASSED else r.episode_id
        )
        self.expectant_in = Groups(
            self.reporters, lambda r: None if r.expects is None else r.episode_id
        )
        self.awaiting = Groups(self.reporters, lambda reporter: reporter.awaits_board)
        self.reporters_with_leases = Index(self.reporters, lambda r: r.lease and r.id)
        self._firsts: dict[int, Reporter] = {}  # by episode, for as long as each is known
        self.reporters.watch(self._reporter_changed)
        self.tenures = model.tables.add(Tenure)
        self.tenure_of = Index(self.tenures, lambda tenure: tenure.episode_id)
        self._outbox = model[Outbox]
        self.tenures.watch(self._put_claims_first)

    def tenure_on(self, branch_id: int) -> Tenure | None:
        episode = self.episode_on.get(branch_id)
        return None if episode is None else self.tenure_of.get(episode.id)

    def tenures_on(self, board_id: int) -> list[Tenure]:
        """Of the red, and of the blockers that stop merges."""
        found = (self.tenure_of.get(episode.id) for episode in self.episodes_on[board_id])
        return [tenure for tenure in found if tenure is not None]

    def first_in_queue(self, episode_id: int) -> Reporter | None:
        if episode_id not in self._firsts and (queue := self.queue_of[episode_id]):
            self._firsts[episode_id] = min(queue, key=_place)
        return self._firsts.get(episode_id)

    def _put_claims_first(self, old: Tenure | None, new: Tenure | None) -> None:
        if old is not None:
            self._outbox.elections.pop(old.id, None)
        if new is not None and new.phase in (Phase.READING, Phase.POSTING):
            self._outbox.elections[new.id] = new.started_at

    def _reporter_changed(self, old: Reporter | None, new: Reporter | None) -> None:
        for reporter in filter(None, (old, new)):
            first = self._firsts.get(reporter.episode_id)
            if first is not None and _place(reporter) <= _place(first):
                del self._firsts[reporter.episode_id]


def _place(reporter: Reporter) -> tuple[bool, int]:
    return reporter.turn is not Turn.FIRST, reporter.id
