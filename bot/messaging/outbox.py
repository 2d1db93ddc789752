"""What people have yet to be told, and which alarms are open."""

from collections.abc import Hashable
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import force_setattr

from onelane.bot.core.actors import Address
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.core.text import Text
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.pacing import EDIT, POST, Quota, Rank

Blocks = list[dict[str, Any]]


class Burst(Struct, frozen=True):
    """A sort of news of which many become one summary: a count, and the first line of a few."""

    title: str  # follows the count, as in "tasks failed"
    rest: str  # markup that says where to see them all

    def __post_init__(self) -> None:
        force_setattr(self, "rest", str(self.rest))  # msgspec will not encode a `Text`


class Notice(Row, frozen=True):
    """A message that was written with its cause and is sent after the commit.

    One with a `topic` is a bulletin: posted once, then edited in place whenever it changes.
    """

    table: ClassVar[str] = "notices"
    address: Address | None  # None is the alarm webhook
    text: Text
    blocks: Blocks | None
    due_at: float | None  # None once Slack shows it as it stands
    created_at: float
    attempts: int = 0
    topic: str | None = None
    version: int = 0
    channel: str | None = None  # where a bulletin landed
    ts: str | None = None
    buttons: tuple[Button, ...] | None = None
    rank: Rank = Rank.ANSWER
    burst: Burst | None = None
    stands_for: int = 1  # it is the latest of this many of its burst, and the rest are only counted
    lane: str | None = None  # the one that its text begins by naming
    parent_id: int | None = None  # a bulletin, not yet posted, in whose thread it belongs

    @property
    def is_settled(self) -> bool:
        """It had buttons, and they are being taken off."""
        return self.buttons == ()

    @property
    def quota(self) -> Quota | None:
        """None where Slack has no rate limit."""
        if (address := self.address) is None or address.response_url:
            return None
        return Quota(EDIT) if self.ts else Quota(POST, destination(address))

    @property
    def line(self) -> Hashable:
        """The notices that keep their order with it. Alarms overtake, and so do cards."""
        if self.topic or self.ts:
            return self.id
        if self.burst and self.address:
            return self.burst, self.address.user or self.address.channel
        return self.address, self.rank is Rank.ALARM, self.parent_id


def destination(address: Address) -> str:
    return str((address.channel if address.thread_ts else address.user) or address.channel)


class Alarm(Row, frozen=True):
    table: ClassVar[str] = "alarms"
    name: str
    subject: str
    text: Text
    raised_at: float
    cleared_at: float | None = None
    tenant: str | None = None  # None is about the hub as a whole

    @property
    def resident(self) -> bool:
        return self.cleared_at is None


class Outbox:
    def __init__(self, model: Model) -> None:
        self.notices = model.tables.add(Notice)
        self.bulletins = Index(self.notices, lambda notice: notice.topic)
        # Messages that have been posted with buttons that will expire.
        self.open_asks = Groups(self.notices, lambda it: bool(it.ts and it.buttons) or None)
        self.unsent = Groups(self.notices, lambda notice: notice.due_at is not None)
        self.bursts = Groups(self.notices, lambda notice: notice.line if notice.burst else None)
        self.replies = Groups(self.notices, lambda notice: notice.parent_id)
        # Others' edits that are being retried. Slack limits edits as one, so bulletins wait.
        self.urgent_edits = set[int]()
        self.elections: dict[int, float] = {}  # when each began that has yet to post its claim
        self.alarms = model.tables.add(Alarm)
        self.alarm = Index(self.alarms, lambda alarm: (alarm.name, alarm.subject))
        self.alarms_named = Groups(self.alarms, lambda alarm: alarm.name)

    def alarms_for(self, tenant: str | None) -> list[Alarm]:
        """The hub's own and this tenant's, oldest first. None is every tenant."""
        ours = (it for it in self.alarms if tenant is None or it.tenant in (None, tenant))
        return sorted(ours, key=lambda alarm: alarm.id)
