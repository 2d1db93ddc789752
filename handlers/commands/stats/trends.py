"""`trends`: the figures that are worth plotting."""

from datetime import datetime
from zoneinfo import ZoneInfo

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, count, duration, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.stats import trends
from onelane.bot.stats.trends import TrendPeriod
from onelane.handlers.commands.base.paging import cells
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.base.zones import zone_named


class Trends(Result, frozen=True):
    days: int
    zone: str
    periods: list[TrendPeriod]  # oldest first

    def describe(self) -> Text:
        landed = count(sum(it.landed for it in self.periods), "change")
        span = "24 hours" if self.days == 1 else count(self.days, "day")
        return say("{} landed in the last {}. Times are in {}.", landed, span, self.zone)

    def listing(self) -> Listing:
        shape = "%a %H:%M" if self.days == 1 else "%a %Y-%m-%d"
        rows = [
            cells(
                datetime.fromtimestamp(it.started_at, ZoneInfo(self.zone)).strftime(shape),
                f"{it.landed:,} landed",
                "" if it.time_to_main is None else f"{duration(it.time_to_main)} to main",
                f"{duration(it.time_red)} red" if it.time_red else "",
                it.cost.price if it.cost.runs else "",
            )
            for it in self.periods
        ]
        return Listing(("When", "Landed", "Median time", "Red", "Cost"), rows)


async def by_period(txn: Transaction, actor: Actor, days: int = 14, zone: str = "UTC") -> Trends:
    zone = zone_named(zone)
    edges = trends.bounds(txn.now, days, ZoneInfo(zone))
    return Trends(days=days, zone=zone, periods=await trends.between(txn, actor.tenant, edges))
