"""A change that waits to land, and the ways in which its lease can end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onelane.worker.client.hub import Answer
from onelane.worker.runner.verdict import RunOutcome


class Change(NamedTuple):
    """An integrate lease. `task` is its whole assignment."""

    task: Answer
    landed_before: Mapping[str, str] = {}  # prerequisites' chains, and the commits that it took

    @property
    def lease_id(self) -> int:
        return int(self.task["lease_id"])

    @property
    def name(self) -> str:
        """Its chain's id, which is what people know it by."""
        return str(self.task["chain_id"])

    @property
    def commit(self) -> str | None:
        """What was approved or, in a chain with no review, what the author left."""
        commit: str | None = self.task["approved"] or self.task["commit"]
        return commit

    @property
    def branch(self) -> str:
        return f"onelane/{self.name}"

    @property
    def target(self) -> str | None:
        """None is origin's default branch."""
        target: str | None = self.task["branch"]
        return target

    @property
    def is_fix(self) -> bool:
        return bool(self.task["fixes"])

    @property
    def is_last_stage(self) -> bool:
        """If not, later stages still need its branch."""
        stages: Sequence[str] = self.task["stages"]
        return not stages or stages[-1] == "integrate"


class Conclusion(NamedTuple):
    """An item of a fetch's `results`, less its lease and fence."""

    outcome: RunOutcome
    notes: str
    commit: str | None = None
    pr: int | None = None
    evidence: Answer | None = None
    condition: str | None = None
    final: bool = False
