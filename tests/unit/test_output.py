import pytest

from onelane.handlers.cli.up.wording import line_for
from onelane.worker.runner.output import Transcript


@pytest.mark.parametrize("padding", range(3))
def test_the_end_of_a_long_output_begins_with_a_whole_line_or_letter(padding):
    lines, one_line = Transcript([]), Transcript([])
    lines.say("naïve €€€€€€€€\n" * 2_000 + "x" * padding)
    one_line.say("€" * 9_000 + "x" * padding)
    assert lines.tail[:5] == lines.answer[:5] == "naïve"
    assert one_line.tail[0] == one_line.answer[0] == "€"


def test_up_does_not_show_finished_imports_as_new_work():
    task = {"id": "abc", "title": "Paint", "stages": [], "terms": {}}
    event = {"kind": "added", "by": "token:local", "details": {"state": "done"}, "at": 0}
    assert line_for(event, task).text == "abc  Paint: added, as already done"
