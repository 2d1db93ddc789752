"""Time zones, as people type them, and times in words that state theirs."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import shortened

_UTC = ("utc", "gmt", "z")
_WINTER_ONLY = ("est", "mst")  # the database has them, without the summer time that people mean


def zone_named(typed: str) -> str:
    """Its full name. The city alone will do."""
    wanted = typed.strip("`.").lower().replace(" ", "_")
    if wanted in _UTC:
        return "UTC"
    if wanted in _WINTER_ONLY or (name := _names().get(wanted)) is None:
        raise Invalid(
            "I know no time zone “{}”. Name one such as Europe/Berlin or America/New_York.",
            shortened(typed, 80),
        )
    return name


def local_time(at: float, zone: str) -> str:
    local = datetime.fromtimestamp(at, ZoneInfo(zone))
    return f"{local:%a %Y-%m-%d %H:%M}{f':{local:%S}' if local.second else ''} {zone}"


@cache
def _names() -> dict[str, str]:
    names = sorted(available_timezones() - {"localtime"}, reverse=True)
    cities = {name.rpartition("/")[2].lower(): name for name in names}
    return cities | {name.lower(): name for name in names}
