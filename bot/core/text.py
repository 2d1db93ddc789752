"""Words for people, in which users' text can only ever be text.

`Text` is Slack's markup: `&`, `<` and `>` are entities, so angle brackets appear only where this
module put them. Each door turns it into its own form with `for_slack` or `plain`.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import LiteralString

from onelane.common.printable import shortened as shortened

COMMANDS = ("redmain", "blocker", "allocate")
TIME_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")  # its target, and its label
INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")

_COMMAND_IN_TEMPLATE = re.compile(rf"`/({'|'.join(COMMANDS)})\b")
_COMMAND = re.compile(r"</(\w+)>")
_CLAIM_HEADER = re.compile(
    r"({})[\W_]+({})".format(*(f"{INVISIBLE.pattern}*".join(w) for w in ("bridge", "claim"))),
    re.IGNORECASE,
)
_PERSON = re.compile(r"@[UW][A-Z0-9_]+")


class Text(str):
    """Markup that is safe to send. Build it with `say`."""

    __slots__ = ()


def say(template: LiteralString, *values: object) -> Text:
    """Fill each `{}` with a value, escaped unless it is already `Text`.

    A command in the template, such as `/redmain report` in backticks, is respelled by each door.
    """
    return Text(_mark_commands(template).format(*map(_as_text, values)))


def command(line: str) -> Text:
    """A command that is not known until run time, such as "redmain report"."""
    group, space, rest = line.partition(" ")
    return Text(f"`</{group}>{space}{escape(rest)}`") if group in COMMANDS else say("`{}`", line)


def joined(parts: Iterable[object], separator: LiteralString = ", ") -> Text:
    return Text(separator.join(_as_text(part) for part in parts if part != ""))


def lines(*parts: object) -> Text:
    return joined(parts, "\n")


def who(name: str) -> Text:
    """A lane or account. A person's is `@` and their Slack id, which shows as their name."""
    return Text(f"<{name}>") if _PERSON.fullmatch(name) else say("{}", name)


def link(url: str, label: object) -> Text:
    if not url.startswith(("https://", "http://")):
        return say("{}", label)
    return Text(f"<{escape(url).replace('|', '%7C')}|{_as_text(label)}>")


def permalink(workspace_url: str, channel: str, ts: str) -> str:
    return f"{workspace_url}archives/{channel}/p{ts.replace('.', '')}"


def moment(at: float, zone: tzinfo = UTC) -> Text:
    """A time that Slack shows in each reader's zone, and other doors in this one."""
    fallback = f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M:%S} {zone}"
    return Text(f"<!date^{int(at)}^{{date_short_pretty}} {{time}}|{fallback}>")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def escape(raw: str) -> str:
    return raw.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(markup: str) -> str:
    return markup.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def for_slack(text: Text, commands: Mapping[str, str]) -> str:
    """`commands` maps `redmain` and its peers to what this reader should type."""
    respelled = _COMMAND.sub(lambda match: commands[match[1]], text)
    # Whatever a user typed, no reader of the board may take our words for a claim.
    return _CLAIM_HEADER.sub(r"\1 (quoted) \2", respelled)


def plain(text: Text) -> str:
    """For a terminal or a JSON field."""
    return unescape(TAG.sub(_plain_tag, _COMMAND.sub(r"onelane \1", text)))


def _plain_tag(match: re.Match[str]) -> str:
    target, label = match.groups()
    if label is None:
        return str(target)
    return str(label) if target.startswith("!") or label == target else f"{label} ({target})"


def _as_text(value: object) -> str:
    return value if isinstance(value, Text) else escape(str(value))


@cache
def _mark_commands(template: str) -> str:
    return _COMMAND_IN_TEMPLATE.sub(r"`</\1>", escape(template))
