"""Red or green? Replay the chain, oldest first, carrying each signal's last verdict forward.

Only git orders commits, and results only accumulate, so the answer does not depend on the order
in which GitHub told us things, or on what it left out of a list.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto

from msgspec.structs import replace

from onelane.bot.github.state.history import Chain, ChainCommit, CiJob, CiResult, latest_attempts
from onelane.bot.github.state.signals import CiSignals

LONGEST_CHAIN = 300
KEPT_WHEN_GREEN = 50  # a slow run or a re-run can still speak for a commit that is not the head


class Colour(StrEnum):
    RED = auto()
    GREEN = auto()


Breakage = tuple[CiResult, CiJob | None]  # no job is the whole result


@dataclass
class Reading:
    """What a chain says. Numbers are positions on it."""

    deciding: dict[str, CiResult] = field(default_factory=dict)
    broken: dict[str, list[Breakage]] = field(default_factory=dict)  # until each has run again
    retired: dict[str, str] = field(default_factory=dict)  # why each signal no longer counts
    sequels: list[tuple[CiResult, CiResult]] = field(
        default_factory=list
    )  # a failure, and the next
    first: CiResult | None = None  # the failure with which the present red stretch began
    began: int = 0
    is_start_certain: bool = True
    last_failed: int = -1
    last_green: int = -1  # all had passed, and nothing was still running on it

    @property
    def failing(self) -> list[CiResult]:
        return [result for result in self.deciding.values() if result.failed]

    @property
    def colour(self) -> Colour | None:
        """None is unknown, which keeps the earlier state."""
        if self.first is not None:
            return Colour.RED
        return Colour.GREEN if self.last_green > self.last_failed else None


def read(chain: Chain, signals: CiSignals) -> Reading:
    reading = Reading()
    for index, commit in enumerate(chain):
        had_passed = bool(reading.deciding)
        spoken = [new for new in _verdicts(commit, signals) if _take(reading, new)]
        has_retired = _retire(reading, commit)
        failing = reading.failing
        if any(result in failing for result in spoken):
            reading.last_failed = index
        if not failing:
            reading.first = None
            all_have_passed = signals.required <= reading.deciding.keys()
            is_news = spoken or (has_retired and reading.deciding)
            if is_news and all_have_passed and not running(commit, signals):
                reading.last_green = index
        elif reading.first is None:
            reading.first = min(failing, key=lambda result: result.updated_at)
            reading.began = index
            reading.is_start_certain = had_passed and not commit.inherited
    return reading


def running(commit: ChainCommit, signals: CiSignals) -> list[CiResult]:
    return [each for each in latest_attempts(list(signals.on(commit))) if each.conclusion is None]


def undecided(commit: ChainCommit, signals: CiSignals) -> list[CiResult]:
    """Results of signals that were set off by this commit, and have given no verdict on it."""
    results = list(signals.on(commit))
    settled = {each.signal for each in results if each.is_decisive or each.conclusion == "skipped"}
    return [each for each in latest_attempts(results) if each.signal not in settled]


def head_may_be_fixed(chain: Chain, signals: CiSignals, reading: Reading) -> bool:
    """Whether none of the failing signals has finished with the head. No re-run is waited for."""
    finished = {each.signal for each in signals.on(chain[-1]) if each.conclusion is not None}
    return finished.isdisjoint(each.signal for each in reading.failing)


def suspects(chain: Chain, signals: CiSignals, reading: Reading) -> range:
    """Where the oldest failure that still stands came in. One that was mended blames nobody."""
    broken = {(signal, job) for signal, each in reading.broken.items() for _, job in each}
    spans = (_suspects_of(chain, signals, signal, job) for signal, job in broken)
    return min(spans, key=lambda it: (it.stop, len(it)), default=range(0))


def _suspects_of(chain: Chain, signals: CiSignals, signal: str, job: CiJob | None) -> range:
    """Runs are cancelled, so the first commit to fail need not be the one at fault.

    But a push that set off other signals, and not this one, touched nothing that it checks.
    """
    passed, began = -1, len(chain) - 1
    for index, result in _newest_first(chain, signals, signal):
        again = [it for it in result.jobs or () if job and it.name == job.name]
        if signal in chain[index].pardoned:
            break  # which clears no commit of blame
        if _was_skipped(job, result):
            continue
        if not result.failed or any(it.conclusion == "success" for it in again):
            passed = min(index, began - 1)
            break
        if again or job is None or result.jobs is None:
            began = index
    for index in range(passed + 1, began):
        ran = {each.signal for each in signals.on(chain[index])}
        if signal in ran:
            break
        passed = index if ran else passed
    return range(passed + 1, began + 1)


def _newest_first(chain: Chain, signals: CiSignals, signal: str) -> Iterator[tuple[int, CiResult]]:
    for index in reversed(range(len(chain))):
        verdicts = reversed(list(_verdicts(chain[index], signals)))
        yield from ((index, it) for it in verdicts if it.signal == signal)


def trimmed(chain: Chain, signals: CiSignals) -> list[ChainCommit]:
    """Without old commits, other than those whose verdicts are still being carried."""
    reading = read(chain, signals)
    cut = len(chain) - KEPT_WHEN_GREEN
    if reading.first is not None:
        cut = max(min(cut, reading.last_green), len(chain) - LONGEST_CHAIN)
    old = chain[: max(cut, 0)]
    carried = {result.sha for result in read(old, signals).deciding.values()}
    kept: list[ChainCommit] = []
    for commit in old:
        is_carried = commit.sha in carried or any(r.sha in carried for r in commit.inherited)
        if is_carried or (commit.retired and _still_fails(kept, commit, signals)):
            kept.append(commit)
    return [*kept, *chain[len(old) :]]


def _still_fails(kept: Chain, retiring: ChainCommit, signals: CiSignals) -> bool:
    return any(signal in read(kept, signals).broken for signal, _ in retiring.retired)


def _verdicts(commit: ChainCommit, signals: CiSignals) -> Iterator[CiResult]:
    latest = {each.signal: each for each in signals.verdicts_on(commit)}
    inherited = [each for each in commit.inherited if _still_counts(each, signals)]
    for result in (*inherited, *latest.values()):
        is_pardoned = result.failed and result.signal in commit.pardoned
        yield replace(result, conclusion="success", jobs=()) if is_pardoned else result


def _still_counts(result: CiResult, signals: CiSignals) -> bool:
    return signals.cover(result) or any(result.signal == each.name for each in signals.listed)


def _take(reading: Reading, new: CiResult) -> bool:
    """A run succeeds when a condition skips its tests, which proves nothing about them."""
    if (old := reading.deciding.get(new.signal)) is not None and old.failed:
        reading.sequels.append((old, new))
    reading.retired.pop(new.signal, None)
    broken = [it for it in reading.broken.pop(new.signal, ()) if _was_skipped(it[1], new)]
    if new.failed:
        broken += [(new, job) for job in new.broken_jobs] or [(new, None)]
    if broken:
        reading.broken[new.signal] = broken
    reading.deciding[new.signal] = broken[-1][0] if broken else new
    return new.failed or not broken


def _was_skipped(broken: CiJob | None, run: CiResult) -> bool:
    if broken is None:
        return False
    jobs = run.jobs or ()
    if run.failed and not jobs:
        return run.jobs is not None  # it never started
    again = [job for job in jobs if job.name == broken.name]
    again = again or [job for job in jobs if job.is_skipped_for(broken.name)]
    again = again or [job for job in jobs if {*job.keys} & {*broken.keys}]
    again = again or [job for job in jobs if job.family == broken.family]
    return bool(again) and all(job.conclusion in ("skipped", "cancelled") for job in again)


def _retire(reading: Reading, commit: ChainCommit) -> bool:
    gone = {signal: why for signal, why in commit.retired if signal in reading.broken}
    for signal in gone:
        del reading.deciding[signal], reading.broken[signal]
    reading.retired |= gone
    return bool(gone)
