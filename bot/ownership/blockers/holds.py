"""Which work the open blockers stop. This is all that the allocator knows of them."""

from collections.abc import Iterator

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, standing
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.ownership.blockers.rows import Blockers, Branches, Episode, Hold
from onelane.bot.ownership.blockers.standing import Verdict
from onelane.common.api import RED_MAIN


def holds(txn: Transaction) -> tuple[Hold, ...]:
    """While owners are not being tracked, blockers go on holding, and main counts as unknown."""
    agenda = txn.model[Agenda]
    if agenda.holds is None:
        agenda.holds = tuple(_of_other_blockers(agenda.blockers))
    return tuple(_of_red_mains(txn)) + agenda.holds


def _of_red_mains(txn: Transaction) -> Iterator[Hold]:
    for branch in txn.model[Branches]:
        where = (branch.tenant, (), branch.repository, branch.name)
        if Blockers not in txn.model:
            yield Hold(RED_MAIN, *where, unknown=True, is_fix_paused=True)
            continue
        episode = txn.model[Blockers].episode_on.get(branch.id)
        if episode and (tenure := txn.model[Blockers].tenure_of.get(episode.id)):
            may_fix = tenure.is_won and not episodes.rivals_of(txn, episode)
            yield Hold(RED_MAIN, *where, tenure.lane, is_fix_paused=not may_fix)
        elif (main := standing.of_main(txn, branch, None)).verdict is not Verdict.GREEN:
            unknown = main.verdict is Verdict.UNKNOWN and main.episode is None
            yield Hold(RED_MAIN, *where, main.owner_anywhere, unknown=unknown, is_fix_paused=True)


def _of_other_blockers(blockers: Blockers) -> Iterator[Hold]:
    for episode in blockers.episode_for.values():
        if episode.stops:
            tenure = blockers.tenure_of.get(episode.id)
            owner = tenure.lane if tenure else _owner_elsewhere(episode)
            yield Hold(episode.key, episode.tenant, episode.stops, owner=owner, until=episode.until)


def _owner_elsewhere(episode: Episode) -> str | None:
    return episode.last_owner if episode.board_id and episode.ownerless_at is None else None
