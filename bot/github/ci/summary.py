"""Telling people what GitHub shows."""

from collections.abc import Sequence

from onelane.bot.core.text import Text, duration, joined, lines, link, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.history import ChainCommit, CiResult, short
from onelane.bot.github.state.rows import GitHubState, WatchedBranch
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase

_MOST_LISTED = 5
_LONGEST_NAME = 60


def what_broke(txn: Transaction, episode: Episode) -> Text | None:
    """The failing workflows and jobs, and the commits since the last green."""
    branch = txn.model[GitHubState].of(episode.branch_id)
    if branch is None or not episode.resident:
        return None
    chain = txn.model[GitHubState].chain(branch)
    reading = txn.model[GitHubState].reading(branch)
    if reading.first is None:
        return None
    # Runs are skipped and cancelled, so the first commit to fail need not be the one at fault.
    suspects = [commit_line(branch, commit) for commit in chain[reading.last_green + 1 :]]
    heading = say("No green was found, so the start is uncertain. Commits:")
    if reading.last_green >= 0:
        green = chain[reading.last_green].sha
        since = link(f"{branch.url}/compare/{green}...{chain[-1].sha}", "Since the last green")
        heading = say("{} ({}):", since, short(green))
    failures = _bulleted([_failure_line(result) for result in reading.failing])
    return lines(say("Failing:"), failures, heading, _bulleted(suspects))


def caveat(txn: Transaction, branch_id: int | None) -> Text | None:
    """Why what the hub says of this branch may be out of date, or the gate is stuck."""
    if (branch := txn.model[GitHubState].of(branch_id)) is None:
        return None
    if trouble := branch.read_trouble:
        if branch.read_at is None:
            return say("GitHub cannot be read: {}.", trouble.why)
        age = duration(txn.now - branch.read_at)
        return say("GitHub cannot be read: {}. This is how it stood {} ago.", trouble.why, age)
    if trouble := branch.write_trouble or branch.list_trouble:
        return say("The merge gate cannot be written: {}.", trouble.why)
    if (number := _missing_fix(txn, branch)) is not None:
        return say("GitHub shows no open PR #{} to {}, so no fix can merge.", number, branch.name)
    is_blind = branch.read_at is not None and branch.colour is None
    return say("GitHub shows no CI verdict on {}.", branch.name) if is_blind else None


def commit_line(branch: WatchedBranch, commit: ChainCommit) -> Text:
    sha = link(f"{branch.url}/commit/{commit.sha}", short(commit.sha))
    credit = joined([commit.author, pull_link(branch, commit.pr) if commit.pr else ""])
    return say("{} {} ({})", sha, shortened(commit.title, _LONGEST_NAME), credit)


def pull_link(branch: WatchedBranch, number: int) -> Text:
    return link(f"{branch.url}/pull/{number}", f"#{number}")


def _missing_fix(txn: Transaction, branch: WatchedBranch) -> int | None:
    """A number that was mistyped, or whose pull request is closed or targets another branch."""
    tenure = txn.model[Blockers].tenure_on(branch.branch_id)
    if tenure is None or tenure.pr is None or txn.model[GitHubState].is_open(branch, tenure.pr):
        return None
    has_merged = tenure.pr in txn.model[GitHubState].merged(branch)
    return None if has_merged or tenure.phase is not Phase.WORKING else tenure.pr


def _failure_line(result: CiResult) -> Text:
    failed = [job for job in result.jobs or () if job.failed]
    jobs: list[object] = [link(job.url, shortened(job.name, _LONGEST_NAME)) for job in failed[:2]]
    if len(failed) > len(jobs):
        jobs.append(f"{len(failed) - len(jobs)} more")
    name = link(result.url, shortened(result.name, _LONGEST_NAME))
    run = say("{} on {}", name, short(result.sha))
    return joined([run, joined(jobs)], ": ")


def _bulleted(items: Sequence[Text]) -> Text:
    more = len(items) - _MOST_LISTED
    shown = [say("• {}", item) for item in items[:_MOST_LISTED]]
    return lines(*shown, say("• and {} more", more) if more > 0 else "")
