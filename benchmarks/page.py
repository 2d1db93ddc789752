"""The fleet page beside a large backlog: all that a browser asks of the hub, with no browser."""

import asyncio
import statistics
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.figures import at_most, versus
from benchmarks.hubs import local_hub, over_http, published
from benchmarks.trials import Measures, interleaved, timed
from onelane.bot.access import tokens
from onelane.common.api import FLEET_PAGE
from onelane.handlers.web import files
from onelane.handlers.web.door import SESSION_HEADER

Parts = dict[str, dict[str, Any]]

_LARGE = 100_000
_REPEATS = 21
_AGENTS = 20
_BETWEEN_SECONDS = 0.2  # as in hub.js
_FILES = [it.name for it in Path(files.__file__).with_name("static").iterdir()]
_ALWAYS: Parts = {
    "fleet": {"verb": "fleet", "arguments": {"limit": 6}},
    "decisions": {"verb": "task decisions", "arguments": {"limit": 6}},
}
THE_FLEET: Parts = _ALWAYS | {
    "alarms": {"verb": "alarms"},
    "trends": {"verb": "trends", "arguments": {"days": 14, "zone": "UTC"}},
}


def a_task(id: str) -> Parts:
    verbs = ("show", "options", "why", "graph", "events", "logs")
    return _ALWAYS | {it: {"verb": f"task {it}", "arguments": {"id": id}} for it in verbs}


class OpenPage:
    """Sends what the page sends."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http

    async def post(self, name: str, **body: object) -> Any:
        async with self._http.post(FLEET_PAGE + name, json=body) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def load(self, parts: Parts) -> None:
        for name in _FILES:
            async with self._http.get(FLEET_PAGE + name) as response:
                assert response.ok
                await response.read()
        answers = (await self.post("watch", parts=parts))["parts"]
        assert not any("error" in answers[name]["answer"] for name in parts), answers

    async def times_to_open(self, task: str, repeats: int) -> Measures:
        async def median(parts: Parts) -> float:
            seconds = []
            for _ in range(repeats):
                # Any press empties the hub's store of answers.
                await self.post("press", button={"label": "", "verb": "help"})
                seconds.append((await timed(self.load(parts)))[1])
            return statistics.median(seconds)

        return {
            "the fleet page": await median(THE_FLEET),
            "a task's page": await median(a_task(task)),
        }

    async def stay_open(self, parts: Parts) -> None:
        """Until it is cancelled."""
        parts = dict(parts)
        while True:
            for name, it in (await self.post("watch", parts=parts, wait=True))["parts"].items():
                parts[name] = parts[name] | {"seen": it["mark"]}
                if name == "logs":
                    cursor = {"cursor": it["answer"]["cursor"]}
                    parts[name]["arguments"] = parts[name]["arguments"] | cursor
            await asyncio.sleep(_BETWEEN_SECONDS)


@asynccontextmanager
async def signed_in(token: str | None = None) -> AsyncIterator[OpenPage]:
    async with over_http(token) as door, aiohttp.ClientSession(published().url) as http:
        await door.do("token link", digest=tokens.digest_of(link := tokens.new_secret()))
        opened = OpenPage(http)
        http.headers[SESSION_HEADER] = (await opened.post("sign-in", link=link))["session"]
        yield opened


def page(rounds: int) -> Iterator[str]:
    large, small = interleaved(rounds, *(partial(opening, n) for n in (_LARGE, 1_000)))
    for name in large:
        work = f"Opening {name}, {_LARGE:,} tasks"
        yield versus(work, "ms", large[name], "1,000", small[name], at_most(3))


async def opening(tasks: int) -> Measures:
    """A quarter each are ready, blocked by one task, held and done. No answer is cached."""
    sorts = ({}, {"after": "t0"}, {"held": True}, {"state": "done"})
    records = [
        {"id": f"t{n}", "title": f"Task {n}", "needs": [f"c{n // 4 % 200}"], **sorts[n % 4]}
        for n in range(tasks)
    ]
    async with local_hub() as hub, signed_in() as opened:
        await hub.do("task import", records=records)
        for n in range(_AGENTS):
            await hub.do("agent heartbeat", agent=f"w{n}", capabilities=f"c{n * 20}")
        [stage] = (await hub.do("fleet")).stages
        assert stage.waiting.total == tasks // 2
        return await opened.times_to_open("t0", _REPEATS)
