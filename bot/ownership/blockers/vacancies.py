"""Finding the next owner, and raising the alarm when there is none."""

from onelane.bot.core.text import Text, duration, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers import episodes, reporters, tenures, timeline
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    Happening,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
    Vacancy,
)
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import Tenancy, public_name
from onelane.bot.ownership.claims.rows import Board, Sighting

_AWAITING_NEWS = (Vacancy.MAYBE_FIXED, Vacancy.CONFIRM)


def rival_released(txn: Transaction, board: Board, claim: Sighting) -> None:
    """A release does not say whether they fixed it or gave up, so it is not yet a vacancy."""
    episode = txn.model[Blockers].episode_on.get(board.id)
    if episode is None or episode.id in txn.model[Blockers].tenure_of:
        return
    if _is_green_by_its_owner(txn, episode, claim):
        episodes.close(txn, episode, TenureEnding.CLEARED, say("says seat {}", claim.claim.seat))
    else:
        txn.update(episode, vacancy=Vacancy.MAYBE_FIXED)


def _is_green_by_its_owner(txn: Transaction, episode: Episode, claim: Sighting) -> bool:
    """The owner's word counts on any seat that cannot see for itself, and has no later report."""
    blockers, said = txn.model[Blockers], boards.annex_of(claim)
    if said.stage is not Tenancy.CLEARED or claim.claim.item != episode.item:
        return False
    if blockers.ci.of(episode.branch_id) or blockers.fixers.has_a_lander(episode.tenant):
        return False
    return all(it.reported_at <= (said.ends_at or 0) for it in blockers.reporters_of[episode.id])


def is_unconfirmed(episode: Episode) -> bool:
    return episode.vacancy in _AWAITING_NEWS


def confirm_red(txn: Transaction, episode: Episode) -> Episode:
    return txn.update(episode, vacancy=Vacancy.ELECT) if is_unconfirmed(episode) else episode


def can_be_claimed(txn: Transaction, episode: Episode) -> bool:
    is_spoken_for = episodes.rivals_of(txn, episode) or episodes.offer_elsewhere(txn, episode)
    return not is_spoken_for and not episodes.lacks_a_sha(txn, episode)


def fill(txn: Transaction, episode: Episode) -> None:
    """Go as far towards an owner as can be gone now, for an episode that has no tenure."""
    if not can_be_claimed(txn, episode):
        _note_a_rival_owner(txn, episode)
        _stand_aside(txn, episode)
        return
    if episode.vacancy is Vacancy.MAYBE_FIXED:
        _ask_whether_green(txn, episode)
    if episode.offered_to is not None and episode.offered_until is not None:
        if not txn.due(episode.offered_until):
            return
        decline(txn, episode, txn.model[Blockers].reporters[episode.offered_to], say("no answer"))
    if not is_unconfirmed(episode) and (next_ := reporters.next_in_turn(txn, episode)):
        if episode.vacancy is Vacancy.OFFER:
            _offer(txn, episode, next_)
        else:
            tenures.begin(txn, episode, next_, say("first to report"))


def decline(txn: Transaction, episode: Episode, reporter: Reporter, why: Text) -> None:
    txn.update(reporter, turn=Turn.PASSED)
    txn.update(episode, offered_to=None, offered_until=None)
    timeline.add(txn, episode.id, Happening.DECLINED, reporter.lane, why)


def watch(txn: Transaction, episode: Episode) -> None:
    """Raise the alarm, once, for an episode that is left without an owner."""
    name, tenure = episodes.ownerless_alarm(episode), txn.model[Blockers].tenure_of.get(episode.id)
    rivals = [] if tenure else episodes.rivals_of(txn, episode)
    if tenure.is_won if tenure else rivals:
        if episode.ownerless_at is not None:
            txn.update(episode, ownerless_at=None)
        if (name, str(episode.id)) in txn.model[Outbox].alarm and _has_started(txn, tenure):
            owner = who(tenure.lane) if tenure else _name_of(rivals[0])
            alarms.clear(txn, name, episode.id, say("{} has `{}`.", owner, episode.title))
        return
    if (since := episode.ownerless_at) is None:
        txn.update(episode, ownerless_at=(since := txn.now))
    if (name, str(episode.id)) not in txn.model[Outbox].alarm:
        grace, cause = _grace(txn, episode)
        if txn.due(since + grace):
            text = say(
                "`{}` has no owner: {}. Name one with {}, or end it with {}.",
                episode.title,
                cause,
                reporters.command(episode, "assign", operand="LANE"),
                reporters.command(episode, "green" if episode.branch_id else "clear"),
            )
            alarms.sound(txn, name, episode.id, text, episode.tenant)


def _has_started(txn: Transaction, tenure: Tenure | None) -> bool:
    """An agent that the hub chose may yet be refused its start, and then nothing has recovered."""
    draft = txn.model[Blockers].fixers.drafts.get(tenure.episode_id) if tenure else None
    if tenure is None or draft is None or draft.reporter != tenure.reporter_id:
        return True
    return tenure.pr is not None or txn.due(tenure.phase_at + txn.policy.timing.beat)


def _grace(txn: Transaction, episode: Episode) -> tuple[float, str]:
    """How long this kind of vacancy may last before it is a fault, and what to call it."""
    timing = txn.policy.timing
    if is_unconfirmed(episode):
        return 2 * timing.ttl, "it was released, and nobody has said if main is green"
    if episodes.lacks_a_sha(txn, episode):
        return timing.turn, "nobody has given the failing sha"
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        return timing.turn, tenure.trouble or "Slack keeps failing to confirm its owner"
    if txn.model[Blockers].queue_of[episode.id]:
        return timing.turn, "no waiting lane has accepted it"
    if episodes.offer_elsewhere(txn, episode):
        return timing.ttl, "no lane on another seat has accepted it"
    will_draft = txn.model[Blockers].fixers.will_draft(episode.tenant, episode.id)
    if will_draft or txn.model[Blockers].ci.of(episode.branch_id):
        return timing.turn, "no lane or agent has taken it"
    return 0.0, "no lane is waiting to take it"


def _note_a_rival_owner(txn: Transaction, episode: Episode) -> None:
    """Put another seat's ownership on the timeline, once, since its claim will not stay."""
    rivals = episodes.rivals_of(txn, episode)
    if rivals and (owner := _name_of(rivals[0])) != episode.last_owner:
        txn.update(episode, last_owner=owner, removed=None)
        timeline.add(txn, episode.id, Happening.ASSIGNED, owner, say("its claim"))


def _name_of(rival: Sighting) -> str:
    said, seat = boards.annex_of(rival), f"seat {rival.claim.seat}"
    return f"{public_name(said.lane, said.alias)} on {seat}" if said.lane else seat


def _stand_aside(txn: Transaction, episode: Episode) -> None:
    """A new claim by another seat overtakes an offer, and shows that main is still red."""
    if offeree := txn.model[Blockers].reporters.rows.get(episode.offered_to or 0):
        txn.ensure(offeree, expects=offeree.lane)
    is_our_call = not txn.model[Blockers].ci.will_decide(episode.branch_id)
    is_overtaken = episode.vacancy is Vacancy.OFFER or (
        episode.vacancy is Vacancy.CONFIRM and is_our_call
    )
    is_offered_twice = episode.offered_to and episodes.offer_elsewhere(txn, episode)
    if is_offered_twice or (is_overtaken and episodes.rivals_of(txn, episode)):
        txn.update(episode, vacancy=Vacancy.ELECT, offered_to=None, offered_until=None)


def _offer(txn: Transaction, episode: Episode, reporter: Reporter) -> None:
    window = 2 * txn.policy.timing.beat
    txn.update(episode, offered_to=reporter.id, offered_until=txn.now + window)
    txn.due(txn.now + window)  # wake when the offer runs out
    timeline.add(txn, episode.id, Happening.OFFERED, reporter.lane, say("next in turn"))
    news = say(
        "`{}` passes to you, if you want it. Say {} within {}; until I confirm, hold.",
        episode.title,
        reporters.command(episode, "accept", reporter.lane),
        duration(window),
    )
    reporters.ask(txn, reporter, news, yes=("I'll take it", "accept"), no="Decline")


def _ask_whether_green(txn: Transaction, episode: Episode) -> None:
    txn.update(episode, vacancy=Vacancy.CONFIRM)
    branch = episodes.branch_of(txn, episode)
    if branch is not None and branch.repository is not None:
        return  # GitHub will say
    for reporter in txn.model[Blockers].reporters_of[episode.id]:
        news = say(
            "`{}` was released, and may be fixed. If main is green, say {} to end the hold. "
            "If it is still red, say {} to take it.",
            episode.title,
            reporters.command(episode, "green", reporter.lane),
            reporters.command(episode, "report", reporter.lane),
        )
        reporters.tell(txn, reporter, news)
