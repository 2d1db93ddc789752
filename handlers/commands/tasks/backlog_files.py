"""Backlog files as records, and back: JSON, JSON Lines and CSV. It imports little, for the CLI.

# Backlog files

A file is UTF-8 or UTF-16: `.csv`, `.tsv`, `.jsonl`, or `.json` holding a list or
`{"tasks": [...]}`. `-` is standard input or output. Its columns are the options of `task add`, and
these:

| Column | Also read as | Holds |
|---|---|---|
| `id` | `task_id` | One word, which any command then takes |
| `title`, `body` | `name`, `summary`; `description` | |
| `after` | `depends_on`, `dependencies`, `deps`, `blocked_by` | Ids, or 4 or more characters |
| `state` | `status` | `open`, `done`, `failed` or `cancelled` |
| `held`, `hold` | | True; or the reason |
| `last_stage` | | For a stage, the id of its chain's last |
| `starts_at` | | An ISO time with an offset |
| `needs`, `attempts` | `capabilities`; `max_attempts` | |

A record is known by its `id`, or else by its content. `--update` never changes a task's state or
hold. Running tasks are exported as open, without attempts or evidence. In CSV, a cell that a
spreadsheet would run gets a leading apostrophe, which import removes.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from pathlib import PurePath
from typing import Any

from onelane.bot.core.errors import Invalid

FORMATS = ("json", "jsonl", "csv")
LINE = "_line"  # where a record began, for the hub's errors
LEFT_OUT = "_left_out"  # what a tracker's record is, if it is not work

Record = dict[str, Any]

_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_CHECKLISTS = (".md", ".markdown")
_LIST_START = re.compile(r'\s*\[|.*?"tasks"\s*:\s*\[', re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
# A spreadsheet would run such a cell. A leading apostrophe makes it text, and reading removes it.
_FORMULA = re.compile(r"'*[\s=+\-@]")
_EXCEL_HINT = re.compile(r"\Asep=.")
_NO_HEADING = "a cell has no heading. Start with one row of headings, and quote text with commas"
_LONGEST_CELL = 1_000_000

# `json.loads` and `json.dumps` would make a new coder for every record.
_from_json = json.JSONDecoder(parse_constant=str).decode  # NaN is not JSON: the hub gets its name
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def format_of(name: str) -> str:
    if (found := _SUFFIXES.get(PurePath(name).suffix.lower())) is None:
        raise Invalid("{} must end in .json, .jsonl or .csv, or be given a `--format`.", name)
    return found


def format_to_import(name: str) -> str:
    return "md" if PurePath(name).suffix.lower() in _CHECKLISTS else format_of(name)


def decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))  # PowerShell saves UTF-16
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _malformed(line, "this is not UTF-8. Save the file as UTF-8") from None


def read_records(content: bytes, format: str) -> list[Record]:
    return records_in(decoded(content), format)


def records_in(text: str, format: str) -> list[Record]:
    if format != "jsonl" and not text.strip():
        raise _malformed(1, "the file is empty")
    return list({"json": _json, "jsonl": _json_lines, "csv": _csv}[format](text))


def write_records(records: Sequence[Record], format: str) -> bytes:
    if format == "csv":
        return _as_csv(records).encode("utf-8-sig")  # without the mark, Excel misreads accents
    rows = map(_to_json, records)
    if format == "jsonl":
        return "".join(f"{row}\n" for row in rows).encode()
    return ("[\n" + ",\n".join(rows) + "\n]\n").encode()


def _json(text: str) -> Iterator[Record]:
    document = _parsed(text, 1)
    items = document.get("tasks") if isinstance(document, dict) else document
    if not isinstance(items, list) or (start := _LIST_START.match(text)) is None:
        raise _malformed(1, 'expected a list of tasks, or {"tasks": [...]}')
    yield from map(_record, items, _item_lines(text, start.end()))


def _item_lines(text: str, end: int) -> Iterator[int]:
    """The line on which each item of a list begins, without end."""
    decoder, counted, line = json.JSONDecoder(), 0, 1
    while True:
        begin = gap.end() if (gap := _BETWEEN_ITEMS.match(text, end)) else end
        line, counted = line + text.count("\n", counted, begin), begin
        yield line
        try:
            end = decoder.raw_decode(text, begin)[1]
        except (RecursionError, ValueError):  # another "tasks" came first: lines are only a guide
            yield from repeat(line)


def _json_lines(text: str) -> Iterator[Record]:
    for line, row in enumerate(io.StringIO(text, newline=None), start=1):
        if row.strip():
            yield _record(_parsed(row.rstrip(), line), line)


def _csv(text: str) -> Iterator[Record]:
    columns: list[str] = []
    for line, cells in csv_rows(text):
        if columns:
            yield _row(columns, cells, line)
        else:
            columns = _columns(cells, line)


def csv_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with the line on which it begins."""
    csv.field_size_limit(_LONGEST_CELL)
    text = _EXCEL_HINT.sub("", text)
    heading = text.lstrip().partition("\n")[0].partition("\r")[0]
    delimiter = max(",;\t", key=heading.count)  # spreadsheets choose it by the user's locale
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _malformed(line, f"{error}. Check its quotation marks") from None


def _columns(cells: list[str], line: int) -> list[str]:
    columns = [unguarded(cell).strip() for cell in cells]
    if len(set(named := list(filter(None, columns)))) < len(named):
        raise _malformed(line, "two columns have the same heading. Rename one")
    return columns


def _row(columns: list[str], cells: list[str], line: int) -> Record:
    record: Record = {}
    for column, cell in zip(chain(columns, repeat("")), cells, strict=False):
        if cell.strip() and not column:
            raise _malformed(line, _NO_HEADING)
        if cell and column:
            record[column] = unguarded(cell)
    return record | {LINE: line}


def _parsed(text: str, first_line: int) -> Any:
    try:
        return _from_json(text)
    except json.JSONDecodeError as error:
        raise _malformed(first_line + error.lineno - 1, f"not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise _malformed(first_line, "a value is too long, or too deeply nested") from None


def _record(item: object, line: int) -> Record:
    if not isinstance(item, dict):
        raise _malformed(line, "each task must be an object, with a title")
    return item | {LINE: line}


def _as_csv(records: Sequence[Record]) -> str:
    columns = dict.fromkeys(["id", "title", *(name for record in records for name in record)])
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([_cell(record.get(name, "")) for name in columns] for record in records)
    return out.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return _to_json(value)
    if isinstance(value, list):
        value = ",".join(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _malformed(line: int, problem: str) -> Invalid:
    return Invalid("Line {}: {}. Nothing was changed.", line, problem)
