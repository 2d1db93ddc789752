"""How a call to Slack can go wrong."""

from enum import Enum, auto

UNREACHABLE = "Slack is unreachable"
UNANSWERED = "Slack did not answer"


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
