"""Onelane as a task queue: how fast it drains, and how soon an idle worker starts."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from benchmarks import peers
from benchmarks.figures import at_least, at_most, versus
from benchmarks.hubs import Local, Remote, counts, hub_process, local_hub, over_http, published
from benchmarks.trials import Measures, interleaved, timed
from benchmarks.workload import MANY_SLOTS, SLOTS, TASKS, Stopwatch, empty_database
from onelane.bot.access.tokens import digest_of
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.http.calls import Call
from onelane.handlers.http.polls import Polls
from tests.support.cluster import Cluster

_AGENTS = [f"agent-{n}" for n in range(5)]


def drain(rounds: int) -> Iterator[str]:
    with Cluster() as cluster:
        samples = interleaved(
            rounds,
            *(drain_locally, partial(drain_on_postgres, cluster.url), drain_over_http),
            partial(peers.pgqueuer_drain, cluster.url),
            *(partial(peers.procrastinate_drain, cluster.url), peers.huey_drain),
        )
    sqlite, postgres, http, pgqueuer, procrastinate, huey = (it["rate"] for it in samples)
    yield versus("Drain, SQLite", "tasks/s", sqlite, "pgqueuer", pgqueuer, at_least(2))
    yield versus("Drain, PostgreSQL", "tasks/s", postgres, "pgqueuer", pgqueuer, at_least(1))
    yield versus("Drain over HTTP", "tasks/s", http, "Procrastinate", procrastinate, at_least(2))
    yield versus("Drain over HTTP", "tasks/s", http, "huey", huey, at_least(2))


def wide(rounds: int) -> Iterator[str]:
    with Cluster() as cluster:
        samples = interleaved(
            rounds,
            partial(drain_locally, slots=MANY_SLOTS),
            partial(drain_on_postgres, cluster.url, MANY_SLOTS),
            partial(peers.graphile_drain, cluster.url),
        )
    sqlite, postgres, graphile = (it["rate"] for it in samples)
    for database, ours, goal in (("SQLite", sqlite, 1.25), ("PostgreSQL", postgres, 0.8)):
        work = f"Drain, {MANY_SLOTS} in flight, {database}"
        yield versus(work, "tasks/s", ours, "graphile-worker", graphile, at_least(goal))


def latency(rounds: int) -> Iterator[str]:
    with Cluster() as cluster:
        ours, theirs = interleaved(
            rounds, add_to_lease, partial(peers.pgqueuer_latency, cluster.url)
        )
    for cut in ours:
        yield versus(f"Add to lease, {cut}", "ms", ours[cut], "pgqueuer", theirs[cut], at_most(0.5))


async def drain_locally(postgres: str | None = None, slots: int = SLOTS) -> Measures:
    async def work(agent: str) -> None:
        results: list[object] = []
        while given := (await hub.do("agent fetch", agent=agent, results=results)).assignments:
            results = await asyncio.gather(*(_run(it.lease_id, it.fence) for it in given))

    async with local_hub(postgres) as hub:
        return await _drain(hub, work, hub.hub.settings.database, slots)


async def drain_on_postgres(server: str, slots: int = SLOTS) -> Measures:
    async with empty_database(server) as url:
        return await drain_locally(url, slots)


async def drain_over_http() -> Measures:
    async def work(agent: str) -> None:
        results: list[object] = []
        while given := (await hub.do("agent fetch", agent=agent, results=results))["assignments"]:
            results = await asyncio.gather(*(_run(it["lease_id"], it["fence"]) for it in given))

    async with hub_process() as process, over_http() as hub:
        return await _drain(hub, work, process.environment["DATABASE_URL"], SLOTS)


async def _drain(
    hub: Local | Remote, work: Callable[[str], Awaitable[None]], database: str, slots: int
) -> Measures:
    async def join_and_work(agent: str) -> None:
        await hub.do("agent heartbeat", agent=agent, slots=slots // len(_AGENTS))
        await work(agent)

    await hub.do("task batch", tasks=[{"title": "Nothing"}] * TASKS)
    _, seconds = await timed(asyncio.gather(*map(join_and_work, _AGENTS)))
    done = ("tasks WHERE state = 'done'", "leases", "leases WHERE outcome = 'completed'")
    recorded = "rounds JOIN leases ON leases.id BETWEEN first_lease AND first_lease + assigned - 1"
    assert await counts(database, *done, recorded) == [TASKS] * 4
    return {"rate": TASKS / seconds}


async def _run(lease_id: int, fence: int) -> dict[str, object]:
    """The task, which does nothing. Like a peer's, each is an asyncio task of its own."""
    return {"lease_id": lease_id, "fence": fence, "outcome": "completed"}


async def add_to_lease() -> Measures:
    """The worker waits in the long poll that the HTTP door uses."""

    async def work() -> None:
        results: list[object] = []
        while True:
            arguments = {"agent": "idle", "results": results}
            call = Call(digest, BY_SPELLING["agent fetch"], arguments)
            given = (await polls.answer(call, wait=60))["assignments"]
            if given:
                stopwatch.stop()
            results = [await _run(it["lease_id"], it["fence"]) for it in given]

    async with local_hub() as hub:
        stopwatch, polls = Stopwatch(), Polls(hub.hub.writer)
        digest = digest_of(published().token)
        offer = {"agent": "idle", "slots": SLOTS}
        await hub.hub.writer.run(Call(digest, BY_SPELLING["agent heartbeat"], offer))
        async with asyncio.TaskGroup() as group:
            working = group.create_task(work())
            measures = await stopwatch.time(lambda: hub.do("task add", title="Nothing"))
            working.cancel()
    return measures
