"""Reading an argument's value, as a person typed it or as JSON carried it, for every door."""

import re
import reprlib
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

import msgspec

from onelane.bot.core.errors import Invalid, TooLarge
from onelane.bot.core.text import TIME_UNITS, shortened
from onelane.handlers.commands.base.declare import Arg, Kind

LONGEST_WORD = 200
LONGEST_LINE = 500
LONGEST_TEXT = 65_536
MOST_WORDS = 10_000

_WRAPPING = "`*'\"“”‘’()"  # noqa: RUF001
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_INTEGER = re.compile(r"([-+]?(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+))(?:\.00?)?")
_SCIENTIFIC = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?[eE][-+][0-9]{2}")  # as spreadsheets write it
_DOLLARS = re.compile(r"\$?((?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)(?:\.[0-9]+)?|\.[0-9]+)")
_TIDY_WORD = re.compile(rf"[a-z0-9_-]{{1,{LONGEST_WORD}}}")  # most of a large import or batch
_SHA = re.compile(r"(?:https?://\S+/commits?/|red-main-)?([0-9a-f]{7,64})(?:[/?#]\S*)?")
_PULL = re.compile(r"(?:#|pr[-#]?)?(\d{1,9})|https?://\S+/pull/(\d{1,9})(?:[/?#]\S*)?")
_TS = re.compile(r"(?:https?://\S+/p)?([0-9]{10})\.?([0-9]{6})(?:\?\S*)?")
_SPAN = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|m|h|d|w)(?:ec|econd|in|inute|r|our|ay|eek)?s?")
_LONGEST_SPAN = 100 * 365 * 86400


def read_value(arg: Arg, raw: object, now: float) -> object:
    reader = _READERS.get(arg.kind)
    value = reader(arg, raw) if reader else _moment(arg, raw, now)
    if arg.choices and value not in arg.choices:
        for item in value if isinstance(value, tuple) else (value,):
            if item not in arg.choices:
                raise _wrong(arg, item, "one of " + ", ".join(arg.choices))
    return value


def _wrong(arg: Arg, raw: object, expected: str) -> Invalid:
    text = raw if isinstance(raw, str) else reprlib.repr(raw)  # JSON can nest past `str`'s reach
    shown = shortened(_UNSTORABLE.sub("?", text), 80)
    return Invalid("{} must be {}, not “{}”.", _label(arg), expected, shown)


def _label(arg: Arg) -> str:
    return arg.name.upper() if arg.positional else arg.option


def _string(arg: Arg, raw: object, limit: int) -> str:
    if isinstance(raw, bool) or not isinstance(raw, str | int):
        raise _wrong(arg, raw, "text")
    text = str(raw)
    if len(text) > limit:
        raise TooLarge("{} has {} characters; the limit is {}.", _label(arg), len(text), limit)
    if _UNSTORABLE.search(text):
        raise _wrong(arg, raw, "valid Unicode with no NUL")
    return text


def _bare(arg: Arg, raw: object, limit: int = LONGEST_WORD) -> str:
    """Without the backticks, quotes and closing punctuation that people put around a word."""
    return _string(arg, raw, limit).strip().lstrip(_WRAPPING).rstrip(_WRAPPING + ".,;!?")


def _matched(arg: Arg, raw: object, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
    if match := pattern.fullmatch(_bare(arg, raw, 2_000).lower()):
        return match
    raise _wrong(arg, raw, expected)


def _flag(arg: Arg, raw: object) -> bool:
    if isinstance(raw, bool):
        return raw
    word = _bare(arg, raw).lower()
    if word not in ("true", "yes", "false", "no"):
        raise _wrong(arg, raw, "true or false")
    return word in ("true", "yes")


def _integer(arg: Arg, raw: object) -> int:
    low, high = arg.bounds
    number = raw if type(raw) is int else _as_integer(arg, raw)
    if number is None or not low <= number <= high:
        raise _wrong(arg, raw, f"a whole number from {low:,} to {high:,}")
    return number


def _as_integer(arg: Arg, raw: object) -> int | None:
    if isinstance(raw, float) and raw.is_integer():
        return int(raw)
    # A spreadsheet writes -1 as (1), so here brackets are not mere wrapping.
    if isinstance(raw, str) and "(" not in raw:
        digits = _bare(arg, raw).replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
        if match := _INTEGER.fullmatch(digits):
            return int(match[1].replace(",", ""))
        if _SCIENTIFIC.fullmatch(digits) and (exact := Fraction(digits)).denominator == 1:
            return exact.numerator
    return None


def _dollars(arg: Arg, raw: object) -> float:
    low, high = (cents / 100 for cents in arg.bounds)
    amount = raw
    if isinstance(raw, str) and "(" not in raw and (match := _DOLLARS.fullmatch(_bare(arg, raw))):
        amount = float(match[1].replace(",", ""))
    if isinstance(amount, bool) or not isinstance(amount, int | float) or not low <= amount <= high:
        raise _wrong(arg, raw, f"dollars, from {low:g} to {high:,.0f}, such as 5 or 0.50")
    return float(amount)


def _word(arg: Arg, raw: object) -> str:
    if type(raw) is str and (raw in arg.choices or _TIDY_WORD.fullmatch(raw)):
        return raw
    word = unicodedata.normalize("NFKC", _bare(arg, raw))  # so that what looks alike is alike
    word = _bare(arg, word, LONGEST_TEXT)  # and so is a full-width mark at its end
    if not word or any(mark in word for mark in " `,;") or not word.isprintable():
        raise _wrong(arg, raw, "one word")
    return _string(arg, word.lower(), LONGEST_WORD)  # lower case can be longer


def _words(arg: Arg, raw: object) -> tuple[str, ...]:
    if not isinstance(raw, list | tuple):
        raw = _string(arg, raw, LONGEST_TEXT).replace(",", " ").split()
    if len(raw) > MOST_WORDS:
        raise TooLarge("{} has {} items; the limit is {}.", _label(arg), len(raw), MOST_WORDS)
    return tuple(dict.fromkeys(_word(arg, item) for item in raw))


def _name(arg: Arg, raw: object) -> str:
    word = _word(arg, raw)
    person = word.startswith("@") and re.fullmatch(r"@[UW][A-Z0-9_]+", _bare(arg, raw))
    return person[0] if person else word


def _line(arg: Arg, raw: object) -> str:
    if line := " ".join(_string(arg, raw, LONGEST_LINE).split()):
        return line
    raise Invalid("{} is empty.", _label(arg))


def _pairs(arg: Arg, raw: object) -> dict[str, Any]:
    if isinstance(raw, dict):
        return raw
    text = _string(arg, raw, LONGEST_TEXT).strip()
    if text.startswith("{"):
        return dict(_data(arg, text))
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise _wrong(arg, raw, "key=value pairs, separated by commas")
    return {_word(arg, key): value.strip() for key, _, value in pairs}


def _data(arg: Arg, raw: object) -> Any:
    try:
        return msgspec.json.decode(raw) if isinstance(raw, str) else raw
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _wrong(arg, raw, f"JSON ({error})") from error


def _sha(arg: Arg, raw: object) -> str:
    expected = "a commit's sha (7 or more hex digits) or its URL"
    if isinstance(raw, str) and "/pull/" in raw:
        expected += " (a fix's pull request goes to `redmain pr`)"
    return _matched(arg, raw, _SHA, expected)[1]


def _pull(arg: Arg, raw: object) -> int:
    match = _matched(arg, raw, _PULL, "a pull request's number or URL")
    return int(match[1] or match[2])


def _url(arg: Arg, raw: object) -> str:
    url = _bare(arg, raw, 2_000)
    if not re.fullmatch(r"https?://\S+", url):
        raise _wrong(arg, raw, "a link that starts with https://")
    return url


def _span(arg: Arg, raw: object) -> float:
    match = _matched(arg, raw, _SPAN, "a length of time, such as 30m, 2h or 7d")
    if (seconds := float(match[1]) * TIME_UNITS[match[2]]) > _LONGEST_SPAN:
        raise _wrong(arg, raw, "under 100 years")
    return seconds


def _moment(arg: Arg, raw: object, now: float) -> float:
    text = _bare(arg, raw)
    if _SPAN.fullmatch(text.lower()):
        return now + _span(arg, text)
    expected = "a time to come: a length such as 2h, or a date with its zone, 2030-01-31T17:00Z"
    try:
        at = datetime.fromisoformat(text.upper())
    except ValueError:
        raise _wrong(arg, raw, expected) from None
    if at.tzinfo is None or not now < at.timestamp() < datetime(9999, 1, 1, tzinfo=UTC).timestamp():
        raise _wrong(arg, raw, expected)
    return at.timestamp()


def _when(arg: Arg, raw: object) -> str:
    """Its stars are cron's, so they are not taken for bold type."""
    words = _string(arg, raw, LONGEST_WORD).replace("\\*", "*").split()
    if text := " ".join(words).strip(_WRAPPING.replace("*", " ")).rstrip(".,;!"):
        return text
    raise Invalid("{} is empty. {}", _label(arg), arg.help)


def _ts(arg: Arg, raw: object) -> str:
    return ".".join(_matched(arg, raw, _TS, "a message's ts, or a link to it").groups())


_READERS: dict[Kind, Callable[[Arg, object], object]] = {
    Kind.FLAG: _flag,
    Kind.INTEGER: _integer,
    Kind.DOLLARS: _dollars,
    Kind.WORD: _word,
    Kind.WORDS: _words,
    Kind.NAME: _name,
    Kind.LINE: _line,
    Kind.TEXT: lambda arg, raw: _string(arg, raw, LONGEST_TEXT),
    Kind.PAIRS: _pairs,
    Kind.DATA: _data,
    Kind.SHA: _sha,
    Kind.PULL: _pull,
    Kind.URL: _url,
    Kind.WHEN: _when,
    Kind.SPAN: _span,
    Kind.TS: _ts,
}
