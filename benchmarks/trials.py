"""Running contenders in turn, each time in a new process, so that none inherits another's heap."""

import gc
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")

Measures = dict[str, float]
Trial = Callable[[], Coroutine[Any, Any, Measures]]
Samples = dict[str, list[float]]


def interleaved(rounds: int, *trials: Trial) -> list[Samples]:
    """Each trial's samples. Every round runs them all, in a new order."""
    samples: dict[Trial, Samples] = {trial: defaultdict(list) for trial in trials}
    dice = random.Random(0)
    for _ in range(rounds):
        for trial in dice.sample(trials, len(trials)):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                for name, value in process.submit(_run, trial).result().items():
                    samples[trial][name].append(value)
    return list(samples.values())


def _run(trial: Trial) -> Measures:
    gc.freeze()  # as `onelane serve` does with its imports. The peers get it too
    return uvloop.run(trial())


async def timed(work: Awaitable[T]) -> tuple[T, float]:
    started = time.perf_counter()
    return await work, time.perf_counter() - started


async def cpu_seconds(work: Awaitable[object]) -> float:
    """Of this process, so other work on the machine adds little to it."""
    started = time.process_time()
    await work
    return time.process_time() - started


def percentiles(seconds: Sequence[float]) -> Measures:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return {"p50": cuts[49], "p99": cuts[98]}
