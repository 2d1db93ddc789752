"""A lane says that it is blocked. The first one owns the blocker, and the rest hold."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers import (
    episodes,
    reporters,
    standing,
    tenures,
    timeline,
    transitions,
    vacancies,
)
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Happening, Phase, Reporter, Turn
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.bot.ownership.blockers.transitions import Move


def report(
    txn: Transaction, episode: Episode, actor: Actor, detail: Text, ref: str | None = None
) -> Standing:
    if reporters.is_owned_beside(txn, episode, actor):
        timeline.add(txn, episode.id, Happening.TURNED_AWAY, actor.name, detail, ref)
        return standing.in_episode(txn, episode, actor)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None and (answer := _without_a_place(txn, episode, actor)):
        return answer
    reporter = reporters.join(txn, episode, actor)
    # A lane that met the red before the last fix's CI finished does not know that it is red still.
    must_wait = vacancies.is_unconfirmed(episode) and txn.model[Blockers].ci.will_decide(
        episode.branch_id
    )
    is_next = tenure is None and not must_wait and _is_next(txn, episode, reporter)
    takes_it = is_next or (tenure is not None and tenure.reporter_id == reporter.id)
    is_undecided = not takes_it and _awaits_a_name(txn, episode, reporter)
    kind = Happening.REPORTED if takes_it or is_undecided else Happening.TURNED_AWAY
    timeline.add(txn, episode.id, kind, reporter.lane, detail, ref)
    if is_next:
        why = "accepted the offer" if episode.offered_to else "first to report"
        tenures.begin(txn, episode, reporter, say("{}", why))
    elif tenure is None:
        if not must_wait:
            vacancies.confirm_red(txn, episode)
    elif takes_it:
        txn.update(tenure, alive_at=txn.now, asked_at=None)
        if tenure.phase is Phase.VERIFYING:  # the owner says that the fix did not work
            transitions.apply(txn, tenure, Move.FIX_FAILED)
    if takes_it or tenure is None or not tenure.is_won:  # one more in the queue changes nothing
        upkeep.advance(txn, episode)
    found = standing.in_episode(txn, txn.latest(episode), actor)
    txn.ensure(reporter, expects=None if found.is_settled else found.owner or "")
    return found


def _without_a_place(txn: Transaction, episode: Episode, actor: Actor) -> Standing | None:
    """For a lane that may not queue: it owns this on another seat, or an admin took it away."""
    rivals = episodes.rivals_of(txn, episode)
    if rivals and standing.is_theirs_elsewhere(rivals[0], actor):
        return standing.in_episode(txn, episode, actor)
    me = reporters.find(txn, episode, actor)
    elsewhere = None if rivals else episodes.vacated_elsewhere(txn, episode)
    removed = episode.removed, elsewhere and elsewhere.removed
    if rivals or (me.identity if me else f"{actor.account} {actor.name}") not in removed:
        return None
    words = say(
        "An admin took `{}` from you, so it must go to another lane, or be assigned to you. {}",
        *(episode.title, reporters.hold(episode, will_be_told=False)),
    )
    return Standing(Verdict.HELD, words, episode)


def _is_next(txn: Transaction, episode: Episode, reporter: Reporter) -> bool:
    if not vacancies.can_be_claimed(txn, episode):
        return False
    if episode.offered_to is not None:
        return episode.offered_to == reporter.id
    first = reporters.next_in_turn(txn, episode) or reporter
    # Whoever finds main still red after a release is at hand, unlike lanes that reported long ago.
    return first.id == reporter.id or (
        vacancies.is_unconfirmed(episode) and first.turn is not Turn.FIRST
    )


def _awaits_a_name(txn: Transaction, episode: Episode, reporter: Reporter) -> bool:
    """It is first, and will stand as soon as the red has a sha."""
    return episodes.lacks_a_sha(txn, episode) and reporters.next_in_turn(txn, episode) is reporter
