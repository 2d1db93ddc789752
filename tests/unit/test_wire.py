from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onelane.bot.core.text import for_slack, say
from onelane.bot.ownership.claims import wire

UNTIL = datetime(2026, 9, 16, 21, 45, tzinfo=UTC).timestamp()
TEXT = (
    "BRIDGE CLAIM v1\nlane: ci\nitem: red-main-cc7f32224\nseat: smith\nhuman: Gera\n"
    "state: claimed\nuntil: 2026-09-16T21:45:00+00:00"
)
CLAIM = wire.Claim("red-main-cc7f32224", "smith", "Gera", until=UNTIL)
HEADER, *FIELDS = TEXT.split("\n")


def test_a_claim_is_written_exactly():
    item = wire.item_for("CC7F32224A1B")
    assert wire.write(item, "smith", "Gera", UNTIL + 0.9) == TEXT


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\n".join([HEADER, *reversed(FIELDS)]),
        TEXT.replace("state: claimed", "STATE: Claimed").replace(
            "BRIDGE CLAIM v", "Bridge claim V"
        ),
        TEXT.replace("red-main-cc7f", "RED-MAIN-CC7F"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\n    "),
        TEXT.replace("\n", " "),
        TEXT.replace(" ", "\u00a0"),
        f"```{TEXT}```",
        f"```\n{TEXT}\n```",
        "\n".join(f"&gt; {line}" for line in TEXT.split("\n")),
        "\n".join([f"*{HEADER}*", *("*{}:* `{}`".format(*f.split(": ")) for f in FIELDS)]),
        f"<@U123> heads up\n*Red main*\n{TEXT}",
        f"<@U123> {TEXT}",
        f"{TEXT}\npr: <https://github.invalid/o/r/pull/1>\nnote: previous state: released",
        f"{TEXT}\nstate: claimed",
        TEXT.replace("+00:00", "Z"),
        TEXT.replace("21:45:00+00:00", "16:45:00.000-05:00"),
        TEXT.replace("smith", "<http://smith|smith>"),
    ],
)
def test_a_claim_is_read_generously(text):
    assert wire.read(text) == CLAIM


@pytest.mark.parametrize(
    "text",
    [
        TEXT.rpartition("\n")[0],
        TEXT.replace("2026-09-16T21:45:00+00:00", "in a bit"),
        TEXT.replace("claimed", "paused"),
        TEXT.replace("state: claimed\n", ""),
        TEXT.replace("v1", "v2"),
        TEXT.replace("v1", "v2").replace("claimed", "released"),
        TEXT.replace("claimed", "~released~"),
        TEXT.replace("claimed", "not released"),
        f"{TEXT}\nstate: released",
        f"{TEXT}\nuntil: 2020-01-01T00:00:00Z",
    ],
)
def test_doubt_holds_for_ever(text):
    claim = wire.read(text)
    assert claim.doubt
    assert claim.is_live(UNTIL + 1e9)


@pytest.mark.parametrize("until", ["2999-01-01T00:00:00Z", "whenever", ""])
def test_released_is_free_whatever_its_until(until):
    text = TEXT.replace("claimed", "released").replace("2026-09-16T21:45:00+00:00", until)
    assert not wire.read(text).is_live(0)


def test_an_until_with_no_offset_must_be_past_in_every_zone():
    claim = wire.read(TEXT.replace("+00:00", ""))
    assert (claim.is_live(UNTIL + 12 * 3600 - 1), claim.is_live(UNTIL + 12 * 3600)) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "We post a BRIDGE CLAIM v1 for each incident.",
        TEXT.replace("cc7f32224", "&lt;firstSha&gt;"),
        TEXT.replace("cc7f32224", "<firstSha>"),
        TEXT.replace("cc7f32224", "0badc0ffe"),
        TEXT.replace("red-main-cc7f32224", "docs-refresh"),
        TEXT.replace("CLAIM", "HANDOFF"),
    ],
)
def test_what_is_not_a_red_main_claim(text):
    assert wire.read(text) is None


HOSTILE = st.lists(
    st.sampled_from([*TEXT.split("\n"), "state: released", *"\n\r\u2028 *_<>&`\u200b"])
)


@given(HOSTILE.map("".join) | st.text(), HOSTILE.map("".join) | st.text())
def test_no_value_adds_a_line_or_changes_the_meaning(seat, human):
    text = wire.write(CLAIM.item, seat, human, UNTIL)
    claim = wire.read(text)
    assert len(text.splitlines()) == 7
    assert "<" not in text
    assert (claim.item, claim.released, claim.until) == (CLAIM.item, False, UNTIL)


@given(HOSTILE.map("\n".join), st.integers(0, 12), st.sampled_from(["", "\u200b", "\u2060"]))
def test_users_text_cannot_make_our_words_a_claim(prefix, position, hidden):
    disguised = TEXT[:position] + hidden + TEXT[position:]
    assert wire.read(for_slack(say("Added {} {}", prefix, disguised), {})) is None


@pytest.mark.parametrize(
    "text",
    [
        " ".join([HEADER, *("*" + field.replace(":", ":*", 1) for field in FIELDS)]),
        " ".join([HEADER, *FIELDS, "note: back soon"]),
        "Bridge claim from the night shift\n" + " ".join([HEADER, *FIELDS]),
    ],
)
def test_a_folded_claim_is_read_as_generously_as_any(text):
    assert wire.read(text) == CLAIM


def test_a_value_that_looks_like_a_header_raises_no_doubt():
    assert wire.read(wire.write(CLAIM.item, "smith", "bridge claim v2", UNTIL)).doubt is None
