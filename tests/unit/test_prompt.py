from pathlib import Path

import pytest

from onelane.worker.runner.prompt import plain_prompt


@pytest.mark.parametrize(("needs", "is_offered"), [([], True), (["red-main"], False)])
def test_an_author_is_offered_no_change_unless_it_is_a_fixer(needs, is_offered):
    task = {"title": "Mend it", "body": "", "stage": "author", "needs": needs}
    assert ('"no_change"' in plain_prompt(task, "", Path("result.json"))) == is_offered
