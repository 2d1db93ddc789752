"""How a call to Slack can go wrong."""

from enum import Enum, auto

from onelane.common import certificates

UNREACHABLE = "Slack is unreachable"
UNANSWERED = "Slack did not answer"
UNTRUSTED = f"Slack's {certificates.UNTRUSTED}"  # followed by why, and what to do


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
        return self.fault is Fault.UNCLEAR or self.error == "ratelimited" or is_silence(self.error)

    @property
    def is_untrusted(self) -> bool:
        return self.error.startswith(UNTRUSTED)


def is_silence(error: str | None) -> bool:
    """Whether a call that failed with this error heard nothing from Slack."""
    return (error or "").startswith((UNREACHABLE, UNANSWERED, UNTRUSTED))
