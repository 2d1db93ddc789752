"""Red main through the loopback Slack, which times each frame until its acknowledgement."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from benchmarks.figures import alone, at_most, versus
from benchmarks.hubs import Local, counts, new_world, spawn
from benchmarks.trials import Measures, interleaved, percentiles
from benchmarks.workload import IDLE_SECONDS, SAMPLES
from onelane.bot.ownership.claims.rows import Board, Bridge
from onelane.sandbox.hubs import clean_environment
from tests.support.world import SHA, World

_REPORT = f"/redmain report {SHA}"
# A log that is still growing syncs more slowly. One page a commit fills it in 1,000.
_UNTIL_LOGS_WRAP = 1_100
_REPORTS = _UNTIL_LOGS_WRAP + SAMPLES
_CROWD = 1_000
_MESSAGES = 50_000
_RECENT_MESSAGES = 100
_SWEEPS = 3


def assigned(rounds: int) -> Iterator[str]:
    [both] = interleaved(rounds, answer_in_turn)
    for cut in ("p50", "p99"):
        work = f'"Already assigned", {cut}'
        yield versus(work, "ms", both[cut], "bare Bolt", both[f"bare {cut}"], at_most(1.5))


def stampede(rounds: int) -> Iterator[str]:
    [ours] = interleaved(rounds, report_at_once)
    work = f"{_CROWD:,} reports at once, one owner: the last acknowledgement"
    yield alone(work, "ms", ours["slowest"], at_most(3_000))


def sweep(rounds: int) -> Iterator[str]:
    [ours] = interleaved(rounds, sweep_a_long_channel)
    yield alone(f"A steady sweep of {_MESSAGES:,} messages", "calls", ours["calls"], at_most(3))


async def answer_in_turn() -> Measures:
    """The two take turns, report by report, so a slow moment of the disk is as likely for each."""
    async with _owned_red() as ours, _bare_bolt() as bare:
        for n in range(_REPORTS):
            for world in (ours, bare):
                await asyncio.sleep(0 if n < _UNTIL_LOGS_WRAP else IDLE_SECONDS)
                await _report(world, n)
        mine, theirs = (percentiles(_acknowledgements(it)[-SAMPLES:]) for it in (ours, bare))
    return mine | {f"bare {cut}": seconds for cut, seconds in theirs.items()}


@asynccontextmanager
async def _owned_red() -> AsyncIterator[World]:
    async with new_world() as world:
        hub = await spawn(world)
        await world.own(world.ada)
        yield world
        assert await counts(hub.environment["DATABASE_URL"], "reporters") == [_REPORTS + 1]


@asynccontextmanager
async def _bare_bolt() -> AsyncIterator[World]:
    async with new_world() as world:
        app, path = world.app(), world.folder / "bare.db"
        bolt = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "benchmarks.bare_bolt"),
            *(world.slack.api_url, app.bot_token, app.app_token, path),
            env=clean_environment(),
            stdout=asyncio.subprocess.DEVNULL,
        )
        try:
            await world.slack.until(lambda: world.slack.connections(app), 60)
            yield world
            assert await counts(f"sqlite:///{path}", "reports") == [_REPORTS]
        finally:
            bolt.terminate()
            await bolt.wait()


async def _report(world: World, lane: int) -> None:
    """Each report is a new lane's, which is the most work."""
    reply = await world.command(world.slack.add_person(f"lane-{lane}"), _REPORT)
    assert "already assigned" in reply.text.lower(), reply.text


async def report_at_once() -> Measures:
    async with new_world() as world:
        hub = await spawn(world)
        people = [world.slack.add_person(f"lane-{n}") for n in range(_CROWD)]
        replies = await asyncio.gather(*(world.command(person, _REPORT) for person in people))

        def owners() -> int:
            return sum(any("you own" in text for text in reply.texts) for reply in replies)

        await world.slack.until(owners, 30)
        assert owners() == len(world.live_claims()) == 1
        assert await counts(hub.environment["DATABASE_URL"], "reporters", "tenures") == [_CROWD, 1]
        return {"slowest": max(_acknowledgements(world))}


def _acknowledgements(world: World) -> list[float]:
    return [it.ack_seconds for it in world.slack.envelopes if it.frame["type"] == "slash_commands"]


async def sweep_a_long_channel() -> Measures:
    """The most calls that any one sweep makes. A short TTL brings them two seconds apart."""

    async def next_sweep() -> int:
        calls, last = len(world.slack.calls()), await writer.decide(read_at)
        while await writer.decide(read_at) == last:
            await changed.wait()
            changed.clear()
        return len(world.slack.calls()) - calls

    def read_at(txn) -> float:
        return max(board.read_at for board in txn.model[Bridge].boards)

    async with new_world() as world:
        for size, age in ((_MESSAGES - _RECENT_MESSAGES, 86_400), (_RECENT_MESSAGES, 0)):
            world.slack.seed(world.bob, world.board, ["Chatter"] * size, age=age)
        writer = (await Local.start(world, CLAIM_TTL_MS="30000")).hub.writer
        changed = writer.signal(Board)
        await asyncio.sleep(1)  # past the reads that follow a start
        return {"calls": max([await next_sweep() for _ in range(_SWEEPS)])}
