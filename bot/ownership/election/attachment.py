"""Giving a branch a board, and taking it away. Neither may be a way to a second owner."""

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import joined, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers import reporters, tenures, timeline, transitions
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Happening, Phase, TenureEnding
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Board, Bridge, PostingState

_SLACK_ALARMS = ("board-", "bridge-", "slack-")


def require_no_board(txn: Transaction) -> None:
    if channels := joined(board.channel for board in txn.model[Bridge].boards):
        raise Refusal(
            "It shares red main with other seats on a Slack board ({}), and without that this hub "
            "could name a second owner. Set SLACK_BOT_TOKEN, SLACK_APP_TOKEN and "
            "SLACK_BRIDGE_CHANNEL again. To leave Slack for good, run `onelane slack detach`.",
            channels,
        )


def attach(txn: Transaction, branch: Branch, channel: str, workspace_url: str) -> None:
    board = txn.model[Bridge].boards.rows.get(branch.id)
    if board is None:
        txn.insert(Board(branch.id, channel, workspace_url))
        _send_its_owner_to_the_election(txn, branch)
        return
    if board.channel != channel:
        _forget_claims(txn, board)
        for tenure in txn.model[Blockers].tenures_on(board.id):
            tenures.suspend(
                txn, tenure, TenureEnding.LAPSED, say("the board moved to another channel")
            )
    txn.update(board, channel=channel, workspace_url=workspace_url, cold=True, retry_at=0.0)


def detach_all(txn: Transaction, *, force: bool) -> list[str]:
    """Return the channels that were left. An owner here carries on, with nothing to renew there."""
    attached = list(txn.model[Bridge].boards)
    for board in () if force else attached:
        _require_no_live_claim(txn, board)
    for board in attached:
        remove(txn, board)
        _carry_on_alone(txn, board.id)
    outbox = txn.model[Outbox]
    for alarm in outbox.alarms if attached else ():
        if alarm.name.startswith(_SLACK_ALARMS):
            alarms.clear(txn, alarm.name, alarm.subject, say("Slack was detached."))
    for bulletin in list(outbox.bulletins.values()) if attached else ():
        txn.delete(bulletin)  # nothing will edit its message again
    return [board.channel for board in attached]


def remove(txn: Transaction, board: Board) -> None:
    _forget_claims(txn, board)
    txn.delete(board)


def _forget_claims(txn: Transaction, board: Board) -> None:
    """Ours are left to expire. An open episode keeps its hold."""
    for seen in list(txn.model[Bridge].sightings_on[board.id]):
        txn.delete(seen)
    for posting in list(txn.model[Bridge].postings_on[board.id]):
        txn.update(posting, state=PostingState.DONE)


def _send_its_owner_to_the_election(txn: Transaction, branch: Branch) -> None:
    if (tenure := txn.model[Blockers].tenure_on(branch.id)) is None:
        return
    why = say("this seat joined a Slack board, where another may own it")
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    if tenure.phase is Phase.VERIFYING or episode.item is None:  # there is nothing to claim
        tenures.suspend(txn, tenure, TenureEnding.LAPSED, why)
        return
    txn.update(transitions.apply(txn, tenure, Move.BOARD_ATTACHED), forced=False)
    txn.update(txn.model[Blockers].reporters[tenure.reporter_id], expects=tenure.lane)
    timeline.note(txn, tenure, Happening.PAUSED, why)
    reporters.tell_owner(txn, tenure, say("Paused: {}. Do not push until I confirm.", why))


def _carry_on_alone(txn: Transaction, branch_id: int) -> None:
    if (tenure := txn.model[Blockers].tenure_on(branch_id)) is None:
        return
    if tenure.is_won:
        txn.update(tenure, deadline=None, contested_at=None, duplicate_at=None, kept=False)
    else:
        tenures.suspend(
            txn, tenure, TenureEnding.LAPSED, say("Slack was detached during its election")
        )


def _require_no_live_claim(txn: Transaction, board: Board) -> None:
    """A rival counts until a read has shown it gone, since it may have been renewed unseen."""
    if rivals := boards.rivals(txn, board):
        raise Refusal(
            "Seat {} owned red main when the board was last read, so a lane here could become a "
            "second owner. Run the hub with Slack until that red is over, or add --force.",
            rivals[0].claim.seat,
        )
    for posting in txn.model[Bridge].postings_on[board.id]:
        if posting.state is not PostingState.RELEASED and posting.until > txn.now:
            raise Refusal(
                "This seat's claim on `{}` is live until {}, and after that another seat could "
                "take it too. Run the hub with Slack until that red is over, or add --force.",
                *(posting.item, moment(posting.until)),
            )
