"""Landed work, time to main, time red and cost, period by period."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import median

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.stats import costs
from onelane.bot.tasks.costs import Cost

_LANDINGS_SAMPLED = 200


class TrendPeriod(Struct, frozen=True):
    started_at: float
    landed: int
    time_to_main: float | None  # the median of its latest 200 landings, in seconds
    time_red: float  # seconds for which any branch was
    cost: Cost


class _Figure(Struct):
    value: float


class _Red(Struct):
    opened_at: float
    closed_at: float | None


def bounds(now: float, days: int, zone: tzinfo) -> list[float]:
    """Where each day begins, and where the last ends. One day is cut into hours."""
    local = datetime.fromtimestamp(now, zone)
    if days == 1:
        hour = local.replace(minute=0, second=0, microsecond=0).timestamp()
        return [hour + 3600 * n for n in range(-23, 2)]
    dates = (local.date() + timedelta(n) for n in range(1 - days, 2))
    return [datetime.combine(it, time(), zone).timestamp() for it in dates]


async def between(txn: Transaction, tenant: str, edges: Sequence[float]) -> list[TrendPeriod]:
    reds, periods = await txn.store.select(_Red, "reds_since", tenant, edges[0]), []
    for start, end in pairwise(edges):
        window = tenant, start, end
        times = await txn.store.select(_Figure, "times_to_main_between", *window, _LANDINGS_SAMPLED)
        if (landed := len(times)) == _LANDINGS_SAMPLED:
            landed = int((await txn.store.select(_Figure, "landed_between", *window))[0].value)
        usual = median(it.value for it in times) if times else None
        red = _seconds_red(reds, start, min(end, txn.now))
        periods.append(TrendPeriod(start, landed, usual, red, await costs.between(txn, *window)))
    return periods


def _seconds_red(reds: Sequence[_Red], start: float, end: float) -> float:
    """`reds` are in order of opening. Time in which two overlap counts once."""
    seconds, reached = 0.0, start
    for red in reds:
        since, until = max(red.opened_at, reached), min(red.closed_at or end, end)
        if until > since:
            seconds, reached = seconds + until - since, until
    return seconds
