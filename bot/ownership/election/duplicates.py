"""A rival beside our tenure. Our lane is paused for as long as that lasts: never both to merge."""

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, duration, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers import episodes, reporters, tenures, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Happening, Tenure, TenureEnding
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Board, Sighting
from onelane.bot.ownership.election import contest

_SETTLES_TO_CONFIRM = 3


def advance(txn: Transaction, board: Board, tenure: Tenure) -> None:
    timing = txn.policy.timing
    rivals = episodes.rivals_of(txn, txn.model[Blockers].episodes[tenure.episode_id])
    if not rivals:
        if tenure.contested_at is not None:
            _resume(txn, tenure)
    elif tenure.contested_at is None:
        _pause(txn, board, tenure, rivals[0])
    else:
        confirmed_at = tenure.contested_at + _SETTLES_TO_CONFIRM * timing.settle
        if tenure.duplicate_at is None and board.read_at >= confirmed_at:
            _announce(txn, board, tenure, rivals[0])
        _await_a_choice(txn, txn.latest(tenure))


def give_way(txn: Transaction, tenure: Tenure, why: Text) -> None:
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    contest.back_off(txn, tenure)
    tenures.end(txn, tenure, TenureEnding.YIELDED, why)
    close = say(" Close PR #{}.", tenure.pr) if tenure.pr else ""
    news = say("Stop: `{}` goes to the other seat, as {}.{}", episode.title, why, close)
    reporters.tell_owner(txn, tenure, say("{} {}", news, reporters.hold(episode)))


def _await_a_choice(txn: Transaction, tenure: Tenure) -> None:
    if tenure.duplicate_at is None:
        return
    if tenure.pr is None:
        give_way(txn, tenure, say("this seat has no PR"))
    elif not tenure.kept and txn.due(tenure.duplicate_at + txn.policy.timing.ttl):
        give_way(txn, tenure, say("nobody chose between the two PRs"))


def _pause(txn: Transaction, board: Board, tenure: Tenure, rival: Sighting) -> None:
    txn.update(tenure, contested_at=txn.now)
    timeline.note(txn, tenure, Happening.PAUSED, say("seat {} claims it too", rival.claim.seat))
    reporters.tell_owner(txn, tenure, boards.paused_by(board, rival))


def _resume(txn: Transaction, tenure: Tenure) -> None:
    txn.update(tenure, contested_at=None, duplicate_at=None, kept=False)
    timeline.note(txn, tenure, Happening.RESUMED, say("the other claim is gone"))
    reporters.tell_owner(txn, tenure, say("Resumed: the other claim is gone. Carry on."))


def _announce(txn: Transaction, board: Board, tenure: Tenure, rival: Sighting) -> None:
    txn.update(tenure, duplicate_at=txn.now)
    next_step = say("Seat {} has no PR, so it yields.", txn.policy.seat)
    if tenure.pr is not None:
        next_step = say(
            "Seat {} has PR #{} and is paused. The PR that is less far along closes: say "
            "`/redmain keep` or `/redmain yield`. With no decision in {}, it yields.",
            txn.policy.seat,
            tenure.pr,
            duration(txn.policy.timing.ttl),
        )
    text = say(
        "{} has two owners: {} on seat {} ({}), and {}{}. {}",
        say("`{}`", rival.claim.item) if rival.claim.is_hold else "Red main",
        who(tenure.lane),
        txn.policy.seat,
        txn.policy.human,
        "" if boards.annex_of(rival).lane else "seat ",
        boards.describe(board, rival),
        next_step,
    )
    notices.tell(txn, Address(channel=board.channel), text)
