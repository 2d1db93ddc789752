"""Timing one call through each door."""

import asyncio
import json
import shlex
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import NamedTuple
from unittest.mock import patch

from mcp import Client, StdioServerParameters

from benchmarks.hubs import Local, Remote, over_http
from benchmarks.page import signed_in
from benchmarks.tour import Call
from benchmarks.trials import Measures, cpu_seconds, timed
from onelane.bot.access import tokens
from onelane.bot.core.actors import Role
from onelane.bot.core.text import COMMANDS
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands import catalog, remote
from onelane.handlers.commands.base.declare import Kind
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.slack import slash
from onelane.sandbox.hubs import ONELANE, clean_environment
from tests.support.world import World

_SECRET = "a-token-for-this-run"
_OPENINGS = 7
_NEED_A_TOKEN = ("lease credential", "redmain credential", "token link")
_ANSWERED = (Outcome.OK, Outcome.HELD, Outcome.NOTHING_TO_DO)


class Doors(NamedTuple):
    """Each gives the seconds that a call took, or None if it lacks the verb."""

    world: World
    hub: Local
    client: Remote

    async def none(self, call: Call) -> float | None:
        """CPU time, which leaves out a PostgreSQL server's."""

        async def answer() -> None:
            as_json(await self.hub.do(call.verb, **call.arguments))

        if call.verb not in catalog.BY_SPELLING or call.verb in _NEED_A_TOKEN:
            return None
        return await cpu_seconds(answer())

    async def http(self, call: Call) -> float:
        return (await timed(self.client.do(call.verb, **call.arguments)))[1]

    async def slack(self, call: Call) -> float | None:
        spellings = remote.BY_SPELLING[call.verb].spellings
        spelling = next((it for it in spellings if it.startswith(COMMANDS)), None)
        if spelling not in catalog.BY_SPELLING or call.verb in _NEED_A_TOKEN:
            return None
        line = f"/{spelling} {shlex.join(_words(call))}"
        with patch.object(slash, "rendered", wraps=slash.rendered) as answered:
            reply, seconds = await timed(self.world.command(self.world.admin, line))
        assert answered.called, (line, reply.text)  # a refusal is not rendered
        return seconds

    async def cli(self, call: Call) -> float:
        async def run() -> None:
            process = await asyncio.create_subprocess_exec(
                *(*ONELANE, *call.verb.split(), *_words(call), *last_words),
                env=_environment(),
                cwd=self.world.folder,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
            )
            _, said = await process.communicate(piped)
            assert process.returncode in _ANSWERED, (call, said)

        piped, last_words = b"", ["--timeout", "0"] if call.verb == "task wait" else []
        if call.verb == "task import":
            arguments = dict(call.arguments)
            piped = "\n".join(map(json.dumps, arguments.pop("records"))).encode()
            call, last_words = call._replace(arguments=arguments), ["-"]
        return (await timed(run()))[1]

    async def page(self) -> Measures:
        async with signed_in(_SECRET) as opened:
            return await opened.times_to_open("t0", _OPENINGS)

    async def mcp(self) -> Measures:
        """It has tools in place of verbs, so it makes a tour of its own."""

        async def use(tool: str, **arguments: object) -> dict:
            result, seconds[tool] = await timed(client.call_tool(tool, arguments))
            assert not result.is_error, json.dumps(result.structured_content)
            return result.structured_content

        seconds: Measures = {}
        program, *words = *ONELANE, "mcp"
        where = {"env": _environment(), "cwd": self.world.folder}
        async with Client(StdioServerParameters(command=program, args=words, **where)) as client:
            await use("check_blocker")  # the first call also lists the tools
            await use("check_blocker")
            await use("report_blocker", key="npm")
            await use("update_blocker", key="npm", action="clear")
            await use("add_task", title="One more")
            await use("show_tasks")
            await use("manage_schedules", action="list")
            [it] = (await use("next_task"))["assignments"]
            lease = {"lease_id": it["lease_id"], "fence": it["fence"]}
            await use("finish_task", **lease, outcome="completed")
        return seconds


@asynccontextmanager
async def doors_of(world: World, hub: Local) -> AsyncIterator[Doors]:
    grant = tokens.Grant(Role.ADMIN)
    await hub.hub.writer.decide(tokens.issue, "bench", tokens.digest_of(_SECRET), grant)
    async with over_http(_SECRET) as client:
        yield Doors(world, hub, client)


def _environment() -> dict[str, str]:
    return clean_environment() | {"ONELANE_TOKEN": _SECRET}


def _words(call: Call) -> Iterator[str]:
    for arg in remote.BY_SPELLING[call.verb].args:
        if (value := call.arguments.get(arg.name)) is not None:
            if not arg.positional:
                yield arg.option
            if arg.kind is not Kind.FLAG:
                yield json.dumps(value) if isinstance(value, dict | list) else str(value)
