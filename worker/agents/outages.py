"""Telling a usage limit, bad credentials or an overloaded service from a task's own failure."""

import re
from datetime import datetime, timedelta

from onelane.worker.agents.events import Outage, RestCause, TurnFailed

_STATUSES: dict[int | None, RestCause] = {
    **dict.fromkeys((401, 403, 404), "credentials"),  # the last, for a model that it may not use
    **dict.fromkeys((402, 429), "limit"),
    **dict.fromkeys((500, 502, 503, 504, 529), "overloaded"),
}
_STATUS = re.compile(r"(?:status|error|rejected)(?: code)?:? \(?(\d{3})\b", re.IGNORECASE)
_SIGNS: dict[RestCause, str] = {
    "limit": r"(usage|rate|session|weekly|spend(ing)?)[ _-]limit|hit your \w* ?limit"
    r"|too many requests|quota (exceeded|exhausted)|(exceeded|exhausted) your [\w ]{0,20}quota"
    r"|exhausted your capacity|insufficient_quota|resource_exhausted|credit balance|out of credits",
    "credentials": r"unauthorized|(invalid|incorrect|missing)[ _](x-)?api[ _-]key|api key not valid"
    r"|authentication[ _](error|failed|required)|failed to authenticate|not logged in|run /login"
    r"|(log|sign) ?in again|token (has )?expired|missing environment variable",
    "overloaded": r"overloaded|high demand|at capacity|service unavailable"
    r"|unable to connect|error sending request|stream disconnected",
}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z])"
_AFTER = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_SPAN}[ ,]*)+)", re.IGNORECASE)
_AT = re.compile(
    r"(?:again|resets?)(?: at)? (?:(\w{3}) (\d+)\w*,(?: (\d{4}))? )?(\d+)(?::(\d\d))? ?([ap]m)",
    re.IGNORECASE,
)


def ending_for(error: str, status: int | None = None) -> TurnFailed | Outage:
    """`error` must be the agent's or its service's own words, never the model's or a tool's."""
    return outage(error, status) if _cause(error, status) else TurnFailed(error)


def outage(error: str, status: int | None = None) -> Outage:
    resets_at = reset_in(error, datetime.now().astimezone())
    return Outage(error, resets_at, _cause(error, status) or "overloaded")


def _cause(error: str, status: int | None) -> RestCause | None:
    if status is None and (named := _STATUS.search(error)):
        status = int(named[1])
    by_words = (cause for cause, signs in _SIGNS.items() if re.search(signs, error, re.IGNORECASE))
    return next(by_words, _STATUSES.get(status))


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
