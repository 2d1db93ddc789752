"""What the protocol asks of Slack."""

from msgspec import Struct

from onelane.bot.ownership.claims.annex import Annex

LOOKBACK_SECONDS = 7 * 86400  # at a cold start


class Read(Struct, frozen=True):
    """Every top-level message since `oldest`, and those of `refetch` that still exist."""

    started_at: float
    oldest: str
    refetch: tuple[str, ...]
    thorough: bool


class Post(Struct, frozen=True):
    posting_id: int
    text: str
    annex: Annex


class Edit(Struct, frozen=True):
    posting_id: int
    ts: str
    text: str
    until: float
    releases: bool
    annex: Annex


class Idle(Struct, frozen=True):
    seconds: float


Call = Read | Post | Edit
