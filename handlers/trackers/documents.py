"""A file, parsed only as far as a reader asks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from json import JSONDecodeError, JSONDecoder
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks.imports.tracker_words import plainly
from onelane.handlers.commands.tasks import backlog_files
from onelane.handlers.trackers.items import fault

T = TypeVar("T")

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_ROWS_ABOVE_HEADINGS = 5
# No tracker writes these, so a file that has one was written for Onelane.
_OWN_FIELDS = frozenset(("after", "needs", "stages", "depends_on", "deps", "last_stage"))


@dataclass(slots=True)
class TableRow:
    """Its headings are in lower case, and may repeat."""

    line: int
    cells: dict[str, list[str]]

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, ("",))[0]

    def all(self, heading: str) -> list[str]:
        return self.cells.get(heading, [])

    def words(self, heading: str) -> list[str]:
        return re.findall(r"[^\s,;]+", " ".join(self.all(heading)))


@dataclass
class Document:
    text: str
    format: str
    path: Path | None  # None is standard input

    @cached_property
    def first_object(self) -> dict[str, Any]:
        """Empty if there is none for a tracker's reader to look at."""
        if self.format in ("json", "jsonl"):
            with suppress(Invalid):  # Onelane's own reader reports it
                for _, first in self.objects():
                    return first if _OWN_FIELDS.isdisjoint(first) else {}
        return {}

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """With their lines, whether they come one to a line, in a list, or in a list per page."""
        text, decoder = self.text, JSONDecoder(parse_float=_as_written)
        line, counted, end, depth = 1, 0, 0, 0
        while gap := _BETWEEN_OBJECTS.match(text, end):
            depth += gap[0].count("[") - gap[0].count("]")
            line, counted = line + text.count("\n", counted, gap.end()), gap.end()
            if counted == len(text):
                break
            try:
                found, end = decoder.raw_decode(text, counted)
            except JSONDecodeError as error:
                at = line if self.format == "jsonl" else error.lineno
                raise fault(at, f"not JSON ({error.msg})") from None
            except (RecursionError, ValueError):
                raise fault(line, "a value is too long, or too deeply nested") from None
            if not isinstance(found, dict):
                raise fault(line, "each item must be an object")
            yield line, found
        if depth:
            raise fault(line, "a list is not closed, so the file may have been cut short")

    def has_columns(self, *required: str) -> bool:
        return any(it.issuperset(required) and _OWN_FIELDS.isdisjoint(it) for it in self._openings)

    def rows(self, *required: str) -> Iterator[TableRow]:
        """Those below the first row that has these headings."""
        headings: list[str] = []
        for line, cells in backlog_files.csv_rows(self.text):
            if not headings:
                words = [*map(plainly, cells)]
                headings = words if set(words).issuperset(required) else []
                continue
            row = TableRow(line, {})
            for heading, cell in zip_longest(headings, cells, fillvalue=""):
                if cell := backlog_files.unguarded(cell).strip():
                    if not heading:
                        raise fault(line, "a cell has no heading. Quote text that has commas")
                    row.cells.setdefault(heading, []).append(cell)
            yield row

    @cached_property
    def _openings(self) -> list[set[str]]:
        found: list[set[str]] = []
        if self.format == "csv":
            with suppress(Invalid):  # whichever reader takes the file reports it
                for _, cells in islice(backlog_files.csv_rows(self.text), _ROWS_ABOVE_HEADINGS):
                    found.append(set(map(plainly, cells)))
        return found


def _as_written(number: str) -> int | str:
    """The id 12.10 is not 12.1."""
    return int(number[:-2]) if number.endswith(".0") else number


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shaped(place: int | str, raw: object, shape: type[T]) -> T:
    """A null is taken for a field that is absent."""
    if isinstance(raw, dict):
        raw = {name: value for name, value in raw.items() if value is not None}
    try:
        return msgspec.convert(raw, shape, strict=False)
    except msgspec.ValidationError as error:
        raise fault(place, str(error).replace("`$.", "`")) from None
