"""What a way of landing is: pushing, or pull requests."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from onelane.worker.landing.change import Change


class Progress(NamedTuple):
    """For `why`. The numbers are leases."""

    queue: Sequence[int] = ()  # in the order that they would land
    verifying: Sequence[Sequence[int]] = ()  # for each run under way, those in it


class Mode(Protocol):
    """It ends leases, and asks before it moves a branch, through the lander's `HeldLeases`."""

    def advance(self, changes: Sequence[Change]) -> Progress:
        """Do what can be done now for the changes that are held, in the allocator's order.

        It is called on one thread, after any news and at least once a second, even with no
        changes. One that is missing since the last call has been lost or concluded. It may block,
        since leases are renewed on another thread.
        """

    def close(self) -> None:
        """Leave nothing running. What is still held is handed back afterwards."""
