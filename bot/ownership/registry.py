"""Which boards this seat serves."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from onelane.bot.core.actors import DEFAULT_TENANT, Actor
from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.core.text import Text, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, tenures
from onelane.bot.ownership.blockers.rows import Blockers, Ending
from onelane.bot.ownership.claims.rows import Board, Bridge, PostingState


class BoardSpec(Struct, frozen=True):
    channel: str
    workspace_url: str
    repository: str | None = None
    branch: str | None = None
    tenant: str = DEFAULT_TENANT


def register(txn: Transaction, specs: Sequence[BoardSpec]) -> list[Board]:
    """Make the boards match the settings, at start-up. Each must then be read afresh."""
    boards = txn.model[Bridge].boards
    unlisted = [board for board in boards if all(s.channel != board.channel for s in specs)]
    served = [_serve(txn, spec, unlisted) for spec in specs]
    for board in unlisted:
        _leave_channel(txn, board)
        if episode := txn.model[Blockers].episode_on.get(board.id):
            episodes.close(txn, episode, Ending.DISMISSED, say("its board was removed"))
        txn.update(board, active=False)
    return served


def choose(txn: Transaction, actor: Actor, repository: str | None = None) -> Board:
    """The board that a command names, or was typed in, or else the only one."""
    ours = boards = [board for board in txn.model[Bridge].boards if board.tenant == actor.tenant]
    if repository is not None:
        boards = [b for b in boards if (b.repository or repository).lower() == repository]
    if not boards:
        raise NotFound("No board here watches that. This tenant's boards: {}.", _names(ours))
    if len(boards) == 1:
        return boards[0]
    for board in boards:
        if actor.address and actor.address.channel == board.channel:
            return board
    raise Invalid("Say which repository with --repo: {}.", _names(ours))


def _names(boards: list[Board]) -> Text:
    return joined(board.repository or "no repository" for board in boards) or say("none")


def _serve(txn: Transaction, spec: BoardSpec, unlisted: list[Board]) -> Board:
    """The channel's board, or else the repository's, which leaves `unlisted`, or a new one."""
    settings = asdict(spec)
    board = txn.model[Bridge].board_in.get(spec.channel)
    if board is None:
        board = next((old for old in unlisted if old.repository == spec.repository), None)
        if board is None:
            return txn.insert(Board(txn.next_id(Board), **settings))
        unlisted.remove(board)
        _leave_channel(txn, board)
    return txn.update(board, **settings, cold=True, retry_at=0.0)


def _leave_channel(txn: Transaction, board: Board) -> None:
    """Our claims there are left to expire. An open episode keeps its hold."""
    for seen in list(txn.model[Bridge].sightings_on[board.id]):
        txn.delete(seen)
    for posting in list(txn.model[Bridge].postings_on[board.id]):
        txn.update(posting, state=PostingState.DONE)
    if tenure := txn.model[Blockers].tenure_on(board.id):
        tenures.suspend(txn, tenure, Ending.LAPSED, say("the board moved to another channel"))
