"""What the allocator keeps about its own decisions, and about what went wrong."""

from enum import IntEnum, StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.tables import Row
from onelane.bot.scheduling.reasons import Code
from onelane.bot.tasks.terms import Demand


class Unmatched(Struct, frozen=True):
    """Like tasks that a round left waiting, and how many agents each reason ruled out."""

    demand: Demand
    tasks: int
    first: str
    stopped_by: list[Code]
    agents: dict[Code, int]


class Rejection(Struct, frozen=True):
    """A pick that the claim refused. It means that the allocator disagreed with itself."""

    task_id: str
    agent: str
    reasons: list[Code]


class Round(Row, frozen=True):
    """Its assignments are the `assigned` leases that follow `first_lease`, inclusive."""

    table: ClassVar[str] = "rounds"
    tenant: str
    version: int
    started_at: float
    seconds: float
    ready: int
    free_slots: int
    first_lease: int
    assigned: int
    rejected: int
    unused_slots: int  # left free although a runnable task could have used them
    hit_limit: bool
    waiting: dict[Code, int]
    unmatched: list[Unmatched]
    rejections: list[Rejection]


class Level(IntEnum):
    WATCHING = 0
    WARNING = 1
    CRITICAL = 2


class Signal(Row, frozen=True):
    """An episode of work that is not moving."""

    table: ClassVar[str] = "signals"
    tenant: str
    subject: str  # `mismatch`; `stranded:` and a stage; or `lock:` and an exclusive resource
    task_id: str  # one task that shows it
    started_at: float
    level: Level = Level.WATCHING
    ended_at: float | None = None
    holder: str | None = None  # of a lock: the agent that has it
    told: str | None = None  # of a lock: the one person who hears of it

    @property
    def resident(self) -> bool:
        return self.ended_at is None


class Condition(StrEnum):
    CHECKOUT = auto()  # missing or stale
    DIRTY_SOURCE = auto()
    MISSING_COMMAND = auto()  # or runtime layer
    EXPIRED_PROBE = auto()
    STALE_DEPLOYMENT = auto()
    CREDENTIALS = auto()


class Observation(Row, frozen=True):
    """Something that can be repaired on one agent, seen while it prepared for one project."""

    table: ClassVar[str] = "observations"
    tenant: str
    agent: int
    project: str
    condition: Condition
    detail: str
    task_id: str
    seen_at: float
    times: int = 1
    preparation: int | None = None  # the task that was queued to repair it
    resolved_at: float | None = None

    @property
    def resident(self) -> bool:
        return self.resolved_at is None


class Strike(Row, frozen=True):
    """A recent quick failure. Enough of them together look like a quota wall."""

    table: ClassVar[str] = "strikes"
    tenant: str
    task: int
    agent: int
    project: str
    needs: tuple[str, ...]
    struck_at: float
