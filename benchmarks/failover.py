"""How long a seat is without a leader, with default timings, real processes and a loopback Slack.

Run it from the repository's root: `python -m tests.support.cluster python -m benchmarks.failover`.
"""

import asyncio
import math
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from onelane.sandbox.hubs import HubProcess
from onelane.sandbox.slack import Slack
from tests.support.databases import empty_postgres, query
from tests.support.watching import get, leaders, soon
from tests.support.world import World

_ROUNDS = 5
_BLOWS = ("SIGTERM", "SIGKILL", "SIGSTOP", "SIGSTOP, holding the lock")
_HOLDER = "SELECT pid FROM pg_locks WHERE relation = 'seat'::regclass"


async def _freeze_in_a_transaction(leader: HubProcess, url: str) -> None:
    while True:
        probe = asyncio.create_task(get(f"{leader.url}/readyz"))
        await asyncio.sleep(0.001)
        leader.send(signal.SIGSTOP)
        await asyncio.sleep(0.05)
        if await query(url, _HOLDER):
            probe.cancel()
            return
        leader.send(signal.SIGCONT)
        await probe


async def _take_over(world: World, hubs: list[HubProcess], blow: str) -> float:
    [leader] = await soon(lambda: leaders(*hubs))
    if blow in signal.Signals.__members__:
        leader.send(signal.Signals[blow])
    else:
        await _freeze_in_a_transaction(leader, world.postgres)
    struck_at = time.time()
    read = f"SELECT 1 FROM boards WHERE NOT cold AND thorough_at > {struck_at}"
    while not await query(world.postgres, read):  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    seconds = time.time() - struck_at
    await leader.stop(signal.SIGKILL)
    await leader.start()
    return seconds


async def _measure(blow: str, folder: Path) -> str:
    async with (
        empty_postgres(os.environ["TEST_POSTGRES_URL"]) as url,
        Slack(speedup=math.inf) as slack,
    ):
        world = World(slack, folder, url)
        try:
            hubs = [await world.spawn(CLAIM_TTL_MS="900000") for _ in range(3)]
            times = []
            for round in range(_ROUNDS):
                await asyncio.sleep(2 + 3 * round / _ROUNDS)  # at each phase of the pulse
                times.append(await _take_over(world, hubs, blow))
        finally:
            await world.stop()
    return f"{blow}: {statistics.median(times):.1f} s ({min(times):.1f} to {max(times):.1f})"


async def _main(scratch: str) -> None:
    runs = (_measure(blow, Path(tempfile.mkdtemp(dir=scratch))) for blow in _BLOWS)
    print(*await asyncio.gather(*runs), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_main(scratch))
