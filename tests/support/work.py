"""Short ways to add work, to run it and to ask about it."""

from onelane.bot.core.text import plain
from tests.support.seat import ADMIN, agent


async def add(seat, title="task", actor=ADMIN, **fields):
    return (await seat.do("task add", actor, title=title, **fields)).id


async def join(seat, name, actor=None, **offer):
    return await seat.do("agent heartbeat", actor or agent(name), agent=name, **offer)


async def held(seat, name):
    return (await seat.do("task mine", agent=name)).assignments


async def titles(seat, name):
    return sorted(lease.title for lease in await held(seat, name))


async def report(seat, name, verb="complete", lease=None, **said):
    lease = lease or (await held(seat, name))[0]
    fenced = {"lease_id": lease.lease_id, "fence": lease.fence}
    return await seat.do(f"lease {verb}", agent(name), **fenced, **said)


async def codes(seat, id):
    return [reason.code for reason in (await seat.do("task why", id=id)).reasons]


async def state(seat, id):
    return (await seat.do("task show", id=id)).state


def words(result):
    listing = result.listing()
    rows = [" | ".join(map(plain, row)) for row in listing.rows] if listing else []
    return "\n".join([plain(result.describe()), *rows])
