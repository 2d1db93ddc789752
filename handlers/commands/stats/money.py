"""The part of `stats` that is about money."""

from datetime import date
from itertools import islice

from msgspec import Struct

from onelane.bot.core.text import Text, count, joined, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.ledger import Series
from onelane.bot.stats import costs
from onelane.bot.tasks.costs import Cost, total

_DAYS_SHOWN = 14
_NAMES_SHOWN = 5


class CostFigures(Struct, frozen=True):
    total: Cost
    days: dict[date, Cost]  # in UTC, oldest first
    projects: dict[str, Cost]  # dearest first
    agents: dict[str, Cost]  # likewise, and from the start of the first day

    def describe(self) -> Text:
        days = list(self.days.items())[-_DAYS_SHOWN:]
        return lines(
            say("Cost of {}: {}.", count(self.total.runs, "run"), self.total.describe()),
            say("• By day, in UTC:"),
            *(f"    {day} {cost.describe()}" for day, cost in days),
            say("• By project: {}", _dearest(self.projects)) if len(self.projects) > 1 else "",
            say("• By agent, over those whole days: {}", _dearest(self.agents)),
        )


async def figures(txn: Transaction, tenant: str, start: float) -> CostFigures | None:
    end = txn.now + 1
    if not (days := await costs.by_day(txn, tenant, start, end)):
        return None
    projects = await costs.by_name(txn, tenant, Series.PROJECT_BY_QUARTER_HOUR, start, end)
    agents = await costs.by_name(txn, tenant, Series.AGENT_BY_DAY, start, end)
    return CostFigures(total(days.values()), days, projects, agents)


def _dearest(named: dict[str, Cost]) -> Text:
    first, rest = islice(named.items(), _NAMES_SHOWN), len(named) - _NAMES_SHOWN
    shown = (say("{} {}", who(name), cost.price) for name, cost in first)
    return joined((*shown, f"and {rest:,} more" if rest > 0 else ""), "; ")
