"""What people have yet to be told, and which alarms are open."""

from typing import Any, ClassVar

from onelane.bot.core.actors import Address
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.core.text import Text
from onelane.bot.messaging.buttons import Button

Blocks = list[dict[str, Any]]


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


class Alarm(Row, frozen=True):
    table: ClassVar[str] = "alarms"
    name: str
    subject: str
    text: Text
    raised_at: float
    cleared_at: float | None = None

    @property
    def resident(self) -> bool:
        return self.cleared_at is None


class Outbox:
    def __init__(self, model: Model) -> None:
        self.notices = model.tables.add(Notice)
        self.bulletins = Index(self.notices, lambda notice: notice.topic)
        # Others' edits that are being retried. Slack limits edits as one, so bulletins wait.
        self.urgent_edits = set[int]()
        self.alarms = model.tables.add(Alarm)
        self.alarm = Index(self.alarms, lambda alarm: (alarm.name, alarm.subject))
        self.alarms_named = Groups(self.alarms, lambda alarm: alarm.name)
