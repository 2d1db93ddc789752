"""When a schedule is next due.

Triggers only ever see UTC. A time of day is found on the wall clock and then placed in its zone, so
one that daylight saving repeats comes once, and one that it skips comes an hour late.
"""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger
from msgspec import Struct

from onelane.bot.core.text import TIME_UNITS
from onelane.bot.schedules import cron

_SECOND = timedelta(seconds=1)
_LONGEST_SHIFT = 3 * 3600  # of any zone's clocks


class Recurrence(Struct, frozen=True, omit_defaults=True):
    zone: str
    start: int  # nothing is due before it, and an interval counts from it
    seconds: int = 0
    cron: str = ""  # in place of an interval

    @property
    def every(self) -> str:
        """As `--every` takes it."""
        unit = next(unit for unit, size in TIME_UNITS.items() if not self.seconds % size)
        return self.cron or f"{self.seconds // TIME_UNITS[unit]}{unit}"

    def after(self, moment: float) -> float:
        if self.seconds and moment < self.start:
            return self.start
        whole, zone = max(math.floor(moment), self.start - 1), ZoneInfo(self.zone)
        if self.cron:
            return _on_the_wall(*cron.parse(self.cron), zone, whole)
        if self.seconds % TIME_UNITS["d"]:  # only whole days keep their time of day
            zone = ZoneInfo("UTC")
        first = datetime.fromtimestamp(self.start, zone).replace(tzinfo=UTC)
        trigger = IntervalTrigger(seconds=self.seconds, start_date=first, timezone=UTC)
        return _on_the_wall(trigger, False, zone, whole)


def _on_the_wall(trigger: BaseTrigger, is_hourly: bool, zone: ZoneInfo, after: int) -> float:
    """What is due in every hour is due in a repeated hour too."""
    moments = (after, after + _LONGEST_SHIFT) if is_hourly else (after,)
    offsets = {datetime.fromtimestamp(it, zone).utcoffset() or timedelta() for it in moments}
    found: list[float] = []
    for offset in offsets:
        wall, later = datetime.fromtimestamp(after, UTC) + offset, list[float]()
        while not later:
            wall = trigger.get_next_fire_time(None, wall + _SECOND)
            first, second = (wall.replace(tzinfo=zone, fold=it).timestamp() for it in (0, 1))
            passes = (first, second) if is_hourly and second > first else (first,)
            later = [it for it in passes if it > after]
        found += later
    return min(found)
