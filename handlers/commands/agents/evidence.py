"""What a lease's holder leaves with it, for whoever works next."""

from typing import Any

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks.terms import Evidence
from onelane.common.redaction import redacted, redacted_within
from onelane.handlers.commands.base.binding import Group
from onelane.handlers.commands.base.nested import storable

_SHA_LENGTHS = (40, 64)


class Said(Group, frozen=True, kw_only=True):
    notes: str | None = None
    branch: str | None = None
    commit: str | None = None
    pr: int | None = None
    evidence: dict[str, Any] | None = None

    def as_evidence(self) -> Evidence | None:
        if not (self.notes or self.branch or self.commit or self.pr or self.evidence):
            return None
        if self.commit and len(self.commit) not in _SHA_LENGTHS:
            raise Invalid("--commit must be a full sha. `git rev-parse {}` gives it.", self.commit)
        notes, data = self.notes and redacted(self.notes), storable("evidence", self.evidence)
        return Evidence(self.branch, self.pr, notes, redacted_within(data), self.commit)
