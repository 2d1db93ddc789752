"""Marking a field of a task as one that users give."""

from typing import Literal, NamedTuple


class Given(NamedTuple):
    """Annotate a field of `Task`, `Terms` or `Demand` with this. `fields` derives the rest."""

    help: str
    name: str = ""  # as users spell it, if not as the field is
    text: Literal["word", "name", "line", "text"] = "word"  # how a string is read
    bounds: tuple[int, int] = (0, 1_000_000_000)
    columns: tuple[str, ...] = ()  # what other trackers' files call it
    whole_chain: bool = False  # editing a chain changes it in every stage
