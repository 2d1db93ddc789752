"""What runs have cost, over time. The totals that this reads outlive tasks and their leases."""

from collections import defaultdict
from datetime import UTC, date, datetime, tzinfo

from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.ledger import Series
from onelane.bot.tasks.costs import NO_COST, Cost, total


class _CostOfPeriod(Cost, frozen=True):
    started_at: float = 0


class _CostOfName(Cost, frozen=True):
    name: str = ""


async def between(txn: Transaction, tenant: str, start: float, end: float) -> Cost:
    """To the quarter of an hour."""
    series = Series.PROJECT_BY_QUARTER_HOUR
    window = tenant, series, series.start_of(start), end
    return total(await txn.store.select(Cost, "costs_between", *window))


async def by_day(
    txn: Transaction, tenant: str, start: float, end: float, zone: tzinfo = UTC
) -> dict[date, Cost]:
    """Oldest first. A day on which nothing was reported is left out."""
    series, days = Series.PROJECT_BY_QUARTER_HOUR, defaultdict[date, Cost](Cost)
    window = tenant, series, series.start_of(start), end
    for period in await txn.store.select(_CostOfPeriod, "costs_by_period", *window):
        days[datetime.fromtimestamp(period.started_at, zone).date()] += period
    return dict(days)


async def by_name(
    txn: Transaction, tenant: str, series: Series, start: float, end: float
) -> dict[str, Cost]:
    """For each project, or each agent, dearest first."""
    window = tenant, series, series.start_of(start), end
    found = await txn.store.select(_CostOfName, "costs_by_name", *window)
    found.sort(key=lambda it: (-(it.dollars or 0), -it.output_tokens, it.name))
    return {it.name: NO_COST + it for it in found}
