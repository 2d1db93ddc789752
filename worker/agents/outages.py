"""Telling a usage limit, bad credentials or an overloaded service from a task's own failure."""

import re
from datetime import datetime, timedelta

from onelane.worker.agents.events import TurnFailed, Unavailable

_STATUSES = frozenset({401, 402, 403, 429, 500, 502, 503, 504, 529})
_SIGNS = re.compile(
    r"(usage|rate|session|weekly|spend(ing)?)[ _-]limit|hit your \w* ?limit|limit reached"
    r"|too many requests|quota (exceeded|exhausted)|(exceeded|exhausted) your [\w ]{0,20}quota"
    r"|insufficient_quota|resource_exhausted|credit balance|out of credits"
    r"|overloaded|high demand|at capacity|service unavailable"
    r"|unauthorized|(invalid|incorrect|missing)[ _](x-)?api[ _-]key|api key not valid"
    r"|authentication[ _](error|failed|required)|failed to authenticate|not logged in|run /login"
    r"|(log|sign) ?in again|token (has )?expired"
    r"|(status|error)( code)?:? (40[123]|429|50[0234]|529)\b",
    re.IGNORECASE,
)
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z])"
_AFTER = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_SPAN}[ ,]*)+)", re.IGNORECASE)
_AT = re.compile(
    r"(?:again|resets?)(?: at)? (?:(\w{3}) (\d+)\w*,(?: (\d{4}))? )?(\d+)(?::(\d\d))? ?([ap]m)",
    re.IGNORECASE,
)


def ending_for(error: str, status: int | None = None) -> TurnFailed | Unavailable:
    """`error` must be the agent's or its service's own words, never the model's or a tool's."""
    if status in _STATUSES or _SIGNS.search(error):
        return Unavailable(error, reset_in(error, datetime.now().astimezone()))
    return TurnFailed(error)


def reset_in(prose: str, now: datetime) -> float | None:
    """Agents give a time of day in this machine's zone."""
    if after := _AFTER.search(prose):
        spans = re.findall(_SPAN, after[1].lower())
        return now.timestamp() + sum(float(count) * _UNITS[unit[0]] for count, unit in spans)
    if not (at := _AT.search(prose)):
        return None
    month, day, year, hour, minute, half = at.groups()
    date = f"{month} {day} {year or now.year}" if month else f"{now:%b %d %Y}"
    time = f"{hour}:{minute or 0}{half}"
    try:
        moment = datetime.strptime(f"{date} {time}", "%b %d %Y %I:%M%p").astimezone()
    except ValueError:
        return None
    moment += timedelta(minutes=1)  # the seconds are left out
    return (moment if month or moment > now else moment + timedelta(days=1)).timestamp()
