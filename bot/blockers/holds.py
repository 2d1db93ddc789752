"""Which work the open blockers stop. This is all that the allocator knows of them."""

from collections.abc import Iterator

from msgspec import Struct

from bot.blockers import standing
from bot.blockers.rows import RED_MAIN, Blockers
from bot.blockers.standing import Verdict
from bot.transaction import Transaction


class Hold(Struct, frozen=True):
    key: str  # `RED_MAIN` stops integrating and publishing on its branch
    tenant: str
    stops: tuple[str, ...] = ()  # otherwise: capabilities, projects or `all`
    repository: str | None = None  # None is any
    branch: str | None = None
    owner: str | None = None
    until: float | None = None
    unknown: bool = False  # main may well be green, but the board cannot be checked


def holds(txn: Transaction) -> tuple[Hold, ...]:
    agenda = txn.model.agenda
    if agenda.holds is None:
        agenda.holds = tuple(_of_other_blockers(txn.model.blockers))
    return tuple(_of_red_mains(txn)) + agenda.holds


def _of_red_mains(txn: Transaction) -> Iterator[Hold]:
    for board in txn.model.bridge.boards:
        main = standing.on_board(txn, board, None)
        if main.verdict is not Verdict.GREEN:
            unknown = main.verdict is Verdict.UNKNOWN and main.episode is None
            where = (board.tenant, (), board.repository, board.branch)
            yield Hold(RED_MAIN, *where, main.owner, unknown=unknown)


def _of_other_blockers(blockers: Blockers) -> Iterator[Hold]:
    for episode in blockers.episode_for.values():
        if episode.stops:
            tenure = blockers.tenure_of.get(episode.id)
            owner = tenure.lane if tenure else None
            yield Hold(episode.key, episode.tenant, episode.stops, owner=owner, until=episode.until)
