"""What people and lanes say of a watched branch. GitHub has the last word, unless an admin does."""

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import verdicts
from onelane.bot.github.state.rows import GitHubState, want_read
from onelane.bot.github.state.rule import Colour
from onelane.bot.ownership.blockers import episodes, vacancies
from onelane.bot.ownership.blockers.rows import Branch, Episode


def open_red_main(txn: Transaction, branch: Branch, sha: str | None, actor: Actor) -> Episode:
    """An episode has no sha, and so no claim, until GitHub has been asked which commit failed."""
    watched = txn.model[GitHubState].of(branch.id)
    if watched is None or not watched.is_readable:
        return episodes.open_red_main(txn, branch, sha, actor.account)
    episode = episodes.open_red_main(txn, branch, None, actor.account)
    if episode.sha is None or vacancies.is_unconfirmed(episode):
        txn.update(watched, reported_sha=watched.reported_sha or sha)
        want_read(txn, watched)
    return episode


def end_by_hand(txn: Transaction, episode: Episode, actor: Actor) -> None:
    """Call this as an episode is closed on somebody's word."""
    if (branch := txn.model[GitHubState].of(episode.branch_id)) is None:
        return
    if branch.colour is Colour.RED and actor.role < Role.ADMIN:
        raise Forbidden(
            "GitHub shows {} failing, and only an admin may overrule it. If the run is flaky, say "
            "`/redmain rerun`.",
            branch.repository,
        )
    verdicts.overrule(txn, branch)
