"""What a seat remembers about its boards. A `ts` is Slack's message id, and stays a string."""

from enum import StrEnum, auto
from typing import ClassVar

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.core.text import permalink
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.claims.annex import Annex
from onelane.bot.ownership.claims.wire import Claim, means_red_main
from onelane.common.api import RED_MAIN


class Board(Row, frozen=True):
    """The Slack channel in which seats agree on who owns one branch. It has that branch's id."""

    table: ClassVar[str] = "boards"
    channel: str
    workspace_url: str
    cold: bool = True  # not read since the hub started
    read_at: float = 0.0  # when the last complete read started
    thorough_at: float = 0.0  # likewise, for one that re-fetched expired claims too
    read_wanted_at: float | None = None
    retry_at: float = 0.0
    failing_since: float | None = None
    failure: str | None = None

    def permalink(self, ts: str) -> str:
        return permalink(self.workspace_url, self.channel, ts)


class Source(StrEnum):
    RIVAL = auto()
    PASTE = auto()  # a person's, which owns nothing
    REPLY = auto()  # in a thread, where history cannot see it


class Sighting(Row, frozen=True):
    """Somebody else's CLAIM message. Its key is its ts, never its item."""

    table: ClassVar[str] = "sightings"
    board_id: int
    ts: str
    thread_ts: str
    author: str
    source: Source
    claim: Claim
    digest: str  # of the text, which a void is bound to
    voided: bool = False
    event_ts: str = ""  # of the newest event about it, since events arrive in any order
    heard_at: float = 0.0  # when an event, rather than history, last said what it holds
    episode_id: int | None = None  # of a hold: the episode here that it was about
    is_spent: bool = False  # it says that its blocker is over, and that has been acted on


class PostingState(StrEnum):
    OWED = auto()  # it will say that a hold has ended, where we have no message to edit
    SENT = auto()  # Slack has not said whether it landed
    CLAIMED = auto()
    RELEASED = auto()  # still watched, in case a late edit undoes the release
    FROZEN = auto()  # Slack refuses to edit it, so it is left to expire
    DONE = auto()


class Posting(Row, frozen=True):
    """One of our own CLAIM messages."""

    table: ClassVar[str] = "postings"
    board_id: int
    tenure_id: int | None
    item: str
    state: PostingState
    until: float
    written_at: float
    ts: str | None = None
    beat_at: float = 0.0  # the next beat is earned by a read that starts at or after this
    retry_at: float = 0.0
    release_at: float | None = None  # set when a fresh message has taken over
    seen: bool = False  # history has shown it
    buried: int = 0  # top-level messages that came after it
    counted_to: str = ""
    episode_id: int | None = None
    annex: Annex | None = None  # as Slack has it
    last_word: Annex | None = None  # how its episode ended

    @property
    def is_hold(self) -> bool:
        return not means_red_main(self.item)

    @property
    def key(self) -> str:
        return self.item if self.is_hold else RED_MAIN

    @property
    def resident(self) -> bool:
        return self.state is not PostingState.DONE


class Bridge:
    def __init__(self, model: Model) -> None:
        self.boards = model.tables.add(Board)
        self.board_in = Index(self.boards, lambda board: board.channel)
        self.sightings = model.tables.add(Sighting)
        self.sighting_at = Index(self.sightings, lambda seen: (seen.board_id, seen.ts))
        self.sightings_on = Groups(self.sightings, lambda seen: seen.board_id)
        self.unreleased_on = Groups(self.sightings, _board_if_it_may_hold)
        self.voided_on = Groups(self.sightings, lambda seen: seen.board_id if seen.voided else None)
        self.holds_on = Groups(self.sightings, _board_if_a_hold)
        self.offers_on = Groups(self.sightings, _board_if_an_offer)
        self.postings = model.tables.add(Posting)
        self.posting_at = Index(self.postings, lambda p: (p.board_id, p.ts) if p.ts else None)
        self.postings_on = Groups(self.postings, lambda posting: posting.board_id)
        self.postings_of = Groups(self.postings, lambda posting: posting.tenure_id)
        self._outbox = model[Outbox]
        self.postings.watch(self._put_heartbeats_first)

    def _put_heartbeats_first(self, old: Posting | None, new: Posting | None) -> None:
        if old is not None:
            self._outbox.urgent_edits.discard(old.id)
        if new is not None and new.state is PostingState.CLAIMED and new.retry_at > new.written_at:
            self._outbox.urgent_edits.add(new.id)


def _board_if_it_may_hold(seen: Sighting) -> int | None:
    may_hold = seen.source is Source.RIVAL and not seen.voided and not seen.claim.released
    return seen.board_id if may_hold else None


def _board_if_a_hold(seen: Sighting) -> int | None:
    counts = seen.source is Source.RIVAL and not seen.voided
    return seen.board_id if counts and seen.claim.is_hold else None


def _board_if_an_offer(seen: Sighting) -> int | None:
    annex = seen.claim.annex
    is_offer = seen.claim.released and annex and annex.offered_until and annex.lane
    return seen.board_id if is_offer and seen.source is Source.RIVAL else None
