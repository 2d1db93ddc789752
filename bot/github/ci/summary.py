"""Telling people what GitHub shows."""

from onelane.bot.core.text import Text, duration, joined, link, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.history import ChainCommit, short
from onelane.bot.github.state.rows import GitHubState, WatchedBranch
from onelane.bot.ownership.blockers.rows import Blockers, Phase

_LONGEST_NAME = 60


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
    is_blind = branch.read_at is not None and branch.colour is None and not branch.doubt
    return say("GitHub shows no CI verdict on {}.", branch.name) if is_blind else None


def commit_line(branch: WatchedBranch, commit: ChainCommit, *, is_in_house: bool) -> Text:
    sha = link(f"{branch.url}/commit/{commit.sha}", short(commit.sha))
    credit = joined([commit.author, pull_link(branch, commit.pr) if commit.pr else ""])
    title = shortened(commit.title, _LONGEST_NAME) if is_in_house else ""  # it may be a task's
    return say("{} ({})", joined([sha, title], " "), credit)


def pull_link(branch: WatchedBranch, number: int) -> Text:
    return link(f"{branch.url}/pull/{number}", f"#{number}")


def _missing_fix(txn: Transaction, branch: WatchedBranch) -> int | None:
    """A number that was mistyped, or whose pull request is closed or targets another branch."""
    tenure = txn.model[Blockers].tenure_on(branch.branch_id)
    if tenure is None or tenure.pr is None or txn.model[GitHubState].is_open(branch, tenure.pr):
        return None
    has_merged = tenure.pr in txn.model[GitHubState].merged(branch)
    return None if has_merged or tenure.phase is not Phase.WORKING else tenure.pr
