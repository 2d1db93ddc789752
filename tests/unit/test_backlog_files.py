import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onelane.bot.core.errors import Invalid
from onelane.handlers.commands.tasks.backlog_files import (
    FORMATS,
    LINE,
    format_of,
    read_records,
    write_records,
)


@pytest.mark.parametrize(
    ("format", "content", "lines"),
    [
        ("csv", b'id,title\na,"A"\nb,B', [2, 3]),
        ("csv", b"\xef\xbb\xbf\r\nid;title;\r\n\r\na;A;\r\n;;\r\nb;B;\r\n", [4, 6]),
        ("csv", b"id\ttitle\ra\tA\rb\tB\r", [2, 3]),
        ("csv", b"id,title\na,A,\t\nb,B", [2, 3]),
        ("csv", b"sep=;\nid;title\na;A\nb;B\n", [3, 4]),
        ("jsonl", b'{"id":"a","title":"A"}\r\n\r\n{"id":"b","title":"B"}', [1, 3]),
        ("json", b'[\n{"id":"a",\n"title":"A"},\n\n{"id":"b","title":"B"}]', [2, 5]),
        ("json", b'{"v":[1],\n"tasks": [{"id":"a","title":"A"},\n{"id":"b","title":"B"}]}', [2, 3]),
    ],
)
def test_records_are_the_same_however_the_file_was_saved_and_know_their_lines(
    format, content, lines
):
    records = read_records(content, format)
    assert [record.pop(LINE) for record in records] == lines
    assert records == [{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]


@pytest.mark.parametrize(
    ("format", "content", "error"),
    [
        ("csv", b'title\nA\n"never closed\nB\n', "Line 3: unexpected end"),
        ("csv", b"title\nA\nfix a, then b\n", "Line 3: a cell has no heading"),
        ("csv", b"title,title\nA,B\n", "Line 1: two columns"),
        ("csv", b"title\ncaf\xe9\n", "Line 2: this is not UTF-8"),
        ("jsonl", b'{"title":"A"}\n{"title":\n', "Line 2: not JSON"),
        ("json", b'[\n{"title":"A"},\n7]', "Line 3: each task must be an object"),
        ("json", b'{"items": []}', "expected a list of tasks"),
        ("json", b"[" * 100_000, "too deeply nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_names_its_line(format, content, error):
    with pytest.raises(Invalid, match=error):
        read_records(content, format)


@given(st.text(" \t\r\n=+-@'\",;aé\u2028", min_size=1), st.sampled_from(FORMATS))
def test_any_text_reads_back_and_is_never_a_formula(text, format):
    content = write_records([{"id": "a", "body": text}], format)
    assert read_records(content, format)[0]["body"] == text
    if format == "csv":
        _, row = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        assert not row[-1].startswith(tuple("=+-@\t\r"))


def test_the_format_comes_from_the_suffix():
    assert [format_of(name) for name in ("a.CSV", "a.ndjson")] == ["csv", "jsonl"]
    with pytest.raises(Invalid, match="must end in"):
        format_of("backlog.xlsx")


def test_a_bad_byte_after_a_byte_order_mark_is_placed_on_its_own_line():
    with pytest.raises(Invalid, match="Line 2: this is not UTF-8"):
        read_records(b"\xef\xbb\xbftitle\n\xe9", "csv")


def test_the_heading_alone_chooses_the_delimiter_when_lines_end_in_carriage_returns():
    [record] = read_records(b"title;needs\rA;x,y,z,w\r", "csv")
    assert record == {"title": "A", "needs": "x,y,z,w", LINE: 2}
