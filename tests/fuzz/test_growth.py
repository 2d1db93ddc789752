"""Inputs that took quadratic or exponential time, at sizes where that would never end.

Nothing is timed here: each is read at once, and a relapse runs into the suite's time limit.
"""

import pytest

from onelane.bot.core.errors import TooLarge
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.commands.tasks.backlog_files import read_records
from tests.fuzz.command import meaning
from tests.fuzz.guard import PUSH, pushes


def test_a_question_about_a_key_with_many_underscores():
    key = "a_" * 150 + "a"
    assert meaning(f"is {key} purple") is None
    assert meaning(f"is {key[-99:]} open") == ("blocker status", {"key": key[-99:]})


def test_a_run_of_backticks():
    with pytest.raises(TooLarge):
        parse(unwrapped("`" * 2_000_000 + "x"))


@pytest.mark.parametrize(
    "line", ["eval $(" * 60 + ")" * 60, "a='eval $a $a'; eval $a"], ids=["nested", "doubling"]
)
def test_a_line_that_unfolds_without_end_is_too_deep_to_read(line):
    with pytest.raises(RecursionError, match="unfolds"):
        pushes(line)


def test_many_here_documents_that_never_close():
    assert pushes(("a <<E\n" + "#\n" * 9) * 20_000 + PUSH) == [["main"]]


def test_a_comment_of_blank_lines():
    blank = "\n" * 500_000
    assert pushes(f"gh pr comment 1 -b '{blank}x'; {PUSH}") == [["main"]]


def test_short_rows_under_a_very_wide_heading():
    content = b"title" + b"," * 500_000 + b"\n" + b"a\n" * 20_000
    assert len(read_records(content, "csv")) == 20_000


def test_tasks_after_another_list_of_that_name():
    content = b'{"x": {"tasks": [%b]}, "tasks": [%b{}]}' % (b" " * 4_000_000, b"{}," * 50_000)
    assert len(read_records(content, "json")) == 50_001
