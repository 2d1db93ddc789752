"""Whether the pull request that an owner names exists. It may be newer than the last read."""

from onelane.bot.core.text import plain, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.rows import GitHubState, WatchedBranch
from onelane.bot.ownership.blockers import reporters, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Happening, Phase, Tenure


def is_borne_out(txn: Transaction, episode: Episode, tenure: Tenure) -> bool:
    """If it is not, a later read decides. Where GitHub cannot be read, the owner's word stands."""
    branch = txn.model[GitHubState].of(episode.branch_id)
    if branch is None or branch.read_trouble or branch.list_trouble or _exists(txn, branch, tenure):
        return True
    txn.update(tenure, pr_named_at=txn.now)
    return False


def check(txn: Transaction, branch: WatchedBranch, read_at: float) -> None:
    """After a read that listed the open pull requests."""
    tenure = txn.model[Blockers].tenure_on(branch.branch_id)
    if tenure is None or tenure.pr_named_at is None:
        return
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    if _exists(txn, branch, tenure) or tenure.phase is not Phase.WORKING:
        txn.update(tenure, pr_named_at=None)
    elif read_at >= tenure.pr_named_at + txn.policy.timing.settle:  # the list can lag
        why = say(
            "GitHub shows no open PR #{} to {}, so it is not the fix.", tenure.pr, branch.name
        )
        txn.update(tenure, pr=None, pr_named_at=None)
        txn.update(episode, pr=None, setback=plain(why))
        timeline.add(txn, episode.id, Happening.REF, tenure.lane, why)
        mend = reporters.command(episode, "pr", tenure.lane, "NUMBER")
        reporters.tell_owner(txn, tenure, say("{} Name the right one with {}.", why, mend))


def _exists(txn: Transaction, branch: WatchedBranch, tenure: Tenure) -> bool:
    github = txn.model[GitHubState]
    return github.is_open(branch, tenure.pr or 0) or tenure.pr in github.merged(branch)
