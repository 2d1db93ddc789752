"""Asking GitHub early, when a transaction suggests news. It is free while main is green."""

from onelane.bot.core.tables import R
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.rows import GitHubState, want_read
from onelane.bot.ownership.blockers import vacancies
from onelane.bot.ownership.blockers.rows import Blockers, Episode


async def step(txn: Transaction) -> None:
    if not txn.model[GitHubState].branch_on:
        return
    for branch_id, episode in list(txn.model[Blockers].episode_on.items()):
        if (branch := txn.model[GitHubState].of(branch_id)) and _suggests_news(txn, episode):
            want_read(txn, branch)


def _suggests_news(txn: Transaction, episode: Episode) -> bool:
    """Whether a fix may have been opened or merged, which should not wait for the next poll."""
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None:
        old = _before(txn, episode)
        was_unconfirmed = old is not None and vacancies.is_unconfirmed(old)
        return vacancies.is_unconfirmed(episode) and not was_unconfirmed
    held = _before(txn, tenure)
    return held is None or held.pr != tenure.pr


def _before(txn: Transaction, row: R) -> R | None:
    """The row as this transaction found it, or None if it is new."""
    kind = type(row)
    return txn.changes.before(kind).get(row.id) if row.id in txn.changes.after(kind) else row
