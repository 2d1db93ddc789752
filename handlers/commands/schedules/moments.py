"""`--at`, as people type it. The text is in lower case, and no longer names a zone."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import TIME_UNITS
from onelane.bot.schedules.cron import MONTHS, WEEKDAYS
from onelane.handlers.commands.base.time_words import MONTH, UNIT, WEEKDAY
from onelane.handlers.commands.base.zones import local_time

_LONGEST_SECONDS = 100 * 365 * TIME_UNITS["d"]
_AMOUNT = re.compile(rf"([0-9]{{1,9}}(?:\.[0-9]+)?|an?(?= )) ?({UNIT})(?![a-z])(?: and | )?")
_ISO = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}(?:[t ][0-9].*)?")
_CLOCK = re.compile(
    r"(?<![\w:.-])(?:at )?(?:(?P<word>noon|midday|midnight)|(?P<hour>[0-9]{1,2})"
    r"(?=[:.][0-9]| ?[ap]\.?m\b)(?:[:.](?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?)(?![^\s,])"
)
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?: (?P<year>[0-9]{4}))?"
_DATES = (
    re.compile(rf"(?P<month>{MONTH}) {_DAY}{_YEAR}"),
    re.compile(rf"{_DAY} (?P<month>{MONTH}){_YEAR}"),
    re.compile(r"(?P<year>[0-9]{4})[-/](?P<month>[0-9]{1,2})[-/](?P<day>[0-9]{1,2})"),
)
_DAYS_AHEAD = {"today": 0, "tomorrow": 1, "yesterday": -1}


def length_of(text: str) -> float | None:
    """The seconds in 90s, 1h30m or "2 hours"."""
    if not text or _AMOUNT.sub("", text):
        return None
    amounts = _AMOUNT.findall(text)
    seconds = sum((1 if n[0] == "a" else float(n)) * TIME_UNITS[unit[0]] for n, unit in amounts)
    if seconds > _LONGEST_SECONDS:
        raise Invalid("“{}” is over 100 years.", text)
    return seconds


def split_clock(text: str) -> tuple[str, time | None]:
    """The rest of the text, and the time of day that it had."""
    if not (match := _CLOCK.search(text)):
        return text, None
    rest = " ".join(f"{text[: match.start()]} {text[match.end() :]}".split())
    if match["word"]:
        return rest, time(0 if match["word"] == "midnight" else 12)
    hour, minute, second = (int(match[it] or 0) for it in ("hour", "minute", "second"))
    if hour not in (range(1, 13) if match["half"] else range(24)) or max(minute, second) > 59:
        raise Invalid("There is no time of day “{}”.", match[0].strip())
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    return rest, time(hour, minute, second)


def moment_of(text: str, zone: str, now: float) -> float:
    if text == "now":
        return now
    if (seconds := length_of(re.sub(r"^in |^\+| from now$", "", text))) is not None:
        return now + seconds
    local = _iso(text) or _spelt_out(text, datetime.fromtimestamp(now, ZoneInfo(zone)))
    if not 1970 < local.year < 9000:
        raise Invalid("“{}” is in the year {}. Give a time to come.", text, local.year)
    at = local.timestamp() if local.tzinfo else _placed(local, zone)
    if at <= now:
        raise Invalid(
            "{} is in the past: it is now {}. Give a time to come, or `now`.",
            *(local_time(at, zone), local_time(int(now), zone)),
        )
    return at


def _iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.upper()) if _ISO.fullmatch(text) else None
    except ValueError:
        return None  # it may yet be a date, and then a time such as 9am


def _spelt_out(text: str, now: datetime) -> datetime:
    rest, clock = split_clock(text)
    day = " ".join(it for it in rest.replace(",", " ").split() if it not in ("on", "this"))
    if (dates := _dates_for(day, now.date())) is None:
        raise _unreadable(text, day)
    if clock is None:
        raise Invalid("“{}” needs a time of day, such as “{} 9am”.", text, text)
    if day and "midnight" in text:
        raise Invalid("“{}” could be the start of that day or its end. Say 00:00 or 23:59.", text)
    times = [datetime.combine(it, clock) for it in dates]
    return next((it for it in times if it > now.replace(tzinfo=None)), times[-1])


def _dates_for(day: str, today: date) -> list[date] | None:
    """What the words could mean, soonest first."""
    if not day:
        return [today, today + timedelta(1)]
    if day in _DAYS_AHEAD:
        return [today + timedelta(_DAYS_AHEAD[day])]
    if re.fullmatch(WEEKDAY, day):
        ahead = (WEEKDAYS.index(day[:3]) - today.isoweekday()) % 7
        return [today + timedelta(ahead), today + timedelta(ahead + 7)]
    if not (match := next(filter(None, (it.fullmatch(day) for it in _DATES)), None)):
        return None
    name = match["month"]
    month = int(name) if name.isdigit() else MONTHS.index(name[:3]) + 1
    try:
        found = date(int(match["year"] or today.year), month, int(match["day"]))
        # Yesterday's date is likelier a slip than a plan for next year.
        is_next_years = not match["year"] and today - found > timedelta(30)
        return [found.replace(year=today.year + 1) if is_next_years else found]
    except ValueError:
        raise Invalid("There is no date “{}”.", day) from None


def _unreadable(text: str, day: str) -> Invalid:
    if re.fullmatch(r"[0-9]+", text):
        return Invalid(
            "“{}” could be a time of day or a wait. Write it like 09:00, 9pm or 90s.", text
        )
    if re.fullmatch(r"[0-9]{1,2}[/.-][0-9]{1,2}(?:[/.-][0-9]+)?", day):
        return Invalid("In “{}”, either number could be the month. Write it like 2030-01-31.", day)
    if re.fullmatch(rf"next (?:{WEEKDAY})", day):
        return Invalid("“{}” could be in either week. Leave out “next”, or give the date.", day)
    return Invalid(
        "--at must be a time such as 9am, tomorrow 09:00, 2h or 2030-01-31T17:00, not “{}”.", text
    )


def _placed(local: datetime, zone: str) -> float:
    first, second = (local.replace(tzinfo=ZoneInfo(zone), fold=it) for it in (0, 1))
    shown = f"{local:%Y-%m-%d %H:%M}"
    if first.timestamp() > second.timestamp():
        raise Invalid("There is no {} in {}: the clocks skip it. Choose another time.", shown, zone)
    if first.timestamp() < second.timestamp():
        raise Invalid(
            "{} comes twice in {}, as the clocks go back. Say {} or {}.",
            *(shown, zone, first.isoformat(timespec="minutes"), second.isoformat("T", "minutes")),
        )
    return first.timestamp()
