"""How long blockers took to get an owner and to end."""

import math
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from onelane.bot.core.text import duration
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import (
    Episode,
    FixCommit,
    Happening,
    TenureEnding,
    TimelineEntry,
)
from onelane.bot.scheduling.fixing import causes
from onelane.bot.stats import reds

MOST_EPISODES = 10_000

_CHARTED = 14


class Recap(Struct, frozen=True):
    turned_away: int
    last_owner: str | None  # a lane, or another seat
    first_owned_at: float | None = None
    is_flake: bool = False
    failed: list[str] = []  # jobs

    def time_to_owner(self, episode: Episode) -> str:
        owned_at = self.first_owned_at
        return "it had none" if owned_at is None else duration(owned_at - episode.opened_at)


class Spread(Struct, frozen=True):
    """Lengths of time, in seconds."""

    samples: int
    median: float
    p90: float
    latest: list[float]  # oldest first


class EpisodeFigures(Struct, frozen=True):
    episodes: int
    still_open: int
    dismissed: int
    turned_away: int
    to_owner: Spread | None  # of those that had one, on any seat
    to_clear: Spread | None  # of those that cleared; for red main, the time to green
    to_fix: Spread | None = None  # until the last fix had landed, or was said to have
    seconds_open: float = 0.0  # in all, with those that still are
    duplicates_avoided: int = 0  # lanes that were turned away, once for each episode


class _Recorded(Struct, frozen=True):
    turned_away: int
    last_owner: str | None
    first_owned_at: float | None


class _Span(Struct, frozen=True):
    opened_at: float
    first_owned_at: float | None
    closed_at: float | None
    ending: TenureEnding | None
    turned_away: int
    lanes_turned_away: int
    said_fixed_at: float | None
    fixed_by: FixCommit | None

    @property
    def to_fix(self) -> float | None:
        fixed_at = (self.fixed_by and self.fixed_by.landed_at) or self.said_fixed_at
        return max(fixed_at - self.opened_at, 0) if fixed_at and self.closed_at else None


async def recap(txn: Transaction, episode: Episode) -> Recap:
    [stored] = await txn.store.select(_Recorded, "episode_recap", episode.id)
    cause = await causes.on_record(txn, episode)
    recent = txn.pending(TimelineEntry, lambda entry: entry.episode_id == episode.id)
    assigned = [entry for entry in recent if entry.kind is Happening.ASSIGNED]
    turned_away = sum(entry.kind is Happening.TURNED_AWAY for entry in recent)
    return Recap(
        stored.turned_away + turned_away,
        assigned[-1].lane if assigned else stored.last_owner,
        stored.first_owned_at or next((entry.at for entry in assigned), None),
        cause is not None and cause.is_flake,
        reds.names_of(cause.failures) if cause else [],
    )


async def figures(txn: Transaction, tenant: str, since: float, *, red_main: bool) -> EpisodeFigures:
    """For the episodes that opened at or after `since`."""
    found = await txn.store.select(_Span, "episode_spans", tenant, since, red_main, MOST_EPISODES)
    real = [span for span in reversed(found) if span.ending is not TenureEnding.DISMISSED]
    return EpisodeFigures(
        episodes=len(found),
        still_open=sum(span.closed_at is None for span in real),
        dismissed=len(found) - len(real),
        turned_away=sum(span.turned_away for span in found),
        to_owner=_spread([s.first_owned_at - s.opened_at for s in real if s.first_owned_at]),
        to_clear=_spread([s.closed_at - s.opened_at for s in real if s.closed_at]),
        to_fix=_spread([span.to_fix for span in real if span.to_fix is not None]),
        seconds_open=sum((span.closed_at or txn.now) - span.opened_at for span in real),
        duplicates_avoided=sum(span.lanes_turned_away for span in real),
    )


def _spread(seconds: Sequence[float]) -> Spread | None:
    if not seconds:
        return None
    p90 = sorted(seconds)[math.ceil(len(seconds) * 9 / 10) - 1]
    return Spread(len(seconds), median(seconds), p90, list(seconds[-_CHARTED:]))
