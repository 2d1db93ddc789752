"""A lander's side of the protocol, with no git, and changes that are ready for it."""

from itertools import count

from tests.support.seat import ADMIN, agent

SHA, LANDED = "a" * 40, "f" * 40

_generations = count()


async def ready(seat, how_many, actor=ADMIN, stages="author,review,integrate", **fields):
    """The ids of chains that have only their integrate stage left."""
    ids = []
    for number in range(how_many):
        added = await seat.do("task add", actor, title=f"Change {number}", stages=stages, **fields)
        for stage in added.stages[:2]:
            await seat.do("task done", id=stage.id, commit=SHA)
        ids.append(added.id)
    return ids


class Lander:
    def __init__(self, seat, name="lander", slots=100, **offer):
        self.seat, self.name, self.offer = seat, name, {"slots": slots, **offer}
        self.generation = f"g{next(_generations)}"
        self.given = {}  # the latest assignment of each chain

    async def do(self, verb, **arguments):
        return await self.seat.do(verb, agent(self.name), generation=self.generation, **arguments)

    async def start(self):
        await self.do("agent heartbeat", stages="integrate", lands=True, **self.offer)
        return self

    async def leave(self):
        await self.do("agent leave")

    async def fetch(self):
        given = {it.chain_id: it for it in (await self.do("agent fetch")).assignments}
        self.given |= given
        return given

    async def holds(self):
        return list(await self.fetch())

    async def report(self, queue, *runs):
        queue, *runs = ([self.given[id].lease_id for id in ids] for ids in (queue, *runs))
        return await self.do("landing report", queue=queue, verifying=runs)

    async def begin(self, *ids):
        fields = ("lease_id", "fence", "version")
        leases = [{name: getattr(self.given[id], name) for name in fields} for id in ids]
        return await self.do("landing begin", leases=leases, commit=LANDED)

    async def end(self, outcome, *ids, **said):
        leases = [self.given[id] for id in ids]
        results = [
            {"lease_id": it.lease_id, "fence": it.fence, "outcome": outcome, **said}
            for it in leases
        ]
        return (await self.do("agent fetch", results=results)).results

    async def land(self, *ids):
        return await self.end("completed", *ids, commit=SHA, evidence={"landed": LANDED})
