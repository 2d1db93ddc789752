"""How long changes take from being added to landing, and where that time goes."""

from msgspec import Struct

from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.asking.deliveries import Delivery

MOST_DELIVERIES = 10_000


class TimeSpent(Struct, frozen=True):
    """Mean seconds for a change. They add up to its mean time from add to main."""

    waiting: float  # for prerequisites, a free agent or a green main
    authoring: float
    review: float  # and any other stage before integrate
    people: float  # held, or failed, until a person acted
    landing: float


class DeliveryFigures(Struct, frozen=True):
    landed: int  # the figures are of the latest `MOST_DELIVERIES`
    add_to_main_median: float
    add_to_main_p90: float
    reworked: int  # changes that were sent back at all
    rework_rounds: int
    most_rounds: int
    time_spent: TimeSpent


async def figures(txn: Transaction, tenant: str, since: float) -> DeliveryFigures | None:
    found = await txn.store.select(Delivery, "deliveries_since", tenant, since, MOST_DELIVERIES)
    if not (landed := len(found)):
        return None
    seconds, rounds = sorted(it.seconds for it in found), [it.rounds for it in found]
    parts = zip(*((it.authoring, it.review, it.people, it.landing) for it in found), strict=True)
    means = [sum(part) / landed for part in parts]
    return DeliveryFigures(
        landed=landed,
        add_to_main_median=seconds[landed // 2],
        add_to_main_p90=seconds[landed * 9 // 10],
        reworked=landed - rounds.count(0),
        rework_rounds=sum(rounds),
        most_rounds=max(rounds),
        time_spent=TimeSpent(max(sum(seconds) / landed - sum(means), 0.0), *means),
    )
