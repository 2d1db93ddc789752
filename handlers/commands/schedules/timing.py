"""From `--at`, `--every` and `--zone` to a start, or to a recurrence."""

import math
import re
from datetime import time
from typing import NamedTuple

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules import cron
from onelane.bot.schedules.recurrence import Recurrence
from onelane.bot.stats.readers import Readers
from onelane.handlers.commands.base.binding import Group
from onelane.handlers.commands.base.time_words import CRON_FIELD, WEEKDAY, ZONE
from onelane.handlers.commands.base.zones import zone_named
from onelane.handlers.commands.schedules import moments

_ZONE = re.compile(rf"(?<!\S)(?:(?:cron_)?tz=(\S+)|({ZONE}))(?!\S)")
_LENGTHS = {"hourly": "1h", "daily": "1d", "weekly": "1w"}
# The last three fields of a cron line.
_NICKNAMES = {
    **dict.fromkeys(("@daily", "@midnight"), "* * *"),
    "@weekly": "* * sun",
    **dict.fromkeys(("@monthly", "monthly"), "1 * *"),
    **dict.fromkeys(("@yearly", "@annually", "yearly"), "1 1 *"),
}
_DAYS = {
    **dict.fromkeys(("day", "daily", "night", "nightly", "morning"), "*"),
    **dict.fromkeys(("weekday", "weekdays"), "mon-fri"),
    **dict.fromkeys(("weekend", "weekends"), "sat,sun"),
}


class When(Group, frozen=True):
    at: str | None = None
    every: str | None = None
    zone: str | None = None


class Timetable(NamedTuple):
    zone: str
    start: float | None
    recurrence: Recurrence | None = None


def timetable_for(txn: Transaction, actor: Actor, when: When) -> Timetable | None:
    """None is for a task that is to run once, and now."""
    if when.at is None and when.every is None:
        if when.zone:
            raise Invalid("--zone goes with --at or --every.")
        return None
    reader = txn.model[Readers].of_person.get(actor.account)
    return read(when, str(reader.zone) if reader else "UTC", txn.now)


def read(when: When, usual_zone: str, now: float) -> Timetable:
    (at, at_zone), (every, every_zone) = (
        _split_zone((it or "").lower()) for it in (when.at, when.every)
    )
    if at_zone and every_zone and at_zone != every_zone:
        raise Invalid("--at is in {} and --every in {}. Name one zone.", at_zone, every_zone)
    zone = at_zone or every_zone or (zone_named(when.zone) if when.zone else usual_zone)
    if when.every is None:
        return Timetable(zone, moments.moment_of(at, zone, now))
    every = every.removeprefix("every ")
    if at and _days_of(every) and not moments.split_clock(at)[0]:
        every, at = f"{every} {at}", ""  # `--every monday --at 9am` is one phrase
    start = moments.moment_of(at, zone, now) if at else None
    if seconds := _interval(every):
        first = math.floor(start) if start else math.ceil(now + seconds)
        return Timetable(zone, None, Recurrence(zone, first, seconds))
    cron.parse(line := _as_cron(every))
    return Timetable(zone, None, Recurrence(zone, math.floor(start or now + 1), cron=line))


def _split_zone(text: str) -> tuple[str, str | None]:
    """Such as "9am utc", into its time and its zone."""
    if not (match := _ZONE.search(text)):
        return text, None
    rest = f"{text[: match.start()]} {text[match.end() :]}"
    return " ".join(rest.split()), zone_named(match[1] or match[2])


def _interval(every: str) -> int | None:
    text = f"{every}s" if every.isdigit() else _LENGTHS.get(every, every)
    if (seconds := moments.length_of(text)) is None:
        seconds = moments.length_of(f"1 {text}")  # such as "hour"
    if seconds is not None and seconds < 1:
        raise Invalid("--every must be at least a second, not “{}”.", every)
    return None if seconds is None else round(seconds)


def _as_cron(every: str) -> str:
    if every == "@hourly":
        return "0 * * * *"
    rest, clock = moments.split_clock(every)
    if days := _days_of(rest):
        if clock is None and rest not in _NICKNAMES:
            raise Invalid("“{}” needs a time of day, such as `--every {} 9am`.", every, every)
        if (clock := clock or time()).second:
            raise Invalid("A schedule's time of day is in whole minutes, unlike “{}”.", every)
        return f"{clock.minute} {clock.hour} {days}"
    if " " in every and all(re.fullmatch(CRON_FIELD, it) for it in every.split()[:2]):
        return every
    raise Invalid(
        "--every must be a length of time such as 2h, days such as `weekday 9am`, or a cron line "
        "such as `0 9 * * 1-5`, not “{}”.",
        every,
    )


def _days_of(text: str) -> str | None:
    """The last three fields of a cron line."""
    if text in _NICKNAMES:
        return _NICKNAMES[text]
    if text in _DAYS:
        return f"* * {_DAYS[text]}"
    listed = ",".join(it for it in re.split(r"[, ]+", text) if it not in ("and", ""))
    if re.fullmatch(rf"(?:{WEEKDAY})(?:[,-](?:{WEEKDAY}))*", listed):
        return "* * " + re.sub(r"(\w{3})\w*", r"\1", listed)
    return None
