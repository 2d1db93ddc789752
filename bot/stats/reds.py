"""What broke main and what mended it, for one red or summed over many."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.text import shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import FixCommit
from onelane.bot.scheduling.fixing.rows import FailedJob, Suspect, SuspectRange

_MOST_READ = 1_000  # the longest
_MOST_LISTED = 5
_UNRECORDED = "not recorded"


class PastRed(Struct, frozen=True):
    item: str
    opened_at: float
    seconds: float
    owner: str | None  # its last
    failed: list[str]
    is_flake: bool
    culprit: Suspect | None
    fixed_by: FixCommit | None
    pr: int | None


class CauseTotal(Struct, frozen=True):
    name: str
    reds: int
    seconds: float


class RedsReport(Struct, frozen=True):
    causes: list[CauseTotal]  # the costliest first; a red counts for each job that failed in it
    longest: list[PastRed]


class _StoredRed(Struct, frozen=True):
    item: str
    opened_at: float
    closed_at: float
    owner: str | None
    fixed_by: FixCommit | None
    pr: int | None
    failures: tuple[FailedJob, ...] | None
    commits: SuspectRange | None
    is_flake: bool | None


async def report(txn: Transaction, tenant: str, since: float, *, is_in_house: bool) -> RedsReport:
    """A commit's title may be a task's, so other organisations get no titles or tasks."""
    stored = await txn.store.select(_StoredRed, "longest_reds", tenant, since, _MOST_READ)
    reds = [_past(it, is_in_house) for it in stored]
    counts, seconds = Counter[str](), dict[str, float]()
    for red in reds:
        for name in red.failed or [_UNRECORDED]:
            cause = f"{name} (flaky)" if red.is_flake else name
            counts[cause] += 1
            seconds[cause] = seconds.get(cause, 0) + red.seconds
    ranked = sorted(seconds, key=lambda name: -seconds[name])[:_MOST_LISTED]
    return RedsReport(
        [CauseTotal(it, counts[it], seconds[it]) for it in ranked], reds[:_MOST_LISTED]
    )


def names_of(failures: Sequence[FailedJob]) -> list[str]:
    names = ("verify" if job.by_lander else job.name or job.source for job in failures)
    return list(dict.fromkeys(shortened(name, 60) for name in names))


def _past(red: _StoredRed, is_in_house: bool) -> PastRed:
    culprit = red.commits.culprit if red.commits and not red.is_flake else None
    fix = red.fixed_by
    if not is_in_house:
        culprit = culprit and Suspect(culprit.sha, author=culprit.author, pr=culprit.pr)
        fix = fix and replace(fix, title="")
    return PastRed(
        item=red.item,
        opened_at=red.opened_at,
        seconds=red.closed_at - red.opened_at,
        owner=red.owner,
        failed=names_of(red.failures or ()),
        is_flake=bool(red.is_flake),
        culprit=culprit,
        fixed_by=fix,
        pr=red.pr,
    )
