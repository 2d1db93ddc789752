"""Which branches this seat watches."""

from collections.abc import Mapping

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github import health
from onelane.bot.github.state.rows import GitHubState, Rules, WatchedBranch
from onelane.bot.messaging import alarms
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims.rows import Board, Bridge
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Project


def register(txn: Transaction, rules: Mapping[str, Rules]) -> None:
    """Make the watched branches match the boards and their settings, at start-up."""
    github, boards = txn.model[GitHubState], txn.model[Bridge].boards
    for branch in github.branches:
        board = boards.rows.get(branch.board_id)
        if board is None or board.repository != branch.repository:
            _forget(txn, branch)
    for board in boards:
        if board.repository is not None:
            _watch(txn, board, board.repository, rules[board.repository])
    health.review(txn)


def _watch(txn: Transaction, board: Board, repository: str, rules: Rules) -> None:
    github = txn.model[GitHubState]
    branch = github.of(board.id) or txn.insert(
        WatchedBranch(txn.next_id(WatchedBranch), board.id, repository, rules)
    )
    if branch.rules.signals != rules.signals:  # only the results that counted were kept
        for link in github.links_of(branch):
            txn.delete(link)
        txn.update(branch, newest_run=0)
    # Statuses may have been changed while the hub was down, as by `onelane gate open`.
    if board.id in txn.model[Blockers].episode_on or branch.rules.context != rules.context:
        for head in list(github.heads_on[board.id]):
            txn.ensure(head, settled=None)
    txn.ensure(branch, rules=rules)
    txn.ensure(board, branch=rules.branch or branch.name)
    for name in rules.projects:
        project = txn.model[Backlog].named_project.get((board.tenant, name))
        project = project or txn.insert(Project(txn.next_id(Project), board.tenant, name))
        txn.ensure(project, repository=repository, branch=rules.branch)


def _forget(txn: Transaction, branch: WatchedBranch) -> None:
    github = txn.model[GitHubState]
    for rows in (github.links_on, github.heads_on, github.reruns_on):
        for row in list(rows[branch.board_id]):
            txn.delete(row)
    txn.delete(branch)
    alarms.clear(txn, health.NO_VERDICT_ALARM, branch.board_id, say("it is no longer watched."))
