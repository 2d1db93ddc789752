"""Time zones, as people type them."""

from functools import cache
from zoneinfo import available_timezones

from onelane.bot.core.errors import Invalid


def zone_named(typed: str) -> str:
    """Its full name. The city alone will do."""
    wanted = typed.strip("`.").lower().replace(" ", "_")
    names = (it for it in _known() if f"/{it.lower()}".endswith(f"/{wanted}"))
    if (name := min(names, key=lambda it: it.lower() != wanted, default=None)) is None:
        raise Invalid("I know no time zone “{}”. Name one such as Europe/Berlin.", typed)
    return name


@cache
def _known() -> list[str]:
    return sorted(available_timezones())
