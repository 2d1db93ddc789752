"""The one answer to "may this lane work on the blocker?", for every door and guard."""

from enum import StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, duration, joined, lines, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes, reporters, tenures, vacancies
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Episode, Phase, Reporter, Tenure
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import Annex
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting
from onelane.common.api import RED_MAIN


class Verdict(StrEnum):
    GREEN = auto()
    UNOWNED = auto()
    PENDING = auto()
    YOURS = auto()  # the only one on which a lane may work
    HELD = auto()
    UNKNOWN = auto()


class Standing(Struct, frozen=True):
    verdict: Verdict
    words: Text
    episode: Episode | None = None
    tenure: Tenure | None = None
    rival: Sighting | None = None
    first: str | None = None  # the lane that will stand, if GitHub bears out its report
    offer: Sighting | None = None  # another seat's, to one of its lanes
    blocker: Episode | None = None  # another one, which stops merges whatever the verdict

    @property
    def is_settled(self) -> bool:
        """Whether `owner` has won, as opposed to standing."""
        return self.tenure.is_won if self.tenure else self.rival is not None

    @property
    def owner(self) -> str | None:
        """The lane on this seat, or else the other seat."""
        if self.tenure is not None:
            return self.tenure.lane
        return self.rival.claim.seat if self.rival else self.first

    @property
    def owner_anywhere(self) -> str | None:
        """The lane, on whichever seat. For a script's claim, that seat."""
        return (self.annex and self.annex.lane) or self.owner

    @property
    def annex(self) -> Annex | None:
        """What the seat that owns it says of its owner."""
        return self.rival.claim.annex if self.rival and self.tenure is None else None


# Every transaction asks how main stands, and these are the usual answers.
_GREEN = Standing(Verdict.GREEN, say("Main is green: nobody has reported it red. You can merge."))
_GREEN_ON_GITHUB = Standing(Verdict.GREEN, say("Main is green. You can merge."))


def on_branch(txn: Transaction, branch: Branch, actor: Actor | None) -> Standing:
    """The answer to "can I merge?"."""
    return with_merge_stop(txn, branch.tenant, of_main(txn, branch, actor))


def with_merge_stop(txn: Transaction, tenant: str, main: Standing) -> Standing:
    """The owner of a red may go on working under such a blocker, but not merge."""
    if (blocker := episodes.merge_stop(txn, tenant)) is None:
        return main
    stop = say("Merges are on hold: {}", describe_stop(txn, blocker))
    if main.verdict is Verdict.GREEN:
        words = say("{} Main itself is not red, so other work can go on.", stop)
        return Standing(Verdict.HELD, words, blocker=blocker)
    words = lines(stop, main.words) if main.verdict is Verdict.YOURS else lines(main.words, stop)
    return replace(main, words=words, blocker=blocker)


def describe_stop(txn: Transaction, blocker: Episode) -> Text:
    board, rivals = episodes.board_of(txn, blocker), episodes.rivals_of(txn, blocker)
    state = say("has no owner")
    if tenure := txn.model[Blockers].tenure_of.get(blocker.id):
        state = say("is already assigned to {}", who(tenure.lane))
    elif board and rivals:
        state = say("is already assigned to {}", boards.describe(board, rivals[0]))
    until = say(", and clears by {}", moment(blocker.until)) if blocker.until else ""
    return say("`{}` {}{}. Don't merge until it clears.", blocker.key, state, until)


def of_main(txn: Transaction, branch: Branch, actor: Actor | None) -> Standing:
    """Whether it is red, apart from any other blocker."""
    if episode := txn.model[Blockers].episode_on.get(branch.id):
        return in_episode(txn, episode, actor)
    board = txn.model[Bridge].boards.rows.get(branch.id)
    if board and (standing := _by_the_board(txn, board, None, waiting=False)):
        return _to_its_owner(standing, actor)
    return _with_no_episode(txn, branch)


def in_episode(txn: Transaction, episode: Episode, actor: Actor | None) -> Standing:
    found = of_reporter(txn, episode, reporters.find(txn, episode, actor) if actor else None)
    if actor and actor.lease and reporters.is_owned_beside(txn, episode, actor):
        return replace(found, words=say("{} This run is not the one fixing it.", found.words))
    return found if found.rival is found.offer else _to_its_owner(found, actor)


def is_theirs_elsewhere(seen: Sighting | None, actor: Actor) -> bool:
    """Whether that claim or offer names this lane. The name alone could be a namesake's."""
    said = seen.claim.annex if seen else None
    return said is not None and said.account == actor.account and actor.lane in (None, said.lane)


def _to_its_owner(found: Standing, actor: Actor | None) -> Standing:
    """Another seat's word never lets a lane work here, so only the words change."""
    seen = found.rival or found.offer
    if found.tenure or not seen or not actor or not is_theirs_elsewhere(seen, actor):
        return found
    item, seat = seen.claim.item, seen.claim.seat
    words = say("`{}` is offered to you on seat {}. Accept it there.", item, seat)
    if found.rival:
        words = say("`{}` is yours, on seat {}. Carry on, with that seat's commands.", item, seat)
    return replace(found, words=words)


def of_reporter(txn: Transaction, episode: Episode, me: Reporter | None) -> Standing:
    board = episodes.board_of(txn, episode)
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        rival = next(iter(episodes.rivals_of(txn, episode)), None)
        if me is not None and me.id == tenure.reporter_id:
            verdict, words = _as_owner(txn, episode, tenure, rival)
        else:
            verdict, words = Verdict.HELD, _assigned(txn, episode, tenure, waiting=me is not None)
        return Standing(verdict, words, episode, tenure, rival)
    if board and (standing := _by_the_board(txn, board, episode, waiting=me is not None)):
        return standing
    if txn.model[Blockers].ci.will_decide(episode.branch_id) and (
        standing := _by_github(txn, episode, me)
    ):
        return standing
    if episode.offered_to is None:
        return Standing(Verdict.UNOWNED, _unowned(txn, episode), episode)
    offeree = txn.model[Blockers].reporters[episode.offered_to]
    if offeree is me:
        accept = reporters.command(episode, "accept", me.lane)
        words = say("`{}` is offered to you. Say {}; until then, hold.", episode.title, accept)
        return Standing(Verdict.PENDING, words, episode)
    words = say(
        "`{}` is being offered to {}. {}",
        episode.title,
        who(offeree.lane),
        _hold(txn, episode, bool(me)),
    )
    return Standing(Verdict.HELD, words, episode)


def _with_no_episode(txn: Transaction, branch: Branch) -> Standing:
    ci = txn.model[Blockers].ci.of(branch.id)
    if ci is not None and ci.read_at is None:
        return Standing(Verdict.UNKNOWN, say("Could not check; hold: GitHub has not been read."))
    if ci is not None and ci.doubt:
        return Standing(Verdict.UNKNOWN, say("Could not check; hold: {}.", ci.doubt))
    return _GREEN_ON_GITHUB if ci and ci.has_verdict else _GREEN


def _by_github(txn: Transaction, episode: Episode, me: Reporter | None) -> Standing | None:
    if vacancies.is_unconfirmed(episode):
        words = say(
            "`{}` may be fixed, and CI will say. {}", episode.title, _hold(txn, episode, bool(me))
        )
        return Standing(Verdict.HELD, words, episode)
    if episode.item is not None or (first := reporters.next_in_turn(txn, episode)) is None:
        return None
    if first is me:
        words = say("You are first to report it. Hold while I check with GitHub.")
        return Standing(Verdict.PENDING, words, episode, first=first.lane)
    words = say(
        "Red main is already assigned to {}, if GitHub bears it out. {}",
        *(who(first.lane), _hold(txn, episode, bool(me))),
    )
    return Standing(Verdict.HELD, words, episode, first=first.lane)


def _by_the_board(
    txn: Transaction, board: Board, episode: Episode | None, *, waiting: bool
) -> Standing | None:
    if rivals := episodes.rivals_of(txn, episode) if episode else boards.rivals(txn, board):
        item, owner = rivals[0].claim.item, boards.describe(board, rivals[0])
        words = say("`{}` is already assigned to {}. {}", item, owner, _hold(txn, episode, waiting))
        return Standing(Verdict.HELD, words, episode, None, rivals[0])
    for offer in boards.offers(txn, board):
        if offer.claim.key == (episode.key if episode else RED_MAIN):
            item, lane = offer.claim.item, boards.describe(board, offer)
            words = say("`{}` is being offered to {}. {}", item, lane, _hold(txn, episode, waiting))
            return Standing(Verdict.HELD, words, episode, offer=offer)
    if (why := boards.why_unknown(txn, board)) and not (
        episode and episodes.lacks_a_sha(txn, episode)
    ):
        return Standing(Verdict.UNKNOWN, say("Could not check; hold: {}.", why), episode)
    return None


def _as_owner(
    txn: Transaction, episode: Episode, tenure: Tenure, rival: Sighting | None
) -> tuple[Verdict, Text]:
    board = episodes.board_of(txn, episode)
    if not tenure.is_won:
        if trouble := tenure.trouble or (board and board.failure):
            return Verdict.UNKNOWN, boards.election_delayed(trouble)
        wait = max(episode.retry_at - txn.now, 0) + txn.policy.timing.settle
        return Verdict.PENDING, say(
            "You are first for `{}`. Hold for about {} while I check with the other seats.",
            episode.title,
            duration(max(wait, 1)),
        )
    if board is not None and rival is not None:
        return Verdict.HELD, boards.paused_by(board, rival)
    if not txn.model[Blockers].reporters[tenure.reporter_id].account:
        accept = reporters.command(episode, "accept", tenure.lane)
        return Verdict.PENDING, say("`{}` is assigned to that lane. Say {}.", episode.title, accept)
    if tenure.phase is Phase.VERIFYING:
        return Verdict.YOURS, say(
            "Verifying: you own {} until main is green. If the fix fails, say {}.",
            episode.title,
            reporters.command(episode, "report", tenure.lane),
        )
    return Verdict.YOURS, tenures.briefing(txn, episode, tenure)


def _assigned(txn: Transaction, episode: Episode, tenure: Tenure, *, waiting: bool) -> Text:
    under_way = txn.model[Blockers].fixers.deliveries.get(episode.id)
    facts = [
        f"seat {txn.policy.seat}" if txn.model[Bridge].boards.rows else "",
        f"{duration(txn.now - tenure.started_at)} ago",
        f"PR #{tenure.pr}" if tenure.pr else episode.ref or "",
        f"its fix is task {under_way.chain_id}" if under_way else "",
        "fixed and being verified" if tenure.phase is Phase.VERIFYING else "",
    ]
    owner = say("{} ({})", who(tenure.lane), joined(facts))
    return say(
        "`{}` is already assigned to {}. {}", episode.title, owner, _hold(txn, episode, waiting)
    )


def _unowned(txn: Transaction, episode: Episode) -> Text:
    if episodes.lacks_a_sha(txn, episode):
        return say(
            "Main is reported red, so hold. Which commit failed first? Say `/redmain report SHA`, "
            "or `/redmain dismiss` if it was a mistake."
        )
    if vacancies.is_unconfirmed(episode):
        return say(
            "`{}` was released, and may be fixed. Hold until somebody says `/redmain green`, or "
            "`/redmain report` if main is still red.",
            episode.title,
        )
    take = reporters.command(episode, "report")
    return say("`{}` has no owner. Hold, or take it with {}.", episode.title, take)


def _hold(txn: Transaction, episode: Episode | None, waiting: bool) -> Text:
    """With no Slack there is no way to tell a lane later, so nothing is promised."""
    return reporters.hold(episode, will_be_told=waiting and bool(txn.model[Bridge].boards.rows))
