"""A branch's first-parent chain, and all that CI has said about each commit on it."""

import glob
import re
from collections.abc import Sequence
from enum import StrEnum, auto
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.ownership.claims.wire import CANONICAL_DIGITS

EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)

_CUT_SHORT = re.compile(r"(?:\$(?:\{[^}]*\}?)?)?\.\.\.$")  # as GitHub does to a long name
_FAILURES = frozenset({"failure", "timed_out", "startup_failure", "error"})


class CiSource(StrEnum):
    WORKFLOW = auto()
    CHECK = auto()
    STATUS = auto()


class CiJob(Struct, frozen=True, omit_defaults=True):
    name: str
    conclusion: str | None
    url: str = ""
    id: int = 0
    failed_steps: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # its id in the workflow's file; several if its name fits several
    # The rest are known only of a job that failed.
    may_fail: bool = False  # `continue-on-error`
    follows_failure: bool = False  # it runs only when another has failed
    stops: tuple[str, ...] = ()  # the jobs that need it

    @property
    def failed(self) -> bool:
        return self.conclusion in _FAILURES and not self.may_fail

    @property
    def family(self) -> str:
        """Its name without a matrix's values or a called workflow's job, as when it is skipped."""
        return self.name.partition(" (")[0].partition(" / ")[0]

    def is_called(self, lower: str) -> bool:
        return lower in (self.name.lower(), self.family.lower(), *self.keys)

    def is_skipped_for(self, name: str) -> bool:
        """A skipped job is shown once for its whole matrix, with its expressions unfilled."""
        is_telling = bool(EXPRESSION.sub("", self.name).strip())
        return self.conclusion == "skipped" and is_telling and fits(self.name, name)


class CiResult(Struct, frozen=True, omit_defaults=True):
    """One attempt of a workflow run, a check run or a commit status."""

    source: CiSource
    signal: str
    sha: str
    id: int
    attempt: int
    started_at: float
    updated_at: float
    conclusion: str | None  # None until it finishes
    name: str = ""
    url: str = ""
    jobs: tuple[CiJob, ...] | None = None  # in the order in which they finished; None until read
    is_exclusive: bool = False  # as its workflow's file is

    @property
    def has_jobs(self) -> bool:
        return self.jobs is not None and all(job.id for job in self.jobs)

    @property
    def broken_jobs(self) -> list[CiJob]:
        failed = [job for job in self.jobs or () if job.failed]
        return [job for job in failed if not job.follows_failure] or failed

    @property
    def run(self) -> tuple[str, int]:
        return self.signal, self.id

    @property
    def failed(self) -> bool:
        return self.conclusion in _FAILURES

    @property
    def is_decisive(self) -> bool:
        return self.failed or self.conclusion == "success"


class ChainCommit(Struct, frozen=True, omit_defaults=True):
    sha: str
    title: str = ""
    author: str = ""
    landed_at: float = 0.0
    pr: int | None = None  # None until looked up, and 0 for a direct push
    results: tuple[CiResult, ...] = ()
    inherited: tuple[
        CiResult, ...
    ] = ()  # failures on commits that a force push to this one removed
    pardoned: tuple[str, ...] = ()  # signals whose failures here an admin has overruled
    retired: tuple[tuple[str, str], ...] = ()  # failing signals that are no more from here, and why
    task: str | None = None  # as its message says

    def knowing(self, result: CiResult) -> "ChainCommit":
        """With this result, unless a later word on the same attempt is already known."""
        known = {(each.run, each.attempt): each for each in self.results}
        key = result.run, result.attempt
        if key in known and _freshness(known[key]) >= _freshness(result):
            return self
        known[key] = result
        return replace(self, results=tuple(known[each] for each in sorted(known)))


Chain = Sequence[ChainCommit]  # oldest first


def short(sha: str) -> str:
    """As many digits as a claim's item has, so that people can match the two."""
    return sha[:CANONICAL_DIGITS]


def fits(template: str, name: str) -> bool:
    """Whether a job whose name is written like this could be shown under that one."""
    template = _CUT_SHORT.sub("${{ }}", template)
    pattern = "*".join(map(glob.escape, EXPRESSION.split(template.lower())[::2]))
    return any(fnmatchcase(name.lower(), pattern + end) for end in ("", " (*", " / *"))


def latest_attempts(results: Sequence[CiResult]) -> list[CiResult]:
    return list({each.run: each for each in sorted(results, key=lambda r: r.attempt)}.values())


def position(chain: Chain, sha: str | None) -> int | None:
    """Where the commit with this sha, or this prefix of one, is on the chain."""
    found = (index for index, commit in enumerate(chain) if sha and commit.sha.startswith(sha))
    return next(found, None)


def _freshness(result: CiResult) -> tuple[bool, float, bool]:
    # Times are in whole seconds, and an attempt that has finished never starts again.
    return result.conclusion is not None, result.updated_at, result.has_jobs
