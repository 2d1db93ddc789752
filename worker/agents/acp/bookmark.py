"""What the hub keeps of a conversation, so that a later turn can resume it."""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self


class Bookmark(NamedTuple):
    session: str
    # A session is tied to its folder. From another, opencode would work in the first.
    place: str
    # An agent gives its cost for the whole session, and a turn must be charged only its own part.
    dollars: float = 0.0

    @classmethod
    def of(cls, session: str, folder: Path) -> Self:
        return cls(session, sha256(bytes(folder)).hexdigest()[:8])

    @classmethod
    def read(cls, text: str) -> Self:
        session, place, dollars = text.rsplit(":", 2)
        return cls(session, place, float(dollars))

    def is_for(self, folder: Path) -> bool:
        return self.place == self.of(self.session, folder).place

    def __str__(self) -> str:
        return f"{self.session}:{self.place}:{self.dollars:.6f}"
