"""Whether the pull request that an owner names exists. It may be newer than the last read."""

from onelane.bot.core.text import plain, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.api.payloads import PullRequest
from onelane.bot.github.state.rows import GitHubState, WatchedBranch
from onelane.bot.ownership.blockers import reporters, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Happening, Phase, Tenure


def is_borne_out(txn: Transaction, episode: Episode, tenure: Tenure, before: int | None) -> bool:
    """If it is not, a later read decides. Where GitHub cannot be read, the owner's word stands.

    Meanwhile the episode keeps the one that was named `before`, which a typo must not displace.
    """
    branch = txn.model[GitHubState].of(episode.branch_id)
    if branch is None or branch.read_trouble or branch.list_trouble or _exists(txn, branch, tenure):
        return True
    txn.update(tenure, pr_named_at=txn.now)
    txn.update(episode, pr=None if before == tenure.pr else before)
    return False


def in_doubt(txn: Transaction, branch_id: int) -> int | None:
    tenure = txn.model[Blockers].tenure_on(branch_id)
    return tenure.pr if tenure and tenure.pr_named_at is not None else None


def hear(txn: Transaction, branch_id: int, number: int, pull: PullRequest | None) -> None:
    """What GitHub says when it is asked for that number. If it has merged, the chain decides."""
    branch, tenure = txn.model[GitHubState].of(branch_id), txn.model[Blockers].tenure_on(branch_id)
    if branch is None or tenure is None or in_doubt(txn, branch_id) != number:
        return
    if pull is None or pull.base.ref != branch.name or not (pull.state == "open" or pull.merged_at):
        _drop(txn, branch, tenure)
    elif pull.state == "open":
        _confirm(txn, tenure)


def check(txn: Transaction, branch: WatchedBranch, read_at: float) -> None:
    """After a read that listed the open pull requests."""
    tenure = txn.model[Blockers].tenure_on(branch.branch_id)
    if tenure is None or tenure.pr_named_at is None:
        return
    if _exists(txn, branch, tenure) or tenure.phase is not Phase.WORKING:
        _confirm(txn, tenure)
    elif read_at >= tenure.pr_named_at + txn.policy.timing.settle:  # the list can lag
        _drop(txn, branch, tenure)


def _confirm(txn: Transaction, tenure: Tenure) -> None:
    txn.update(tenure, pr_named_at=None)
    txn.ensure(txn.model[Blockers].episodes[tenure.episode_id], pr=tenure.pr, setback=None)


def _drop(txn: Transaction, branch: WatchedBranch, tenure: Tenure) -> None:
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    why = say("GitHub shows no open PR #{} to {}, so it is not the fix.", tenure.pr, branch.name)
    if episode.pr is not None:
        why = say("{} PR #{} still is.", why, episode.pr)
    txn.update(tenure, pr=episode.pr, pr_named_at=None)
    txn.update(episode, setback=plain(why))
    timeline.add(txn, episode.id, Happening.REF, tenure.lane, why)
    mend = reporters.command(episode, "pr", tenure.lane, "NUMBER")
    reporters.tell_owner(txn, tenure, say("{} Name the right one with {}.", why, mend))


def _exists(txn: Transaction, branch: WatchedBranch, tenure: Tenure) -> bool:
    github = txn.model[GitHubState]
    return github.is_open(branch, tenure.pr or 0) or tenure.pr in github.merged(branch)
