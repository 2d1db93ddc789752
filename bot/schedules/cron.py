"""Cron lines, with cron's own meaning, as APScheduler's triggers.

APScheduler counts weekdays from Monday, and wants both the day of the month and the weekday to
match. Cron counts from Sunday, and takes either.
"""

import calendar
import re
from datetime import UTC
from functools import lru_cache
from typing import NamedTuple

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import shortened

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_ITEM = re.compile(r"(?:[*?]|(\w{1,3})(?:-(\w{1,3}))?)(?:/([0-9]{1,2}))?", re.ASCII)
_LEAP_YEAR = 2028


class _CronField(NamedTuple):
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()

    def values(self, text: str) -> set[int]:
        return {value for item in text.split(",") for value in self._span(item)}

    def _span(self, item: str) -> range:
        if not (match := _ITEM.fullmatch(item)):
            raise self._wrong(item)
        first, last, step = match.groups()
        start = self._number(first) if first else self.low
        end = self._number(last) if last else start if first and not step else self.high
        if self.names is WEEKDAYS and start > end == 0:  # such as fri-sun
            end = self.high
        if start > end or not 0 < int(step or 1) <= self.high:
            raise self._wrong(item)
        return range(start, end + 1, int(step or 1))

    def _number(self, word: str) -> int:
        if word in self.names:
            return self.low + self.names.index(word)
        if not (word.isdigit() and self.low <= int(word) <= self.high):
            raise self._wrong(word)
        return int(word)

    def _wrong(self, item: str) -> Invalid:
        return Invalid(
            "A cron line's {} is from {} to {}, as in `*`, `1,3`, `1-5` or `*/2`, not “{}”.",
            *(self.name, self.low, self.high, shortened(item, 40)),
        )


_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day of the month", 1, 31),
    _CronField("month", 1, 12, MONTHS),
    _CronField("weekday", 0, 7, WEEKDAYS),
)


class CronLine(NamedTuple):
    trigger: BaseTrigger  # in UTC, which stands for any zone's wall clock
    is_hourly: bool


@lru_cache(2_048)
def parse(line: str) -> CronLine:
    if len(texts := line.split()) != len(_FIELDS):
        raise Invalid(
            "A cron line has five fields (minute, hour, day, month, weekday), and `{}` has {}.",
            *(shortened(line, 80), len(texts)),
        )
    minutes, hours, days, months, weekdays = map(_CronField.values, _FIELDS, texts)
    times = {"minute": _listed(minutes), "hour": _listed(hours), "month": _listed(months)}
    by_date = {"day": _listed(days)}
    by_weekday = {"day_of_week": ",".join({WEEKDAYS[it % 7] for it in weekdays})}
    has_date = min(days) <= max(calendar.monthrange(_LEAP_YEAR, it)[1] for it in months)
    if texts[2][0] not in "*?" and texts[4][0] not in "*?":
        choices = [by_date, by_weekday] if has_date else [by_weekday]
    elif has_date:
        choices = [by_date | by_weekday]
    else:
        raise Invalid("`{}` would never run: none of its months has such a day.", line)
    triggers = [CronTrigger(**times, **it, timezone=UTC) for it in choices]
    return CronLine(OrTrigger(triggers), len(hours) == 24)


def _listed(values: set[int]) -> str:
    if len(values) == max(values) - min(values) + 1:
        return f"{min(values)}-{max(values)}"
    return ",".join(map(str, sorted(values)))
