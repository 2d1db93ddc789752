"""Which CI results count.

A signal is spelled `ci.yml`, `ci.yml:JOB`, `check:APP/NAME` or `status:CONTEXT`. `*` matches
anything, and a final `?` marks one that does not run on every push.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.github.state.history import ChainCommit, CiJob, CiResult, CiSource

EVERY_WORKFLOW = "*"

_SPELLING = re.compile(
    r"check:[^/]+/.+|status:.+|(?:\.github/workflows/)?([^:/]+\.ya?ml(?::[^*]+)?|\*)", re.IGNORECASE
)


class CiSignal(Struct, frozen=True, omit_defaults=True):
    name: str
    optional: bool = False

    @classmethod
    def parse(cls, spelling: str) -> "CiSignal":
        bare = spelling.strip().removesuffix("?")
        if not (match := _SPELLING.fullmatch(bare)):
            raise ValueError(
                f"{spelling} is not like ci.yml, ci.yml:JOB, check:APP/NAME or status:CONTEXT"
            )
        name = re.sub(r"^([^:]+):\s+", r"\1:", match[1] or bare).lower()
        return cls(name, optional="*" in name or spelling.strip().endswith("?"))

    @property
    def source(self) -> CiSource:
        kind = self.name.partition(":")[0]
        return CiSource(kind) if kind in (CiSource.CHECK, CiSource.STATUS) else CiSource.WORKFLOW

    @property
    def job(self) -> str:
        return self.name.partition(":")[2] if self.source is CiSource.WORKFLOW else ""

    def covers(self, result: CiResult) -> bool:
        return _covers(self, result.source, result.signal)


class CiSignals(Struct, frozen=True, omit_defaults=True):
    listed: tuple[CiSignal, ...] = (CiSignal(EVERY_WORKFLOW, optional=True),)
    count_manual_runs: bool = False

    @property
    def required(self) -> set[str]:
        return {signal.name for signal in self.listed if not signal.optional}

    def use(self, source: CiSource) -> bool:
        return any(signal.source is source for signal in self.listed)

    def cover(self, result: CiResult) -> bool:
        return any(signal.covers(result) for signal in self.listed)

    def need_jobs_of(self, result: CiResult) -> bool:
        return any(signal.job and signal.covers(result) for signal in self.listed)

    def on(self, commit: ChainCommit) -> Iterator[CiResult]:
        """The commit's results that count, with each watched job as a signal of its own."""
        for result in commit.results:
            for signal in self.listed:
                if signal.covers(result):
                    yield _of_job(result, signal) if signal.job else result


@lru_cache(maxsize=4_096)
def _covers(signal: CiSignal, source: CiSource, name: str) -> bool:
    pattern = signal.name.partition(":")[0] if signal.job else signal.name
    as_regex = ".*".join(map(re.escape, pattern.split("*")))
    return source is signal.source and bool(re.fullmatch(as_regex, name))


def _of_job(run: CiResult, signal: CiSignal) -> CiResult:
    jobs = tuple(j for j in run.jobs or () if signal.job in (j.name.lower(), j.family.lower()))
    return replace(run, signal=signal.name, conclusion=_conclusion(run, jobs), jobs=jobs)


def _conclusion(run: CiResult, jobs: tuple[CiJob, ...]) -> str | None:
    if any(job.failed for job in jobs):
        return "failure"
    if run.conclusion in (None, "startup_failure"):
        return run.conclusion
    ran = {job.conclusion for job in jobs} - {"skipped"}
    if not ran:
        return "skipped"
    return "success" if ran == {"success"} else "cancelled"
