"""What the protocol asks of Slack, and how a call can go wrong."""

from enum import Enum, auto

from msgspec import Struct

UNREACHABLE = "Slack is unreachable"
UNANSWERED = "Slack did not answer"


class Read(Struct, frozen=True):
    """Every top-level message since `oldest`, and those of `refetch` that still exist."""

    started_at: float
    oldest: str
    refetch: tuple[str, ...]
    thorough: bool


class Post(Struct, frozen=True):
    posting_id: int
    text: str


class Edit(Struct, frozen=True):
    posting_id: int
    ts: str
    text: str
    until: float
    releases: bool


class Idle(Struct, frozen=True):
    seconds: float


Call = Read | Post | Edit


class Fault(Enum):
    NOT_NOW = auto()  # it had no effect, and may work later
    UNCLEAR = auto()  # it may have landed, or may yet
    GONE = auto()  # the message does not exist
    REFUSED = auto()  # it had no effect, and trying again will not help


class CallFailed(Exception):
    def __init__(
        self,
        fault: Fault,
        error: str,
        retry_after: float | None = None,
        needed_scope: str | None = None,
    ) -> None:
        super().__init__(error)
        self.fault = fault
        self.error = error
        self.retry_after = retry_after
        self.needed_scope = needed_scope

    @property
    def is_outage(self) -> bool:
        """Whether Slack failed, as opposed to saying no."""
        return self.fault is Fault.UNCLEAR or self.error in (UNREACHABLE, "ratelimited")
