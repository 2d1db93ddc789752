"""The BRIDGE CLAIM v1 text: written exactly, read generously, and held when in doubt."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone

from msgspec import Struct

from onelane.bot.core.text import INVISIBLE, escape, unescape
from onelane.bot.ownership.claims.annex import Annex, one_line
from onelane.common.api import RED_MAIN

PREFIX = "red-main-"
DUMMY_ITEM = "red-main-0badc0ffe"
CANONICAL_DIGITS = 9

_FIELDS = "lane|item|seat|human|state|until"
_MARKS = " \t*_`>\"'“”‘’•"  # noqa: RUF001
_AUTO_LINK = re.compile(r"<(?:https?://|mailto:|tel:)([^<>|]*)(?:\|([^<>]*))?>")
_HEADER = re.compile(r"(?<![a-z])bridge[ \t*_]+claim(?![a-z])[ \t*_`:]*(v[\d.]*\d)?", re.I)
_FIELD_START = re.compile(rf" (?=[*_`]*(?:(?:{_FIELDS})[*_`]*:|[a-z]+[*_`]*:[*_`]* ))", re.I)
_FIELD = re.compile(rf"({_FIELDS})[ \t*_`]*:(.*)", re.I)
_PLACEHOLDER = re.compile(r"red-main-[<{\[$]")
_NAMED = re.compile(r"red-main-([0-9a-f]{4,64})")
_LAST_ZONE = timezone(timedelta(hours=-12))
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Claim(Struct, frozen=True):
    item: str
    seat: str
    human: str
    released: bool = False
    until: float | None = None
    doubt: str | None = None  # why it cannot be read as free, whatever the time
    annex: Annex | None = None
    is_hold: bool = False  # on a blocker that stops merges, whose key is the item

    @property
    def key(self) -> str:
        return self.item if self.is_hold else RED_MAIN

    def is_live(self, at: float) -> bool:
        if self.doubt is not None:
            return True
        return not self.released and (self.until is None or self.until > at)


def item_for(sha: str) -> str:
    return PREFIX + sha[:CANONICAL_DIGITS].lower()


def sha_of(item: str) -> str | None:
    match = _NAMED.fullmatch(item)
    return match[1] if match else None


def means_red_main(key: str) -> bool:
    return key.replace("_", "-").startswith((RED_MAIN, "redmain"))


def same_commit(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def write(item: str, seat: str, human: str, until: float, *, released: bool = False) -> str:
    fields = {
        "lane": "ci",
        "item": item,
        "seat": seat,
        "human": human,
        "state": "released" if released else "claimed",
        "until": datetime.fromtimestamp(int(until), UTC).isoformat(),
    }
    body = (f"{name}: {escape(one_line(value))}" for name, value in fields.items())
    return "\n".join(["BRIDGE CLAIM v1", *body])


def read(text: str) -> Claim | None:
    """The red-main claim in a Slack message, or None if it makes none."""
    text = as_typed(text)
    header = _HEADER.search(text)
    if header is None:
        return None
    versions, fields = _contents(text[header.start() :])
    item = _claimed_item(fields)
    if item is None:
        return None
    released = _distinct(fields["state"]) == {"released"}
    untils = {instant(value) for value in fields["until"]}
    until = next(iter(untils)) if len(untils) == 1 else None
    doubt = _doubt(versions, fields) or (None if released else _doubt_about_until(untils))
    return Claim(
        item=one_line(item),
        seat=one_line(next(iter(fields["seat"]), "")) or "unnamed",
        human=one_line(next(iter(fields["human"]), "")),
        released=released and doubt is None,
        until=until,
        doubt=doubt,
    )


def as_typed(text: str) -> str:
    """Without what Slack adds to a message."""
    text = unescape(_AUTO_LINK.sub(lambda link: link[2] or link[1], INVISIBLE.sub("", text)))
    return "\n".join(" ".join(line.split()) for line in text.splitlines())


def _contents(text: str) -> tuple[set[str], defaultdict[str, list[str]]]:
    """The versions that its headers give, and its fields. A field's value is never a header."""
    versions: set[str] = set()
    fields = defaultdict(list)
    for line in text.split("\n"):
        parts = [line]
        if not _field(line) and (headers := list(_HEADER.finditer(line))):
            versions.update(header[1].lower() for header in headers if header[1])
            # Slack can fold a message onto one line, which leaves every field beside the header.
            parts = _FIELD_START.split(line[headers[0].end() :])
        for field in filter(None, map(_field, parts)):
            fields[field[1].lower()].append(field[2].strip(_MARKS))
    return versions, fields


def _field(line: str) -> re.Match[str] | None:
    return _FIELD.fullmatch(line.lstrip(_MARKS + "-"))


def _claimed_item(fields: defaultdict[str, list[str]]) -> str | None:
    items = _distinct(fields["item"]) - {""}
    if not items:
        return "unnamed" if fields["state"] and fields["until"] else None
    claimed = (item for item in items if item.startswith("red-main"))
    real = (i for i in claimed if not _PLACEHOLDER.match(i) and not i.startswith(DUMMY_ITEM))
    return min(real, default=None)


def _doubt(versions: set[str], fields: defaultdict[str, list[str]]) -> str | None:
    if versions != {"v1"}:
        return "its version is not v1"
    for name, values in fields.items():
        if name != "until" and len(_distinct(values)) > 1:
            return f"it gives `{name}` twice, differently"
    if _distinct(fields["state"]) not in ({"claimed"}, {"released"}):
        return "its `state` is neither claimed nor released"
    return None


def _doubt_about_until(untils: set[float | None]) -> str | None:
    if len(untils) > 1:
        return "it gives `until` twice, differently"
    return "its `until` is missing or unreadable" if untils <= {None} else None


def instant(value: str) -> float | None:
    try:
        moment = datetime.fromisoformat(value.upper())
    except ValueError:
        return None
    # With no offset, it has passed only when it has passed in every time zone.
    instant = moment.replace(tzinfo=moment.tzinfo or _LAST_ZONE).timestamp()
    return min(max(instant, 0.0), _END_OF_TIME)


def _distinct(values: list[str]) -> set[str]:
    return {value.lower() for value in values}
