"""What a lease's holder leaves with it, for whoever works next."""

from typing import Any

from onelane.bot.tasks.terms import Evidence
from onelane.handlers.commands.base.binding import Group
from onelane.handlers.commands.base.nested import storable


class Said(Group, frozen=True, kw_only=True):
    notes: str | None = None
    branch: str | None = None
    pr: int | None = None
    evidence: dict[str, Any] | None = None

    def as_evidence(self) -> Evidence | None:
        if not (self.notes or self.branch or self.pr or self.evidence):
            return None
        return Evidence(self.branch, self.pr, self.notes, storable("evidence", self.evidence))
