"""A fixer with no worktree has fixed nothing until its work has left its checkout."""

from unittest.mock import Mock

import pytest

from onelane.worker.runner.fixer import FixWatch

COMMIT = "git commit -q --allow-empty -m Fix"
THEIRS = (
    "git -C ../seed commit -q --allow-empty -m New && git -C ../seed push -q ../origin.git main"
)


@pytest.mark.parametrize(
    ("line", "by_a_script", "by_an_agent"),
    [
        ("true", False, False),
        (COMMIT, False, False),
        (f"{THEIRS} && {COMMIT} && ! git push", False, False),
        (f"{THEIRS} && git pull", False, False),
        (f"{COMMIT} && git push origin HEAD:fix/main", True, False),
        (f"{COMMIT} && git push", True, True),
        (f"git remote remove origin && {COMMIT}", True, True),
    ],
)
async def test_what_counts_as_a_fix(machine, checkout, line, by_a_script, by_an_agent):
    machine.git(checkout, "push", "origin", "HEAD:earlier")
    watch = FixWatch(Mock(pr=None), Mock(), None)
    assert (await machine.run("sh", "-c", line, cwd=checkout)).code == 0
    found = [watch.findings(is_from_agent=it).has_work for it in (False, True)]
    assert found == [by_a_script, by_an_agent]
