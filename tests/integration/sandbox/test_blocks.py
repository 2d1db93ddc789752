import pytest

from onelane.sandbox.slack import block_problems, view_problems


def plain(length):
    return {"type": "plain_text", "text": "x" * length}


def button(**fields):
    return {"type": "button", "text": plain(1)} | fields


def actions(*elements):
    return [{"type": "actions", "elements": list(elements)}]


def menu(count, label):
    options = [{"text": plain(label), "value": str(n)} for n in range(count)]
    return actions({"type": "static_select", "options": options})


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        (50, lambda n: [{"type": "divider"}] * n),
        (3000, lambda n: [{"type": "section", "text": plain(n)}]),
        (10, lambda n: [{"type": "section", "fields": [plain(1)] * n}]),
        (2000, lambda n: [{"type": "section", "fields": [plain(n)]}]),
        (150, lambda n: [{"type": "header", "text": plain(n)}]),
        (10, lambda n: [{"type": "context", "elements": [plain(1)] * n}]),
        (255, lambda n: [{"type": "divider", "block_id": "x" * n}]),
        (25, lambda n: actions(*[button()] * n)),
        (75, lambda n: actions(button(text=plain(n)))),
        (2000, lambda n: actions(button(value="x" * n))),
        (100, lambda n: menu(n, 1)),
        (75, lambda n: menu(1, n)),
    ],
)
def test_a_limit_admits_its_value_and_no_more(limit, build):
    assert block_problems(build(limit)) == []
    assert f"is over {limit}" in block_problems(build(limit + 1))[0]


@pytest.mark.parametrize(
    "blocks",
    [
        ["text"],
        [{"type": "carousel-of-cats"}],
        [{"type": "section"}],
        [{"type": "section", "text": plain(0)}],
        [{"type": "section", "text": "bare"}],
        [{"type": "header", "text": {"type": "mrkdwn", "text": "x"}}],
        [{"type": "divider", "block_id": "same"}] * 2,
        actions(),
        actions(button(style="default")),
        actions(button(action_id="same"), button(action_id="same")),
    ],
)
def test_malformed_blocks_are_reported(blocks):
    assert block_problems(blocks)


@pytest.mark.parametrize(
    "change",
    [
        {"title": plain(25)},
        {"private_metadata": "x" * 3001},
        {"blocks": [{"type": "divider"}] * 101},
        {"blocks": [{"type": "section", "text": plain(3000)}] * 90},
        {"blocks": [{"type": "input", "label": plain(1), "element": {"type": "datepicker"}}]},
    ],
)
def test_a_view_has_limits_of_its_own(change):
    modal = {"type": "modal", "title": plain(24), "blocks": [{"type": "divider"}] * 100}
    assert view_problems(modal) == []
    assert len(view_problems(modal | change)) == 1
