"""`python -m benchmarks.verbs [PART...]` times every verb, on each shape, through each door."""

import argparse
import signal
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks import backlogs, bulk, sentences, tour
from benchmarks.doors import Doors, doors_of
from benchmarks.hubs import ADMIN, Local, new_world
from benchmarks.tour import Call, Scene
from benchmarks.trials import Measures, cpu_seconds, interleaved
from benchmarks.workload import empty_database
from onelane.handlers.commands.remote import VERBS
from onelane.handlers.slack.home import view as home
from onelane.handlers.slack.kit import Kit
from onelane.sandbox.github import GitHub
from tests.support.cluster import Cluster
from tests.support.world import World


class Shape(NamedTuple):
    build: Callable[[World, int], Awaitable[Local]]
    size: int
    crowd: int = 0  # lanes that report each red main


_SHAPES = {
    "chain": Shape(backlogs.chain, 100_000),
    "fan-in": Shape(backlogs.fan_in, 100_000),
    "unlike": Shape(backlogs.unlike, 50_000),
    "tenants": Shape(backlogs.tenants, 50_000),
    "finished": Shape(backlogs.finished, 1_000_000),
    "blockers": Shape(backlogs.blockers, 1_000),
    "reporters": Shape(backlogs.chain, 100, crowd=5_000),
    "agents": Shape(backlogs.agents, 5_000),
    "stages": Shape(backlogs.stages, 30_000),
    "decisions": Shape(backlogs.decisions, 20_000),
    "costs": Shape(backlogs.costs, 100_000),
    "logs": Shape(backlogs.logs, 25_000),
    "events": Shape(backlogs.events, 500_000),
    "schedules": Shape(backlogs.schedules, 19_000),
}
_SHRINK = 100
_TOURS = 3  # with no door
_DOORS = ("None", "HTTP", "Slack", "CLI")
_HOME = "App Home"

Times = dict[str, Measures]  # by door, then by call


@asynccontextmanager
async def _world(server: str | None) -> AsyncIterator[World]:
    async with AsyncExitStack() as stack:
        database = server and await stack.enter_async_context(empty_database(server))
        yield await stack.enter_async_context(new_world(database))


async def on_shape(shape: Shape, names: tuple[str, ...], server: str | None, whole: bool) -> Times:
    """Unless `whole`, the CLI takes only the calls that read the backlog: it starts slowly."""
    times: Times = {}
    async with _world(server) as world:
        hub = await shape.build(world, shape.size)
        async with doors_of(world, hub) as doors:
            for name in names:
                parts = tour.PARTS if whole or name != "CLI" else (tour.reading,)
                scenes = [
                    Scene(world, hub, f"{name}-{n}".lower(), shape.crowd) for n in _turns(name)
                ]
                calls = (call for scene in scenes for part in parts async for call in part(scene))
                times[name] = await _timed(doors, name, calls)
            draw = partial(home.draw, Kit(hub.hub.slack.voice), ADMIN)
            times["None"][_HOME] = median(
                [await cpu_seconds(hub.hub.writer.run(draw)) for _ in _turns("None")]
            )
            times["Page"] = await doors.page()
            if names == _DOORS:
                times["MCP"] = await doors.mcp()
    return times


async def with_github(server: str | None) -> Times:
    async with GitHub() as github, _world(server) as world:
        repo = github.add_repository()
        hub = await Local.start(world, **github.settings(repo))
        async with doors_of(world, hub) as doors:
            return {it: await _timed(doors, it, tour.on_github(world, hub, repo)) for it in _DOORS}


def _turns(door: str) -> range:
    return range(_TOURS if door == "None" else 1)


async def _timed(doors: Doors, name: str, calls: AsyncIterator[Call]) -> Measures:
    seconds = defaultdict(list)
    async for call in calls:
        if (taken := await getattr(doors, name.lower())(call)) is not None:
            seconds[call.label].append(taken)
    return {label: median(taken) for label, taken in seconds.items()}


def large(name: str, server: str | None, slowest: int) -> Iterator[str]:
    shape = _SHAPES[name]
    little = Shape(shape.build, max(shape.size // _SHRINK, 10), shape.crowd // _SHRINK)
    times = _alone(on_shape, shape, _DOORS, server, False)
    for door, seconds in _alone(on_shape, little, ("None",), server, False).items():
        times[f"{door}, at 1%"] = seconds
    yield from _table(f"{name}, {shape.crowd or shape.size:,}", times, slowest)


def small(server: str | None, slowest: int) -> Iterator[str]:
    times = _alone(on_shape, Shape(backlogs.chain, 1_000), _DOORS, server, True)
    for door, seconds in _alone(with_github, server).items():
        times[door] |= seconds
    yield from _table("chain, 1,000", times, slowest)
    missed = [f"`{verb.name}`" for verb in VERBS if verb.name not in times["CLI"]]
    yield f"\nNot timed: {', '.join(missed) or 'none'}."


def in_bulk(server: str | None) -> Iterator[str]:
    yield f"\n| On {bulk.TASKS:,} tasks | Time | Longest stall | Others' longest wait |"
    yield "|---|---|---|---|"
    for label, it in _alone(_in_bulk, server).items():
        yield f"| `{label}` | {_ms(it['seconds'])} | {_ms(it['stall'])} | {_ms(it['wait'])} |"


async def _in_bulk(server: str | None) -> Times:
    async with _world(server) as world, doors_of(world, await Local.start(world)) as doors:
        return await bulk.measure(doors)


def in_sentences() -> Iterator[str]:
    lengths = (sentences.LONGEST, sentences.LONGEST // _SHRINK)
    times = {f"{it:,} characters": _alone(sentences.measure, it) for it in lengths}
    yield "\n" + _row("Slack, the slowest kind of text", *times)
    yield "|---" * (len(times) + 1) + "|"
    for way in sentences.WAYS:
        yield _row(way, *(_slowest(it[way]) for it in times.values()))


def _alone(trial: Callable[..., Awaitable[Times]], *arguments: object) -> Times:
    [samples] = interleaved(1, partial(trial, *arguments))
    return {name: only for name, [only] in samples.items()}


def _table(title: str, times: Times, slowest: int) -> Iterator[str]:
    yield "\n" + _row(title, *times)
    yield "|---" * (len(times) + 1) + "|"
    labels = sorted(times["None"], key=times["None"].__getitem__, reverse=True)[:slowest]
    for label in (*labels, *times["Page"]):
        yield _row(f"`{label}`", *(_ms(it[label]) if label in it else "" for it in times.values()))
    yield _row("Calls", *map(len, times.values()))
    yield _row("Median", *(_ms(median(it.values())) for it in times.values()))
    yield _row("Slowest", *map(_slowest, times.values()))


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _slowest(seconds: Measures) -> str:
    label = max(seconds, key=seconds.__getitem__)
    return f"`{label}`, {_ms(seconds[label])}"


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1e3:.1f} ms"


def main() -> None:
    parts = ["small", *_SHAPES, "sentences", "bulk"]
    parser = argparse.ArgumentParser("python -m benchmarks.verbs", description="Time every verb.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--slowest", type=int, default=5, help="verbs to show for each shape")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    if unknown := set(options.parts).difference(parts):
        parser.error(f"there is no part {min(unknown)}. Choose from {', '.join(parts)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that PostgreSQL is stopped
    with ExitStack() as stack:
        server = stack.enter_context(Cluster()).url if options.postgres else None
        tables = {
            "small": small(server, options.slowest),
            "sentences": in_sentences(),
            "bulk": in_bulk(server),
        }
        for part in options.parts or parts:
            for line in tables.get(part) or large(part, server, options.slowest):
                print(line, flush=True)


if __name__ == "__main__":
    main()
