"""Why main is red: what failed, and which commits could have done it.

GitHub's poller and the landers each record what they see. Nothing waits for it.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.scheduling.fixing import narrowing
from onelane.bot.scheduling.fixing.rows import Cause, FailedJob, Fixing, Suspect, SuspectRange
from onelane.bot.tasks import chains, lookup
from onelane.common.ci_logs import excerpt

MOST_SUSPECTS = 30

_LOG = (60, 4_000)  # lines, and letters
_GIST = (8, 700)


def of(txn: Transaction, episode: Episode) -> Cause | None:
    """An open episode's."""
    return txn.model[Fixing].cause_of.get(episode.id)


async def on_record(txn: Transaction, episode: Episode) -> Cause | None:
    """Any episode's. Once it is over, its logs are gone."""
    found = await txn.current(Cause, lambda it: it.episode_id == episode.id, "cause_of", episode.id)
    return next(iter(found), None)


def with_output(job: FailedJob, output: str) -> FailedJob:
    """`output` is already clean of secrets."""
    return replace(job, log=excerpt(output, *_LOG), gist=excerpt(output, *_GIST), is_read=True)


def record(
    txn: Transaction, episode: Episode, failures: Sequence[FailedJob], commits: SuspectRange | None
) -> Cause:
    """With no `commits`, those that are known stay."""
    cause = of(txn, episode) or txn.insert(Cause(txn.next_id(Cause), episode.id))
    if commits is not None:
        known = {it.sha: it for it in cause.commits.suspects}
        suspects = (_updated(known.get(it.sha, it), it) for it in commits.suspects)
        commits = replace(commits, suspects=tuple(suspects))
    return _revise(txn, cause, tuple(failures), commits or cause.commits)


def add_detail(txn: Transaction, episode_id: int, job: FailedJob) -> None:
    if cause := txn.model[Fixing].cause_of.get(episode_id):
        failures = tuple(job if it.key == job.key else it for it in cause.failures)
        _revise(txn, cause, failures, cause.commits)


def add_files(txn: Transaction, episode_id: int, sha: str, files: tuple[str, ...]) -> None:
    _amend(txn, episode_id, sha, lambda it: replace(it, files=files))


def note_reverted(txn: Transaction, episode_id: int, sha: str) -> None:
    _amend(txn, episode_id, sha, lambda it: replace(it, is_reverted=True))


async def advance(txn: Transaction) -> None:
    for cause in txn.model[Fixing].causes:
        if episode := txn.model[Blockers].episodes.rows.get(cause.episode_id):
            if any(it.trailer for it in cause.commits.suspects):
                await _name_tasks(txn, episode, cause)
        else:
            bare = (replace(it, log="", gist="", annotations=()) for it in cause.failures)
            suspects = tuple(replace(it, files=None) for it in cause.commits.suspects)
            commits = replace(cause.commits, suspects=suspects)
            txn.update(cause, failures=tuple(bare), commits=commits, is_over=True)


def _updated(known: Suspect, seen: Suspect) -> Suspect:
    """Its pull request may name a task that its message did not."""
    is_news = seen.pr != known.pr and known.task is None
    return replace(known, pr=seen.pr, trailer=seen.trailer if is_news else known.trailer)


def _amend(
    txn: Transaction, episode_id: int, sha: str, change: Callable[[Suspect], Suspect]
) -> None:
    if cause := txn.model[Fixing].cause_of.get(episode_id):
        suspects = tuple(change(it) if it.sha == sha else it for it in cause.commits.suspects)
        _revise(txn, cause, cause.failures, replace(cause.commits, suspects=suspects))


async def _name_tasks(txn: Transaction, episode: Episode, cause: Cause) -> None:
    suspects = [await _with_task(txn, episode.tenant, it) for it in cause.commits.suspects]
    _revise(txn, cause, cause.failures, replace(cause.commits, suspects=tuple(suspects)))


async def _with_task(txn: Transaction, tenant: str, suspect: Suspect) -> Suspect:
    """Anybody can write a trailer, and another seat's lander does, so the task must agree."""
    named, suspect = suspect.trailer, replace(suspect, trailer=None)
    if not named or not (task := (await lookup.exactly(txn, tenant, [named])).get(named)):
        return suspect
    work = chains.newest_work(await lookup.stages_of(txn, task))
    is_its_commit = suspect.sha in (work.landed_as, work.commit, work.push and work.push.commit)
    is_its_commit |= suspect.pr is not None and suspect.pr == work.pr
    if not (is_its_commit or (work.landed and work.landed_as is None)):
        return suspect
    return replace(suspect, task=task.chain_id, worker=work.author)


def _revise(
    txn: Transaction, cause: Cause, failures: tuple[FailedJob, ...], commits: SuspectRange
) -> Cause:
    commits = narrowing.narrowed(commits, failures)
    if (failures, commits) == (cause.failures, cause.commits):
        return cause
    return txn.update(cause, failures=failures, commits=commits, revision=cause.revision + 1)
