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
    def workflow(self) -> str:
        return self.name.partition(":")[0]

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

    def verdicts_on(self, commit: ChainCommit) -> list[CiResult]:
        """Its passes and failures, the latest last."""
        decisive = (result for result in self.on(commit) if result.is_decisive)
        return sorted(decisive, key=lambda result: (result.started_at, result.attempt, result.id))


@lru_cache(maxsize=4_096)
def _covers(signal: CiSignal, source: CiSource, name: str) -> bool:
    pattern = signal.workflow if signal.job else signal.name
    as_regex = ".*".join(map(re.escape, pattern.split("*")))
    return source is signal.source and bool(re.fullmatch(as_regex, name))


def _of_job(run: CiResult, signal: CiSignal) -> CiResult:
    jobs = tuple(job for job in run.jobs or () if job.is_called(signal.job))
    # A job that was skipped because one that it needs failed is broken too.
    skipped = {key for job in run.jobs or () if _is_skipped(job, signal) for key in job.keys}
    jobs += tuple(job for job in run.jobs or () if job.failed and skipped.intersection(job.stops))
    return replace(run, signal=signal.name, conclusion=_conclusion(run, jobs), jobs=jobs)


def _is_skipped(job: CiJob, signal: CiSignal) -> bool:
    return job.is_skipped_for(signal.job) or (
        job.conclusion == "skipped" and job.is_called(signal.job)
    )


def _conclusion(run: CiResult, jobs: tuple[CiJob, ...]) -> str | None:
    if run.conclusion in (None, "startup_failure") or (run.failed and run.jobs == ()):
        return run.conclusion
    if any(job.failed for job in jobs):
        return "failure"
    ran = {"success" if job.may_fail else job.conclusion for job in jobs} - {"skipped"}
    if not ran:
        return "skipped"
    return "success" if ran == {"success"} else "cancelled"
