"""Red or green? Replay the chain, oldest first, carrying each signal's last verdict forward.

Only git orders commits, and results only accumulate, so the answer does not depend on the order
in which GitHub told us things, or on what it left out of a list.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto

from msgspec.structs import replace

from onelane.bot.github.state.history import Chain, ChainCommit, CiResult, latest_attempts
from onelane.bot.github.state.signals import CiSignals

LONGEST_CHAIN = 300
KEPT_WHEN_GREEN = 50  # a slow run or a re-run can still speak for a commit that is not the head


class Colour(StrEnum):
    RED = auto()
    GREEN = auto()


@dataclass
class Reading:
    """What a chain says. Numbers are positions on it."""

    deciding: dict[str, CiResult] = field(default_factory=dict)
    overturned: list[tuple[CiResult, CiResult]] = field(default_factory=list)  # a failure, its pass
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
        failing = reading.failing
        if any(result in failing for result in spoken):
            reading.last_failed = index
        if not failing:
            reading.first = None
            all_have_passed = signals.required <= reading.deciding.keys()
            if spoken and all_have_passed and not running(commit, signals):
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
    """Whether none of the failing signals has finished with the head."""
    results = latest_attempts(list(signals.on(chain[-1])))
    finished = {each.signal for each in results if each.conclusion is not None}
    return finished.isdisjoint(each.signal for each in reading.failing)


def trimmed(chain: Chain, signals: CiSignals) -> list[ChainCommit]:
    """Without old commits, other than those whose verdicts are still being carried."""
    reading = read(chain, signals)
    cut = len(chain) - KEPT_WHEN_GREEN
    if reading.first is not None:
        cut = max(min(cut, reading.last_green), len(chain) - LONGEST_CHAIN)
    old = chain[: max(cut, 0)]
    carried = {result.sha for result in read(old, signals).deciding.values()}
    kept = [c for c in old if c.sha in carried or any(r.sha in carried for r in c.inherited)]
    return [*kept, *chain[len(old) :]]


def _verdicts(commit: ChainCommit, signals: CiSignals) -> Iterator[CiResult]:
    decisive = [result for result in signals.on(commit) if result.is_decisive]
    decisive.sort(key=lambda result: (result.started_at, result.attempt, result.id))
    latest = {each.signal: each for each in decisive}
    inherited = [each for each in commit.inherited if _still_counts(each, signals)]
    for result in (*inherited, *latest.values()):
        is_pardoned = result.failed and result.signal in commit.pardoned
        yield replace(result, conclusion="success", jobs=()) if is_pardoned else result


def _still_counts(result: CiResult, signals: CiSignals) -> bool:
    return signals.cover(result) or any(result.signal == each.name for each in signals.listed)


def _take(reading: Reading, new: CiResult) -> bool:
    old = reading.deciding.get(new.signal)
    if old is not None and old.failed and not new.failed:
        reading.overturned.append((old, new))
        if _skipped_what_broke(old, new):
            return False
    reading.deciding[new.signal] = new
    return True


def _skipped_what_broke(failure: CiResult, success: CiResult) -> bool:
    """A run succeeds when a condition skips its tests, which proves nothing about them."""
    broken = next((job for job in failure.jobs or () if job.failed), None)
    if broken is None:
        return False
    jobs = success.jobs or ()
    again = [job for job in jobs if job.name == broken.name]
    again = again or [job for job in jobs if job.family == broken.family]
    return bool(again) and all(job.conclusion == "skipped" for job in again)
