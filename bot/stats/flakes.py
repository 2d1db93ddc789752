"""Which jobs fail by chance, and how long they have kept main red."""

from msgspec import Struct

from onelane.bot.core.transaction import Transaction

_MOST_RANKED = 10


class FlakyJob(Struct, frozen=True):
    repository: str
    job: str
    flakes: int
    seconds: float


async def costliest(txn: Transaction, tenant: str, since: float) -> list[FlakyJob]:
    return await txn.store.select(FlakyJob, "flaky_jobs", tenant, since, _MOST_RANKED)
