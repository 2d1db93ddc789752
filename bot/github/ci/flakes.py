"""Running a red's failed jobs once more, and counting the failures that a second run disproves."""

from collections.abc import Iterator

from onelane.bot.core.text import Text, joined, link, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.history import Chain, CiResult, CiSource, short
from onelane.bot.github.state.rows import Flake, GitHubState, Rerun, WatchedBranch
from onelane.bot.github.state.rule import Reading
from onelane.bot.github.state.signals import CiSignals
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Branches, Episode, Happening
from onelane.bot.scheduling.fixing import causes

_FRESH_SECONDS = 3600


def rerun_once(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, reading: Reading
) -> None:
    """Only a first attempt is run again, so GitHub itself keeps the count for every seat."""
    cause = causes.of(txn, episode)
    if cause is None or not branch.rules.rerun_failed:
        return
    asked = {*cause.reruns, *(it.run for it in txn.model[GitHubState].reruns_on[branch.branch_id])}
    for run in {it.id: it for it in reading.failing if it.id not in asked}.values():
        is_fresh = txn.now < run.updated_at + _FRESH_SECONDS
        if is_fresh and _is_worth_a_rerun(run, chain[reading.began :]):
            txn.insert(Rerun(txn.next_id(Rerun), branch.branch_id, run.id, run.name, None, True))
            cause = txn.update(cause, reruns=(*cause.reruns, run.id))
            detail = say("{}, in case it is flaky", link(run.url, run.name))
            timeline.add(txn, episode.id, Happening.RERUN, None, detail)


def count(txn: Transaction, branch: WatchedBranch, before: Chain, chain: Chain) -> None:
    """Record the new ones. Each costs the time until its signal next passed, on any commit."""
    signals, tenant = branch.rules.signals, txn.model[Branches][branch.branch_id].tenant
    known = {(it.sha, it.signal) for _, it in _disproved(before, signals)}
    for index, failure in _disproved(chain, signals) if before else ():
        if (failure.sha, failure.signal) in known:
            continue
        later = (it for c in chain[index:] for it in signals.on(c) if it.signal == failure.signal)
        ended = min(it.updated_at for it in later if it.conclusion == "success")
        names = _names(failure)
        for name in names:
            seconds = max(ended - failure.updated_at, 0) / len(names)
            facts = (tenant, branch.repository, name, failure.sha, txn.now, seconds)
            txn.insert(Flake(txn.next_id(Flake), *facts))


def explain(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, failing: list[CiResult]
) -> Text | None:
    """If all that was failing has since passed on the same commit, mark the red as a flake."""
    disproved = {(it.sha, it.signal) for _, it in _disproved(chain, branch.rules.signals)}
    failed = {(it.sha, it.signal) for it in failing}
    if not failed or not failed <= disproved or failing[0].sha != episode.sha:
        return None
    if cause := causes.of(txn, episode):
        txn.update(cause, is_flake=True)
    names = joined(name for it in failing for name in _names(it)[:2])
    return say("a flake: {} passed when it ran again on {}", names, short(failing[0].sha))


def _is_worth_a_rerun(run: CiResult, stretch: Chain) -> bool:
    """A failure that a later commit has repeated is no flake, and nor is an invalid file."""
    if run.source is not CiSource.WORKFLOW or run.sha != stretch[0].sha or not run.jobs:
        return False
    attempts = [it for it in stretch[0].results if it.source is run.source and it.id == run.id]
    is_overtaken = any(it.signal == attempts[0].signal for c in stretch[1:] for it in c.results)
    return all(it.attempt == 1 for it in attempts) and not (is_overtaken and run.is_exclusive)


def _disproved(chain: Chain, signals: CiSignals) -> Iterator[tuple[int, CiResult]]:
    """Each first failure on a commit where the same signal's last word is a pass."""
    for index, commit in enumerate(chain):
        if any(it.failed for it in commit.results):
            verdicts = signals.verdicts_on(commit)
            last = {it.signal: it for it in verdicts}
            first_failures = {it.signal: it for it in reversed(verdicts) if it.failed}
            yield from ((index, it) for it in first_failures.values() if not last[it.signal].failed)


def _names(failure: CiResult) -> list[str]:
    return [f"{failure.name} / {job.name}" for job in failure.broken_jobs] or [failure.name]
