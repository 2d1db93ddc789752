"""Events: what happened to what, stored by the transaction that did it, and read from a cursor.

A row for each event would cost a busy hub a fifth of its speed. So events that follow one another,
and are about neighbouring subjects, share a row. One subject's history is then among the rows of
its neighbourhood, which is small however many events there are.
"""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from onelane.bot.core.tables import Row

NEIGHBOURS = 256


class Event(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, tag_field="kind"):
    subject: int  # the id of the row that it happened to


E = TypeVar("E", bound=Event)


class UnsavedRun(msgspec.Struct, frozen=True):
    tenant: str
    neighbourhood: int
    events: list[Event]


class EventRun(Row, frozen=True):
    """Events are numbered in the order of their commits. A run's id is its last one's number."""

    table: ClassVar[str] = "events"

    tenant: str
    neighbourhood: int
    at: float
    events: str  # a JSON list


class Numbered(NamedTuple, Generic[E]):
    number: int
    at: float
    event: E


def as_row(run: UnsavedRun, first: int, now: float) -> EventRun:
    last, events = first + len(run.events) - 1, msgspec.json.encode(run.events).decode()
    return EventRun(last, run.tenant, run.neighbourhood, now, events)


def in_runs(
    runs: Iterable[EventRun], decoder: msgspec.json.Decoder[list[E]], after: int
) -> Iterator[Numbered[E]]:
    for run in runs:
        events = decoder.decode(run.events)
        for number, event in enumerate(events, run.id - len(events) + 1):
            if number > after:
                yield Numbered(number, run.at, event)
