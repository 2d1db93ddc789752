import pytest

from onelane.worker.landing.change import Change
from onelane.worker.landing.pulls.wording import body_of, title_of


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("Fix #12, and closes: a/b#3", "Fix issue #12, and closes: issue a/b#3"),
        ("RESOLVED GH-4", "RESOLVED issue GH-4"),
        ("fixes https://x.example/a/b/issues/1", "fixes issue https://x.example/a/b/issues/1"),
        ("Prefix #1, and fix the issue  issue", "Prefix #1, and fix the issue issue"),
        ("Ask @acme/all, not ann@x.example", "Ask @\u2060acme/all, not ann@x.example"),
        ("Tidy [skip ci]\n\x00up", "Tidy (skip ci) up"),
        ("Use hunter2hunter2", "Use [secret]"),
        ("x" * 300, "x" * 199 + "…"),
    ],
)
def test_a_title_does_nothing_on_github(given, sent):
    assert title_of(Change({"title": given}), ["hunter2hunter2"]) == sent


def test_a_body_cannot_leave_its_fence():
    body = body_of(Change({"body": "```\n@ann closes #1", "chain_id": "t1"}), [], is_public=False)
    assert body.startswith("````text\n```\n@\u2060ann closes issue #1\n````\n")
    assert body.endswith("\n\nOnelane-Task: t1")


def test_a_public_repository_is_not_shown_what_the_team_wrote():
    body = body_of(Change({"body": "Acme may cancel", "chain_id": "t1"}), [], is_public=True)
    assert "Acme" not in body
    assert body.endswith("Onelane-Task: t1")
