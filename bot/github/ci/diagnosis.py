"""The cause of a red on GitHub: first what the chain shows, and then what the jobs printed."""

import asyncio
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, CiJob, CiResult, CiSource
from onelane.bot.github.state.rows import WatchedBranch
from onelane.bot.github.state.rule import Reading
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.scheduling.fixing import causes, narrowing
from onelane.bot.scheduling.fixing.rows import ANY_FILE, FailedJob, Suspect, SuspectRange
from onelane.common import ci_logs
from onelane.common.github.client import PAGE, GitHubFailed
from onelane.common.printable import shortened

_MOST_JOBS = 20
_MOST_LOGS = 3
_MOST_TRIES = 4  # a log can be missing for a while after its job has ended
_MOST_ANNOTATIONS, _LONGEST_ANNOTATION = 5, 400
_NEVER_STARTED = "No job started, so the workflow file may be invalid. The run's page says why."


def record(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, reading: Reading
) -> None:
    cause = causes.of(txn, episode)
    known = {it.key: it for it in cause.failures} if cause else {}
    again = {
        (it.name, it.sha) for commit in chain for it in rule.running(commit, branch.rules.signals)
    }
    failures = [
        replace(known.get(it.key, it), is_running_again=(it.source, it.sha) in again)
        for it in _failures(reading)
    ]
    landers = [it for it in known.values() if it.by_lander]
    causes.record(txn, episode, [*failures, *landers], _suspects(branch, chain, reading))


def unread(txn: Transaction, branch_id: int) -> list[tuple[int, FailedJob]]:
    """With its episode, each job whose output is wanted."""
    episode = txn.model[Blockers].episode_on.get(branch_id)
    cause = episode and causes.of(txn, episode)
    return [(cause.episode_id, it) for it in cause.failures if not it.is_read] if cause else []


def unexamined(txn: Transaction, branch_id: int) -> list[tuple[int, str]]:
    """With its episode, each suspect whose files could single one out."""
    episode = txn.model[Blockers].episode_on.get(branch_id)
    cause = episode and causes.of(txn, episode)
    if not (cause and narrowing.is_possible(cause.commits, cause.failures)):
        return []
    return [(cause.episode_id, it.sha) for it in cause.commits.suspects if it.files is None]


async def files_of(repository: Repository, sha: str) -> tuple[str, ...]:
    changed = await repository.files_changed(sha)
    names = (name for it in changed for name in (it.filename, it.previous_filename) if name)
    return tuple(names) if len(changed) < PAGE else ANY_FILE


async def read(repository: Repository, job: FailedJob, secrets: Sequence[str]) -> FailedJob:
    """What cannot be read is left out, and tried again if the trouble may pass."""
    job = replace(job, tries=job.tries + 1)
    try:
        job = replace(job, annotations=await _annotations(repository, job, secrets))
        log = await repository.job_log(job.id) if job.name else ""
    except GitHubFailed as failure:
        is_final = failure.status in (403, 410, 413) or job.tries >= _MOST_TRIES
        remark = f"The log of {job.name or job.source} could not be read: {failure}."
        return replace(job, is_read=is_final, remark=ci_logs.cleaned(remark, secrets))
    job = replace(job, remark="")
    return await asyncio.to_thread(
        lambda: causes.with_output(job, ci_logs.failed_steps(log, secrets))
    )


async def _annotations(
    repository: Repository, job: FailedJob, secrets: Sequence[str]
) -> tuple[str, ...]:
    try:
        found = await repository.annotations(job.id)
    except GitHubFailed as failure:
        if failure.status == 429:
            raise
        return ()  # a fine-grained token can never read them, and the log repeats them
    said = dict.fromkeys(ci_logs.cleaned(it.words, secrets) for it in found if it.is_telling)
    return tuple(shortened(it, _LONGEST_ANNOTATION) for it in list(said)[:_MOST_ANNOTATIONS])


def _failures(reading: Reading) -> Iterator[FailedJob]:
    """The legs of a matrix tend to fail alike, so one of each job comes first."""
    broken = list(dict.fromkeys(it for each in reading.broken.values() for it in each))
    kinds = [(result.id, job and (job.keys or job.family)) for result, job in broken]
    order = sorted(range(len(broken)), key=lambda it: kinds[:it].count(kinds[it]))
    for place, index in enumerate(order[:_MOST_JOBS]):
        failure = _failure(*broken[index])
        yield failure if place < _MOST_LOGS else replace(failure, is_read=True)


def _failure(result: CiResult, job: CiJob | None) -> FailedJob:
    run = FailedJob(result.name, result.sha, run_url=result.url)
    if job is not None:
        return replace(run, name=job.name, id=job.id, url=job.url, steps=job.failed_steps)
    if result.source is CiSource.CHECK:
        return replace(run, id=result.id)
    return replace(run, is_read=True, remark=_NEVER_STARTED if result.jobs == () else "")


def _suspects(branch: WatchedBranch, chain: Chain, reading: Reading) -> SuspectRange:
    span = rule.suspects(chain, branch.rules.signals, reading)
    green, commits = span.start - 1, chain[span.start : span.stop]
    is_certain = green >= 0 and not commits[-1].inherited
    suspects = [Suspect(it.sha, it.title, it.author, it.pr or None, it.task) for it in commits]
    return SuspectRange(
        suspects=tuple(suspects[-causes.MOST_SUSPECTS :]),
        earlier=max(len(suspects) - causes.MOST_SUSPECTS, 0),
        last_green=chain[green].sha if is_certain else None,
        url=branch.url,
    )
