"""The people who read Home and the daily digest: their time zones, and whose digest is due.

A digest belongs to a date on the reader's calendar. The date is stored with the message, so a
restart, a second replica or a 25-hour day cannot send it twice.
"""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Index, Row
from onelane.bot.core.transaction import Transaction

DIGEST_HOUR = 9
DAY = 86400.0


class DigestReader(Row, frozen=True):
    table: ClassVar[str] = "readers"
    person: str
    wants_digest: bool
    told_until: float  # where the next digest starts
    last_day: str | None = None  # that had its digest, or was skipped. None until the zone is known
    slack_zone: str | None = None
    zone_read_at: float | None = None
    chosen_zone: str | None = None

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.chosen_zone or self.slack_zone or "") or UTC

    def digest_day(self, now: float) -> str:
        """The latest date whose digest's hour has come."""
        local = datetime.fromtimestamp(now, self.zone)
        return (local.date() - timedelta(days=local.hour < DIGEST_HOUR)).isoformat()

    def is_due(self, now: float) -> bool:
        return self.wants_digest and self.digest_day(now) > (self.last_day or "9999")


class Readers:
    def __init__(self, model: Model) -> None:
        self.table = model.tables.add(DigestReader)
        self.of_person = Index(self.table, lambda reader: reader.person)


def zone_named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def enrol(txn: Transaction, person: str, *, wants_digest: bool) -> DigestReader:
    """Somebody who is already a reader stays as they are."""
    known = txn.model[Readers].of_person.get(person)
    return known or txn.insert(
        DigestReader(txn.next_id(DigestReader), person, wants_digest, txn.now - DAY)
    )


def note_zone(txn: Transaction, reader: DigestReader, name: str | None) -> None:
    """What Slack says. A new reader's first digest is the next one, in that zone."""
    reader = txn.update(reader, slack_zone=name or reader.slack_zone, zone_read_at=txn.now)
    txn.ensure(reader, last_day=reader.last_day or reader.digest_day(txn.now))


def start_of_day(txn: Transaction, person: str) -> float:
    reader = txn.model[Readers].of_person.get(person)
    local = datetime.fromtimestamp(txn.now, reader.zone if reader else UTC)
    return local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp()
