"""A run's output, in the pieces in which it arrived."""

from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Row


class LogChunk(Row, frozen=True):
    """It is never in memory."""

    table: ClassVar[str] = "log_chunks"
    task: int
    lease: int
    agent: str
    at: float
    starts: int  # this and `ends` count the bytes that the run has printed
    ends: int
    place: int  # the weight of all of the run's earlier chunks, kept or not
    weight: int  # the room that it takes
    text: str


class Extent(Struct, frozen=True):
    """A chunk without its text."""

    id: int
    ends: int
    place: int
    weight: int


class LogTotal(Row, frozen=True):
    """The weight of every chunk that is kept. There is one row, which each new chunk changes."""

    table: ClassVar[str] = "log_totals"
    weight: int


class Logs:
    def __init__(self, model: Model) -> None:
        self.totals = model.tables.add(LogTotal)
