"""Which branches this seat watches."""

from collections.abc import Mapping

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github import health
from onelane.bot.github.state.rows import GitHubState, Rules, WatchedBranch
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Branches
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Project


def register(txn: Transaction, rules: Mapping[str, Rules]) -> None:
    """Make the watched branches match the seat's branches and their settings, at start-up."""
    github, branches = txn.model[GitHubState], txn.model[Branches]
    for watched in github.branches:
        alarms.clear(txn, AlarmName.GATE_SHARED, watched.branch_id, say("the hub restarted."))
        branch = branches.rows.get(watched.branch_id)
        if branch is None or branch.repository != watched.repository:
            _forget(txn, watched)
    for branch in branches:
        if branch.repository is not None:
            _watch(txn, branch, branch.repository, rules[branch.repository])
    health.review(txn)


def _watch(txn: Transaction, branch: Branch, repository: str, rules: Rules) -> None:
    github = txn.model[GitHubState]
    watched = github.of(branch.id) or txn.insert(
        WatchedBranch(txn.next_id(WatchedBranch), branch.id, repository, rules)
    )
    if watched.rules.signals != rules.signals:  # only the results that counted were kept
        for link in github.links_of(watched):
            txn.delete(link)
        colour = watched.colour if rules.signals.listed else None
        txn.update(watched, newest_run=0, doubt=None, colour=colour)
    # Statuses may have been changed while the hub was down, as by `onelane gate open`.
    if branch.id in txn.model[Blockers].episode_on or watched.rules.context != rules.context:
        for head in list(github.heads_on[branch.id]):
            txn.ensure(head, settled=None)
    txn.ensure(watched, rules=rules)
    txn.ensure(branch, name=rules.branch or watched.name)
    for name in rules.projects:
        project = txn.model[Backlog].named_project.get((branch.tenant, name))
        project = project or txn.insert(Project(txn.next_id(Project), branch.tenant, name))
        txn.ensure(project, repository=repository, branch=rules.branch)


def _forget(txn: Transaction, watched: WatchedBranch) -> None:
    github = txn.model[GitHubState]
    for rows in (github.links_on, github.heads_on, github.reruns_on):
        for row in list(rows[watched.branch_id]):
            txn.delete(row)
    txn.delete(watched)
    for alarm in (AlarmName.NO_VERDICT, AlarmName.SIGNAL_UNMATCHED):
        alarms.clear(txn, alarm, watched.branch_id, say("it is no longer watched."))
