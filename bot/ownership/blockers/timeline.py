"""The append-only record of an episode."""

from onelane.bot.core.text import Text, plain
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Episode, Happening, Tenure, TimelineEntry


def add(
    txn: Transaction,
    episode_id: int,
    kind: Happening,
    lane: str | None,
    detail: Text,
    ref: str | None = None,
) -> None:
    txn.insert(
        TimelineEntry(
            txn.next_id(TimelineEntry), episode_id, txn.now, kind, lane, plain(detail), ref
        )
    )


def note(
    txn: Transaction, tenure: Tenure, kind: Happening, detail: Text, ref: str | None = None
) -> None:
    add(txn, tenure.episode_id, kind, tenure.lane, detail, ref)


async def of(txn: Transaction, episode: Episode, limit: int, skip: int = 0) -> list[TimelineEntry]:
    """The latest entries, less the last `skip`, oldest first."""
    stored = await txn.store.select(TimelineEntry, "timeline", episode.id, limit + skip)
    entries = stored[::-1] + txn.pending(
        TimelineEntry, lambda entry: entry.episode_id == episode.id
    )
    return entries[: max(len(entries) - skip, 0)][-limit:]
