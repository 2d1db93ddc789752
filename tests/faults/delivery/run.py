"""One run: start a hub, workers and landers, take chains through faults, and audit what is left."""

import asyncio
import math
import signal
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from random import Random

import aiohttp

from onelane.sandbox.slack import Slack
from tests.faults.delivery import checker, sabotage, scripts
from tests.faults.delivery.audit import Audit
from tests.faults.delivery.fleet import Colleague, Lander, Wrapper, create_origin
from tests.faults.delivery.nemesis import Nemesis
from tests.faults.delivery.origin import Origin
from tests.faults.delivery.person import Person
from tests.faults.history import History
from tests.faults.launcher import Clock
from tests.faults.seats import Client, Hub, Seat
from tests.support.watching import soon
from tests.support.world import World

_AUDIT = "audit.json"
_LAST_MESSAGES_SECONDS = 20


@dataclass(frozen=True)
class DeliveryPlan:
    seed: int = 1
    chains: int = 200
    given: tuple[scripts.Script, ...] = ()  # in place of that many seeded ones
    workers: int = 6
    landers: int = 2
    verify_seconds: float = 1
    lease: float = 10
    timeout: float = 8
    seconds_a_fault: float | None = 3  # on average. With None, faults come only on cue
    at_pushes: tuple[str, ...] = ()  # and then these meet the landers' first pushes
    patience: float = 1_500  # for all chains to come to rest
    sabotage: str | None = None

    def scripts(self):
        return self.given or scripts.dealt(Random(self.seed), self.chains)


def evidence_in(folder):
    """All that the checker is given."""
    return Audit.load(folder / _AUDIT), Origin(folder / "origin.git")


async def run(plan, folder):
    """Leaves origin, the audit, and the logs of the hub and of each service in the folder."""
    async with AsyncExitStack() as stack:
        world = World(await stack.enter_async_context(Slack(speedup=math.inf)), folder)
        clock = Clock(folder / "clock")
        patches = ["haste", *{plan.sabotage} & {*sabotage.OF_HUBS}]
        hub = Hub(world, "smith", clock, patches, ONELANE_LEASE_SECONDS=str(plan.lease))
        stack.push_async_callback(hub.stop, signal.SIGKILL)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        seat = Seat("smith", [hub], clock, session, History())
        await seat.start()
        person = Person(Client(seat, "person", Random(plan.seed)))
        await person.add(plan.scripts())

        origin = create_origin(folder)
        services = [Wrapper(n, origin, seat, plan) for n in range(plan.workers)]
        services += [Lander(n, origin, seat, plan) for n in range(plan.landers)]
        rng = Random(f"{plan.seed} faults")
        nemesis = Nemesis(rng, plan, hub, services, person, Colleague(origin))
        try:
            await _work(plan, folder, services, nemesis, person)
            await hub.start()  # if time ran out while it was down
        finally:
            await asyncio.gather(*(it.stop() for it in services))

        audit = Audit(plan.timeout, faults=nemesis.faults)
        await person.audit(audit)
        await _collect_messages(audit, world)
        audit.save(folder / _AUDIT)


async def _work(plan, folder, services, nemesis, person):
    for name in ("cues", "pushes", "turns"):
        (folder / name).mkdir()
    async with asyncio.TaskGroup() as group:
        jobs = [nemesis.follow_cues(folder), *(it.keep_running() for it in services)]
        running = list(map(group.create_task, jobs))
        attending = group.create_task(person.attend())
        if plan.seconds_a_fault:
            running.append(group.create_task(nemesis.strike_at_random(attending.done)))
        await asyncio.wait([attending], timeout=plan.patience)  # the checker says what did not end
        for each in (attending, *running):
            each.cancel()


async def _collect_messages(audit, world):
    """The hub sends them at Slack's pace, so the last may be on their way."""
    people = (world.admin, world.ada, world.bob)

    async def have_arrived():
        audit.messages = {f"@{it.user_id}": world.told(it) for it in people}
        return not any(checker.untold(audit))

    with suppress(TimeoutError):
        await soon(have_arrived, _LAST_MESSAGES_SECONDS)
