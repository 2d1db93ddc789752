"""Which episode a verb is about, and the answer that most of them share."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound, Stale
from onelane.bot.core.text import Text, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import registry, upkeep
from onelane.bot.ownership.blockers import episodes, ownership, standing
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Result

_OUTCOMES = {
    Verdict.GREEN: Outcome.OK,
    Verdict.YOURS: Outcome.OK,
    Verdict.UNKNOWN: Outcome.COULD_NOT_CHECK,
}


class Ruling(Result, frozen=True, kw_only=True):
    """Where a lane stands. Only the verdict `yours` lets it work on the blocker."""

    verdict: Verdict
    owner: str | None  # a lane on this seat, or another seat
    message: Text
    item: str | None = None
    sha: str | None = None
    pr: int | None = None
    fence: int | None = None  # given only to the owner
    deadline: float | None = None  # when the owner must stop, unless it has asked again
    github: Text | None = None  # in a status, why GitHub's word may be out of date
    repository: str | None = None  # in a status, what the hub watches on GitHub
    branch: str | None = None
    asked: bool = True  # False when the verb did what it was told, whatever the verdict
    lane: str | None = None  # the owner, on whichever seat; None for a script's claim
    seat: str | None = None  # the other seat, when it is not this one's
    blocker: str | None = None  # another one that stops merges, and so holds even the fix

    def describe(self) -> Text:
        return self.message

    def outcome(self) -> Outcome:
        if not self.asked:
            return Outcome.OK
        may_only_work = self.verdict is Verdict.YOURS and self.blocker is not None
        return Outcome.HELD if may_only_work else _OUTCOMES.get(self.verdict, Outcome.HELD)


def ruling(found: Standing, done: Text | None = None) -> Ruling:
    episode, tenure = found.episode, found.tenure
    theirs, said = found.rival or found.offer, found.annex
    mine = tenure if found.verdict is Verdict.YOURS else None
    return Ruling(
        verdict=found.verdict,
        owner=found.owner,
        message=found.words if done is None else done,
        item=episode.title if episode else theirs.claim.item if theirs else None,
        sha=episode.sha if episode else None,
        pr=tenure.pr if tenure else said.pr if said else None,
        fence=mine.id if mine else None,
        deadline=mine.deadline if mine else None,
        asked=done is None,
        lane=tenure.lane if tenure else (said and said.lane) or None,
        seat=theirs.claim.seat if theirs and not tenure else None,
        blocker=found.blocker.key if found.blocker else None,
    )


def standing_now(txn: Transaction, episode: Episode, actor: Actor) -> Standing:
    upkeep.advance(txn, episode)
    ownership.introduce(txn, episode, actor)
    return standing.in_episode(txn, txn.latest(episode), ownership.speaking(txn, episode, actor))


def confirmed(txn: Transaction, episode: Episode, actor: Actor, done: Text) -> Ruling:
    """For an owner's verb: what it did, then a warning if the lane may not work just now."""
    found = standing_now(txn, episode, actor)
    if found.verdict is Verdict.YOURS:
        return ruling(found, done)
    return ruling(Standing(found.verdict, joined([done, found.words], " "), episode, found.tenure))


def open_episode(
    txn: Transaction, actor: Actor, key: str | None, repo: str | None, fence: int | None = None
) -> Episode:
    """The open episode of the blocker `key`, or of red main when there is no key."""
    if key is None:
        episode = txn.model[Blockers].episode_on.get(registry.choose(txn, actor, repo).id)
    else:
        episode = txn.model[Blockers].episode_for.get((actor.tenant, key))
    if episode is not None:
        return episode
    if fence is not None:
        raise Stale("That is no longer yours (--fence {}): it is over. Stop.", fence)
    if key is None:
        raise NotFound("Main is not reported red. To report it, say `/redmain report SHA`.")
    raise NotFound("No blocker `{}` is open. `/blocker status` lists those that are.", key)


def with_any_stop(txn: Transaction, episode: Episode, done: Text) -> Text:
    """For a fix that has been handed in, which a blocker that stops merges holds too."""
    if (blocker := episodes.merge_stop(txn, episode.tenant)) is None:
        return done
    return say("{} But it must wait: {}", done, standing.describe_stop(txn, blocker))
