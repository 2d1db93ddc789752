"""Long messages to the hub in Slack, of kinds that make a careless pattern go back on itself."""

import shlex

from benchmarks.hubs import Local, new_world
from benchmarks.trials import Measures, timed
from tests.support.world import World

LONGEST = 40_000  # that Slack allows

_KINDS = {
    "prose": "could you please fix the login test, which fails when main is red? ",
    "one word": "a",
    "spaces": " ",
    "lines": "x\n",
    "quotes": "\"a' “",
    "backticks": "`",
    "emphasis": "*_~",
    "brackets": "<",
    "links": "<https://example.com/a|",
    "mentions": "<@UADA> ",
    "entities": "&amp;",
    "options": "--to x ",
    "ids": "3aee12 ",
    "thanks": "thanks, please ",
    "footers": "*Sent using* a ",
    "secrets": "token=Bearer -----BEGIN ",
}


async def _as_a_sentence(world: World, text: str) -> None:
    await world.mention(world.admin, f"Fix {text}.")


async def _as_a_command(world: World, text: str) -> None:
    await world.mention(world.admin, f"allocate add Fix {text}.")


async def _as_a_body(world: World, text: str) -> None:
    await world.command(world.admin, f"/allocate add Fix --body {shlex.quote(text + '.')}")


WAYS = {"A sentence": _as_a_sentence, "A command": _as_a_command, "A task's body": _as_a_body}


async def measure(length: int) -> dict[str, Measures]:
    """Seconds until the answer, by way and then by kind."""
    times: dict[str, Measures] = {way: {} for way in WAYS}
    async with new_world() as world:
        await Local.start(world)
        for way, send in WAYS.items():
            await send(world, "warm up")
            for kind, unit in _KINDS.items():
                text = (unit * length)[: length - 50]
                times[way][kind] = (await timed(send(world, text)))[1]
    return times
