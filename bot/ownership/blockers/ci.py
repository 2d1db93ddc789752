"""All that ownership knows of CI. Whatever watches a branch supplies these live views."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol


class CiStatus(Protocol):
    @property
    def read_at(self) -> float | None: ...

    @property
    def is_readable(self) -> bool: ...

    @property
    def has_verdict(self) -> bool: ...

    @property
    def is_red(self) -> bool: ...

    @property
    def doubt(self) -> str | None:
        """Why CI cannot say that the branch is green, as when a signal matches nothing."""

    @property
    def projects(self) -> tuple[str, ...]: ...

    @property
    def has_merged_fix(self) -> bool:
        """Whether a fix has merged, and CI has yet to speak of it."""


@dataclass(frozen=True)
class Ci:
    statuses: Mapping[int, CiStatus] = field(default_factory=dict)  # by branch

    def of(self, branch_id: int | None) -> CiStatus | None:
        return None if branch_id is None else self.statuses.get(branch_id)

    def will_decide(self, branch_id: int | None) -> bool:
        """Whether CI, rather than a lane, is the one to say if main is red."""
        status = self.of(branch_id)
        return status is not None and status.is_readable
