"""What every reader produces: a tracker's items, in terms that all trackers share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks.imports.tracker_words import ItemState
from onelane.bot.tasks.source import BacklogSource, digest

MOST_LINKS = 1_000_000


_DIGITS = re.compile(r"(\d{1,18})")


@dataclass(slots=True)
class TrackerItem:
    place: int | str  # a line, or words that say where it is
    id: str
    title: str
    status: str  # in its tracker's words
    state: ItemState
    body: str = ""
    comments: str = ""
    priority: int | str | None = None  # from -2 to 2, or its tracker's word
    assignee: str | None = None
    after: list[str] = field(default_factory=list)
    after_all: Sequence[str] = ()  # more of the same, in a list that many items share
    after_parts_of: tuple[str, ...] = ()
    parent: str | None = None
    hold: str | None = None  # a reason that its status does not give
    is_outsiders: bool | None = False  # its author has no write access. None is not known
    left_out: str | None = None  # what it is, if it is not work: a noun, such as EPIC
    updated: str = ""  # in ISO 8601, or it is ignored
    details: dict[str, Any] = field(default_factory=dict)


class TrackerExport(NamedTuple):
    source: BacklogSource
    items: list[TrackerItem]  # in the order in which their tracker would have them done
    cancelled_work_blocks: bool = False


def sections(description: str | None, *titled: tuple[str, str | None]) -> str:
    parts = (f"## {heading}\n\n{text.strip()}" for heading, text in titled if text and text.strip())
    return paragraphs(((description or "").strip(), *parts))


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def counting_order(id: str) -> list[str | int]:
    """A sort key by which 2 comes before 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(_DIGITS.split(id))]


def check_links(item: TrackerItem, so_far: int) -> None:
    """When one group waits for another, each of its items waits for each of the other's."""
    if so_far > MOST_LINKS:
        raise fault(item.place, f"there are over {MOST_LINKS:,} dependencies. Split the file")


def set_apart(item: TrackerItem) -> None:
    """For one of several items with one id, in a kind of file where that is common."""
    item.hold = f"several items have the id {item.id}"
    item.id += f"-{digest(item.title)[:6]}"


def where(place: int | str) -> str:
    return f"line {place}" if isinstance(place, int) else place


def fault(place: int | str, problem: object) -> Invalid:
    at = where(place)
    return Invalid("{}: {}. Nothing was changed.", at[:1].upper() + at[1:], problem)
