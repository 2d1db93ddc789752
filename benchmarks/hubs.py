"""Whole hubs with default settings, on the loopback Slack: in this process, or in their own."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import aiohttp
import msgspec
import structlog

from benchmarks.trials import Measures, timed
from onelane.bot.core.actors import Actor, Role
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.hub.context import Hub
from onelane.handlers.serve.process import tune_interpreter
from onelane.sandbox.hubs import HubProcess
from onelane.sandbox.slack import Slack
from onelane.storage.database import reading
from onelane.worker.client import endpoint
from tests.support.world import World

ADMIN = Actor(account="token:bench", role=Role.ADMIN)

_DEFAULT_TTL = {"CLAIM_TTL_MS": "900000"}  # the tests' world shortens it
_PROBE_SECONDS = 0.005
_BETWEEN_CALLS_SECONDS = 0.05


@asynccontextmanager
async def new_world(postgres: str | None = None) -> AsyncIterator[World]:
    with TemporaryDirectory() as folder, patch.dict("os.environ", XDG_DATA_HOME=f"{folder}/data"):
        async with Slack(speedup=math.inf) as slack:
            world = World(slack, Path(folder), postgres)
            try:
                yield world
            finally:
                await world.stop()


class Local:
    """A hub in this process. Its verbs are reached as every door reaches them."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub

    @classmethod
    async def start(cls, world: World, **settings: str) -> "Local":
        log = (world.folder / "hub.log").open("w")
        structlog.configure(logger_factory=structlog.WriteLoggerFactory(log))
        tune_interpreter()
        return cls(await world.start(**_DEFAULT_TTL | settings))

    async def do(self, verb: str, **arguments: object) -> Any:
        return await self.hub.writer.run(Command(BY_SPELLING[verb], ADMIN, arguments))


@asynccontextmanager
async def local_hub(postgres: str | None = None) -> AsyncIterator[Local]:
    async with new_world(postgres) as world:
        yield await Local.start(world)


@asynccontextmanager
async def hub_process() -> AsyncIterator[HubProcess]:
    async with new_world() as world:
        yield await spawn(world)


async def spawn(world: World) -> HubProcess:
    return await world.spawn(**_DEFAULT_TTL)


def published() -> endpoint.Endpoint:
    return endpoint.read(endpoint.file_for("smith"))


class Remote:
    """A hub over HTTP, found as the CLI finds it."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def do(self, verb: str, **arguments: object) -> Any:
        path = f"/v1/commands/{verb.replace(' ', '/')}"
        async with self._session.post(path, data=msgspec.json.encode(arguments)) as response:
            assert response.ok, await response.text()
            return msgspec.json.decode(await response.read())


@asynccontextmanager
async def over_http(token: str | None = None) -> AsyncIterator[Remote]:
    headers = {"Authorization": f"Bearer {token or published().token}"}
    async with aiohttp.ClientSession(published().url, headers=headers) as session:
        yield Remote(session)


async def watched(work: Awaitable[Any]) -> tuple[Any, Measures]:
    """Also the longest time for which this process's event loop could serve nobody else."""
    job, stall = asyncio.create_task(timed(work)), 0.0
    while not job.done():
        _, slept = await timed(asyncio.sleep(_PROBE_SECONDS))
        stall = max(stall, slept - _PROBE_SECONDS)
    answer, seconds = job.result()
    return answer, {"seconds": seconds, "stall": stall}


async def watched_beside(
    work: Awaitable[Any], call: Callable[[], Awaitable[Any]]
) -> tuple[Any, Measures]:
    """Also the longest wait of a call that is made again and again meanwhile."""
    job, wait = asyncio.create_task(watched(work)), 0.0
    while not job.done():
        await asyncio.wait([job], timeout=_BETWEEN_CALLS_SECONDS)
        wait = max(wait, (await timed(call()))[1])
    answer, measures = job.result()
    return answer, measures | {"wait": wait}


async def counts(url: str, *sources: str) -> list[int]:
    """What another connection finds in the database."""
    async with reading(url) as driver:
        return [(await driver.fetch(f"SELECT count(*) FROM {it}"))[0][0] for it in sources]
