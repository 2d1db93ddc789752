"""The CLAIM reader: nothing is free by accident, and a claim reads the same however it is typed."""

import re
import zlib
from contextlib import nullcontext

from onelane.bot.core.text import for_slack, plain, say
from onelane.bot.ownership.claims import wire

ITEM, UNTIL = "red-main-cc7f32224", 1_800_000_000
CLEAN = wire.write(ITEM, "smith", "Gera", UNTIL)
SEEDS = [
    CLEAN,
    CLEAN.replace("claimed", "released"),
    CLEAN.replace("\n", " "),
    f"<@U1> look\n```{CLEAN}\nuntil: 2027-W02-5T08:00\nstate: paused```",
    "&gt; *bridge claim* v2\r\n&gt; _item_: red-main-&lt;sha&gt;\r\nseat: <http://a.io|a.io>",
]
WORDS = [
    *("BRIDGE CLAIM v1", "bridge ", "claim", "item: ", "red-main-", "state: ", "released"),
    *("until: ", "0001-01-01", "9999-12-31T23:59", "+23:59", "Z", "seat: ", "<http://", "|", ">"),
    *("&amp;", "&lt;", "\n", "\r", "\u2028", "\u200b", "\xa0", "*", "`", "_", " ", "1", "v1."),
]
HABITS = [
    lambda text: "\n".join([*text.split("\n")[:1], *reversed(text.split("\n")[1:])]),
    lambda text: text + "\nnote: back soon",
    lambda text: re.sub(r"(?m)^\w+:", lambda name: name[0].upper(), text),
    lambda text: re.sub(r"(?m)^\w+:", r"*\g<0>*", text),
    lambda text: re.sub(r"(?m)(?<=: ).*", r"`\g<0>`", text),
    lambda text: text.replace("BRIDGE CLAIM v1", "*Bridge Claim V1*"),
    lambda text: text.replace("\n", " "),
    lambda text: re.sub(r"(?m)^", "&gt;   ", text),
    lambda text: f"```{text}```",
    lambda text: f"<@U1> Bridge claim from the night shift\n{text}",
    lambda text: text.replace(" ", "\xa0"),
    lambda text: text.replace("\n", " \r\n"),
]


def checker():
    return nullcontext(check)


def check(data):
    text = data.decode(errors="replace")
    is_free_only_when_it_says_so(text)
    no_value_changes_our_claim(text)
    our_replies_are_never_claims(text)
    habits_change_nothing(zlib.crc32(data))


def is_free_only_when_it_says_so(text):
    if (claim := wire.read(text)) is None:
        return
    assert all(it.isprintable() and len(it) <= 100 for it in (claim.item, claim.seat, claim.human))
    assert claim.released or claim.until is not None or claim.doubt
    if claim.released:
        contradicted = wire.read(f"{text}\nstate: claimed")
        assert contradicted.doubt
        assert contradicted.is_live(float("inf"))


def no_value_changes_our_claim(text):
    claim = wire.read(wire.write(ITEM, text, text[::-1], UNTIL))
    assert (claim.item, claim.until, claim.released, claim.doubt) == (ITEM, UNTIL, False, None)


def our_replies_are_never_claims(text):
    reply = say("{}", text)
    assert plain(reply) == text
    assert "<" not in for_slack(reply, {})
    assert wire.read(for_slack(say("{}\nitem: {}", text, ITEM), {})) is None


def habits_change_nothing(choice):
    text = CLEAN
    for bit, habit in enumerate(HABITS):
        text = habit(text) if choice >> bit & 1 else text
    claim = wire.read(text)
    assert claim, text
    assert (claim.item, claim.seat, claim.until, claim.doubt) == (ITEM, "smith", UNTIL, None), text
