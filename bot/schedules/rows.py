"""Schedules, and the record of each time that one added its task."""

from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row
from onelane.bot.schedules.recurrence import Recurrence
from onelane.bot.tasks.rows import Task


class LastOccurrence(Struct, frozen=True):
    due_at: float
    task_id: str  # which stands for its chain
    stages: tuple[int, ...]
    is_excused: bool = False  # a member has resumed the schedule since


class Schedule(Row, frozen=True):
    table: ClassVar[str] = "schedules"
    key: str  # the id that users see
    tenant: str
    owner: Actor  # as they were when they added it. See `standing`
    draft: Task
    stages: tuple[str, ...]  # if none, its project's at the time
    recurrence: Recurrence
    planned_at: float  # when `next_at` was worked out
    next_at: float | None  # None while it is paused
    pause_reason: str | None = None  # as `Text`
    last: LastOccurrence | None = None
    skipped: int = 0  # since the last, because that was unfinished


class Occurrence(Row, frozen=True):
    """The database takes only one for each schedule and time."""

    table: ClassVar[str] = "occurrences"
    schedule: int
    due_at: float
    task: int


class Schedules:
    def __init__(self, model: Model) -> None:
        self.table = model.tables.add(Schedule)
        self.named = Index(self.table, attrgetter("tenant", "key"))
        self.of_tenant = Groups(self.table, lambda it: it.tenant)
        self.of_owner = Groups(self.table, lambda it: (it.tenant, it.owner.account))
        self._deadlines = Deadlines(self.table, attrgetter("next_at"))
        self.overdue = deque[tuple[int, float | None]]()  # ids, and when they fell due
        self.latest_plan = 0.0
        self.table.watch(self._changed)

    def collect(self, due: Callable[[float], bool]) -> None:
        self.overdue.extend((it.id, it.next_at) for it in self._deadlines.passed(due))

    def _changed(self, old: Schedule | None, new: Schedule | None) -> None:
        if new is not None:
            self.latest_plan = max(self.latest_plan, new.planned_at)
