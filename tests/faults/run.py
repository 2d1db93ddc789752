"""One run: start two seats, work them through faults, let them recover, and audit what is left."""

import asyncio
import math
import signal
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

import aiohttp

from onelane.sandbox.slack import Slack
from tests.faults import nemesis, workload
from tests.faults.checker import AUDITOR, has_owned
from tests.faults.history import History
from tests.faults.launcher import Clock
from tests.faults.seats import Client, Hub, Seat
from tests.support.cluster import Cluster
from tests.support.watching import get, soon
from tests.support.world import World

_REPLICAS = 3
_LANES_PER_SEAT = 3
_TASKS_BEHIND = 400  # those in flight, or in backoff


@dataclass(frozen=True)
class Plan:
    database: str = "sqlite"
    seed: int = 1
    workers: int = 50
    tasks: int = 20_000
    faults: int = 200  # at least; each kind is also tried at least once
    pace: float = 1  # scales the length of faults and the gaps between them; under 1, backoff too
    ttl: float = 30
    outage: float = 40
    recovery: float = 600  # how long the seat may take to finish, once the faults are over
    sabotage: tuple[str, ...] = ()


BRIEF = Plan(workers=12, tasks=300, faults=0, pace=0.15, ttl=15, outage=2, recovery=120)


async def run(plan, folder):
    """Leaves the hubs' logs in the folder, and returns the path of the history."""
    history, path = History(), folder / "history.jsonl"
    async with AsyncExitStack() as stack:
        stack.callback(history.save, path)
        cluster = stack.enter_context(Cluster()) if plan.database == "postgres" else None
        world = World(
            await stack.enter_async_context(Slack(speedup=math.inf)),
            folder,
            cluster and cluster.url,
        )
        session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        scene = _Run(plan, world, cluster, await stack.enter_async_context(session), history)
        for hub in scene.hubs:
            stack.push_async_callback(hub.stop, signal.SIGKILL)
        await scene.play()
    return path


class _Run:
    def __init__(self, plan, world, cluster, session, history):
        self._plan = plan
        self._world = world
        self._cluster = cluster
        self._history = history
        self._is_calm = False
        self._slack_lock = asyncio.Lock()
        clock = Clock(world.folder / "clock")
        clocks = [clock]
        if cluster:
            clocks = [Clock(world.folder / f"clock-{n}") for n in range(_REPLICAS)]
        ours = [self._hub("smith", each) for each in clocks]
        self._ours = Seat("smith", ours, clock, session, history)
        self._theirs = Seat("jones", [self._hub("jones", clock)], clock, session, history)
        self.hubs = [*ours, *self._theirs.hubs]

    async def play(self):
        plan, ours, seats = self._plan, self._ours, (self._ours, self._theirs)
        await asyncio.gather(*(seat.start() for seat in seats))
        workers = [workload.Worker(*self._client(ours, f"worker-{n}")) for n in range(plan.workers)]
        lanes = [
            workload.Lane(*self._client(seat, f"{seat.name}-{n}"))
            for seat in seats
            for n in range(_LANES_PER_SEAT)
        ]
        async with asyncio.TaskGroup() as group:
            clients = [group.create_task(each.run()) for each in (*workers, *lanes)]
            adding = workload.add_tasks(*self._client(ours, "adder"), plan.tasks, self._progress)
            clients.append(adder := group.create_task(adding))
            person, _ = self._client(ours, "person")
            typing = group.create_task(workload.add_in_slack(person, self._world))
            await soon(self._is_under_way, 120)
            await self._torment(workers, lanes)
            typing.cancel()
            self._is_calm = True
            with suppress(TimeoutError):  # the checker says what did not recover
                await asyncio.wait_for(self._recover(adder), plan.recovery)
            await self._audit(clients)

    async def _torment(self, workers, lanes):
        apps = {seat: self._world.app(seat) for seat in ("smith", "jones")}
        if self._cluster:
            on_ours = self._nemesis(nemesis.OnPostgres, self._ours.hubs, self._cluster)
        else:
            on_ours = self._nemesis(nemesis.OnSqlite, self._ours.hubs)
        on_slack = self._nemesis(nemesis.OnSlack, self._world.slack, apps)
        on_theirs = self._nemesis(nemesis.OnHubs, self._theirs.hubs)
        on_clients = self._nemesis(nemesis.OnClients, workers, lanes)

        async def play(player, ready=None, rest=0):
            await player.play(ready)
            while len(self._history.faults) < self._plan.faults:
                await asyncio.sleep(rest * self._plan.pace)
                await player.play(ready)

        async def pester():
            while True:
                await on_clients.play()

        async with asyncio.TaskGroup() as group:
            pestering = group.create_task(pester())
            players = (
                play(on_ours, partial(self._let_work_catch_up, workers)),
                play(on_slack),
                play(on_theirs, rest=15),
            )
            await asyncio.wait([group.create_task(each) for each in players])
            pestering.cancel()
        for client in (*workers, *lanes):
            client.freeze(None)

    async def _let_work_catch_up(self, workers):
        """Otherwise a slow machine would do most of the work after the faults."""
        due = 0.9 * self._plan.tasks * self._progress() - _TASKS_BEHIND

        async def has_caught_up():
            return sum(worker.tasks_finished for worker in workers) >= due

        with suppress(TimeoutError):
            await soon(has_caught_up, 20 * self._plan.pace)

    async def _is_under_way(self):
        return any(call.answer.get("assignments") for call in self._history.of("agent fetch"))

    def _progress(self):
        """Some tasks are kept back, to show that work resumes."""
        faults = len(self._history.faults) + 1
        return 1 if self._is_calm else min(faults / (1.05 * self._plan.faults + 18), 0.97)

    async def _recover(self, adder):
        calm_at, (watcher, _) = time.time(), self._client(self._ours, "watcher")
        for hub in self.hubs:
            await soon(lambda hub=hub: self._is_ready(hub), None)
        await asyncio.shield(adder)
        while True:
            unfinished = (await watcher.insist("task list", limit=1))["tasks"]
            if not unfinished and has_owned(self._history, self._ours.name, since=calm_at):
                return
            await asyncio.sleep(0.3)

    async def _is_ready(self, hub):
        sent, status, answer = time.time(), None, {}
        with suppress(aiohttp.ClientError):
            status, answer = await get(f"{hub.url}/readyz")
        client, _ = self._client(self._ours if hub in self._ours.hubs else self._theirs, hub.name)
        return client.record("readyz", {}, sent, status, answer).ok

    async def _audit(self, clients):
        """Unfinished tasks come first, so that one which finishes meanwhile is still seen."""
        for client in clients:
            client.cancel()
        auditor, _ = self._client(self._ours, AUDITOR)
        async with asyncio.timeout(120):
            for which in ({}, {"state": "failed"}, {"state": "done"}):
                cursor = 0
                while cursor is not None:
                    page = await auditor.insist("task list", limit=1_000, cursor=cursor, **which)
                    cursor = page["cursor"]

    def _hub(self, seat, clock):
        settings = {
            "CLAIM_TTL_MS": f"{self._plan.ttl * 1000:.0f}",
            "ONELANE_SETTLE_SECONDS": "0.3",
            "ONELANE_LEASE_SECONDS": f"{workload.LEASE_SECONDS}",
        }
        patches = [*self._plan.sabotage, *(["haste"] if self._plan.pace < 1 else [])]
        return Hub(self._world, seat, clock, patches, **settings)

    def _client(self, seat, name):
        rng = Random(f"{self._plan.seed} {name}")
        return Client(seat, name, rng), rng

    def _nemesis(self, kind, *targets):
        rng = Random(f"{self._plan.seed} {kind.__name__}")
        return kind(*targets, rng, self._history, self._plan, self._slack_lock)
