"""Ready changes onto main: a real lander, hub and git, against the usual ways to land.

Verify only sleeps, so several trials run side by side. Ours is timed from the start of the
lander's process until the hub has the last result.
"""

import asyncio
import os
import random
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import structlog

from benchmarks.figures import Goal, alone, at_most, versus
from benchmarks.landing_baselines import Way, a_run_for_each, bisected_batches
from benchmarks.trials import Measures, timed
from tests.support.landing_site import PASSES, Site, adding
from tests.support.machine import Machine

_SIDE_BY_SIDE = (3, 5)  # for the main case, which has the machine to itself, and for the rest
_FILES = 500
_WAYS = {
    bisected_batches: "batches of 5, bisected, one run at a time",
    a_run_for_each: "a run for each change, 4 at once",
}


class Case(NamedTuple):
    changes: int
    broken: int
    slots: int
    verify_seconds: float
    most_seeds: int

    def backlog(self, seed: int) -> list[bool]:
        """Whether each change is broken."""
        broken = random.Random(seed).sample(range(self.changes), self.broken)
        return [it in broken for it in range(self.changes)]


_MAIN, _ONE_SLOT = Case(60, 3, 4, 4, 5), Case(60, 3, 1, 3, 5)
_CASES = (
    *(_MAIN, _ONE_SLOT),
    *(Case(60, 0, 4, 3, 1), Case(60, 6, 4, 3, 3), Case(60, 20, 4, 3, 3), Case(600, 30, 4, 1, 1)),
)
_GOALS: dict[tuple[Case, Way, str], Goal] = {
    (_MAIN, bisected_batches, "s"): at_most(0.5),
    (_ONE_SLOT, bisected_batches, "s"): at_most(1),
    (_MAIN, a_run_for_each, "s"): at_most(0.714),
    (_MAIN, a_run_for_each, "runs"): at_most(0.6),
}


def landing(rounds: int) -> Iterator[str]:
    trials = [(case, seed) for case in _CASES for seed in range(min(rounds, case.most_seeds))]
    found = asyncio.run(_side_by_side(trials))
    for case in _CASES:
        ours = [it for (of, _, way), it in found.items() if (of, way) == (case, None)]
        work = (
            f"Landing {case.changes} changes, {case.broken} broken, with a {case.verify_seconds} s "
            f"verify in {case.slots} slot{'s' * (case.slots > 1)}"
        )
        for way, name in _WAYS.items() if case.slots > 1 else list(_WAYS.items())[:1]:
            theirs = [it for (of, _, by), it in found.items() if (of, by) == (case, way)]
            for unit in ("s", "runs") if way is a_run_for_each else ("s",):
                mine, peers = ([it[unit] for it in side] for side in (ours, theirs))
                yield versus(work, unit, mine, name, peers, _GOALS.get((case, way, unit)))
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        extra = process.submit(_one_at_a_time, rounds).result()
    yield alone("Landing one change, on an empty queue, beyond its verify", "s", extra, at_most(1))


async def _side_by_side(
    trials: Sequence[tuple[Case, int]],
) -> dict[tuple[Case, int, Way | None], Measures]:
    """No way means ours."""
    loop = asyncio.get_running_loop()
    jobs: dict[tuple[Case, int, Way | None], asyncio.Future[Measures]] = {}
    for (case, seed), way in product(trials, _WAYS):
        jobs[case, seed, way] = asyncio.create_task(_theirs(way, case, seed))
    longest_first = sorted(trials, key=lambda it: -it[0].broken)
    for is_main, at_once in zip((True, False), _SIDE_BY_SIDE, strict=True):
        with ProcessPoolExecutor(at_once, get_context("spawn"), max_tasks_per_child=1) as pool:
            ours = {
                (case, seed, None): loop.run_in_executor(pool, _ours, case, seed)
                for case, seed in longest_first
                if (case == _MAIN) == is_main
            }
            await asyncio.gather(*ours.values())
        jobs.update(ours.items())
    return dict(zip(jobs, await asyncio.gather(*jobs.values()), strict=True))


async def _theirs(way: Way, case: Case, seed: int) -> Measures:
    runs = 0

    async def verify(changes: Sequence[bool]) -> bool:
        nonlocal runs
        runs += 1
        await asyncio.sleep(case.verify_seconds)
        return not any(changes)

    landed, seconds = await timed(way(case.backlog(seed), verify))
    assert landed == case.changes - case.broken
    return {"s": seconds, "runs": runs}


def _ours(case: Case, seed: int) -> Measures:
    async def land() -> Measures:
        broken = case.backlog(seed)
        async with _site() as site:
            names = (f"{'broken' if it else 'sound'}-{at}" for at, it in enumerate(broken))
            chains = await site.add(adding(*names))
            started = time.time()
            await site.land(_verify(case.verify_seconds), "--slots", str(case.slots))
            ends = [await _end_of(site, chain) for chain in chains]
            assert [it for it, _ in ends] == ["changes" if it else "completed" for it in broken]
            sound = (chain for chain, it in zip(chains, broken, strict=True) if not it)
            assert sorted(site.landed()) == sorted(sound)
            runs = (site.machine.folder / "runs").read_text().count("\n")
            return {"s": max(at for _, at in ends) - started, "runs": runs}

    return asyncio.run(land())


def _one_at_a_time(rounds: int) -> list[float]:
    """From the review's result to the lander's. The first finds no worktree ready."""

    async def land() -> list[float]:
        extra = []
        async with _site() as site:
            await (await site.land(_verify(1), "--slots", "4")).says("lands on main")
            for number in range(rounds):
                [chain] = await site.add(adding(f"sound-{number}"))
                outcome, ended_at = await _end_of(site, chain)
                assert outcome == "completed"
                extra.append(ended_at - site.ready_at - 1)
        return extra

    return asyncio.run(land())


def _verify(seconds: float) -> str:
    return f'echo run | tee -a "$MARKS/runs"; sleep {seconds}; {PASSES}'


async def _end_of(site: Site, chain: str) -> tuple[str, float]:
    """By the hub's own clock, so that it can be asked seldom."""
    while not (ended := [it for it in await site.attempts(chain) if it["outcome"]]):
        assert site.landers[-1].process.returncode is None, site.landers[-1].log
        await asyncio.sleep(0.5)
    return ended[0]["outcome"], ended[0]["ended_at"]


@asynccontextmanager
async def _site() -> AsyncIterator[Site]:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        with patch.dict(os.environ, machine.environment, clear=True):
            site = Site(machine, {f"src/{it // 20}/{it}.py": str(it) for it in range(_FILES)})
            await site.start_hub()
            try:
                yield site
            finally:
                await machine.stop()
                await site.stop_hub()
