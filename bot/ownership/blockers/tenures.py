"""How a tenure begins, passes on and ends. Its claim messages follow, by `election.plan`."""

from onelane.bot.core.text import Text, duration, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership.blockers import reporters, timeline, transitions
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    Happening,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
    Vacancy,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims.rows import Bridge


def begin(txn: Transaction, episode: Episode, reporter: Reporter, why: Text) -> Tenure:
    """On a board this only enters the lane for the election."""
    txn.update(episode, vacancy=Vacancy.ELECT, offered_to=None, offered_until=None)
    has_board = (episode.branch_id or episode.board_id) in txn.model[Bridge].boards.rows
    tenure = transitions.start(txn, reporter, has_board=has_board)
    if tenure.is_won:
        _record_assignment(txn, tenure, why)
    return tenure


def win(txn: Transaction, tenure: Tenure, why: Text, how: Move = Move.WON) -> None:
    tenure = txn.update(transitions.apply(txn, tenure, how), alive_at=txn.now, trouble=None)
    episode = txn.update(txn.model[Blockers].episodes[tenure.episode_id], failures=0, retry_at=0.0)
    _record_assignment(txn, tenure, why)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    reporters.answer(txn, reporter, briefing(txn, episode, tenure))


def pass_on(
    txn: Transaction, old: Tenure, heir: Reporter, ending: TenureEnding, why: Text
) -> Tenure:
    """Fence the old lane and seat the new one on the same claim message, with the same PR."""
    end(txn, old, ending, why)
    txn.update(txn.model[Blockers].reporters[old.reporter_id], turn=Turn.PASSED)
    new = transitions.inherit(txn, old, heir)
    for posting in list(txn.model[Bridge].postings_of[old.id]):
        txn.update(posting, tenure_id=new.id)
    if new.is_won:
        _record_assignment(txn, new, why)
    return new


def end(txn: Transaction, tenure: Tenure, ending: TenureEnding, why: Text) -> None:
    transitions.apply(txn, tenure, ending)
    timeline.note(txn, tenure, Happening.ENDED, say("{}: {}", ending, why))
    alarms.clear(txn, AlarmName.NO_FIX, tenure.id, say("that owner has left."))


def vacate(txn: Transaction, tenure: Tenure, ending: TenureEnding, why: Text) -> None:
    """The lane has left, so the others are asked in turn."""
    end(txn, tenure, ending, why)
    txn.update(txn.model[Blockers].reporters[tenure.reporter_id], turn=Turn.PASSED)
    _leave_vacant(txn, tenure, ending, Vacancy.OFFER)


def suspend(txn: Transaction, tenure: Tenure, ending: TenureEnding, why: Text) -> None:
    """The lane did nothing wrong, so it pauses and stands first at the next election."""
    end(txn, tenure, ending, why)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    txn.update(reporter, turn=Turn.FIRST, expects=reporter.lane)
    episode = _leave_vacant(txn, tenure, ending, Vacancy.ELECT)
    if tenure.is_won:
        news = say(
            "Paused: `{}` is not yours for now, because {}. Keep your work, but don't push or "
            "merge. You are first in line, and I'll tell you when to go on.",
            episode.title,
            why,
        )
        reporters.tell_owner(txn, tenure, news)


def briefing(txn: Transaction, episode: Episode, tenure: Tenure) -> Text:
    """What an owner needs to know."""
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    left = joined([f"PR #{episode.pr}" if episode.pr else "", episode.fix_branch or ""], " on ")
    fixers = txn.model[Blockers].fixers
    renew = reporters.command(episode, "renew", tenure.lane)
    if episode.branch_id is None:
        finish = say("Say {} when it is over.", reporters.command(episode, "clear", tenure.lane))
    elif under_way := fixers.deliveries.get(episode.id):
        return say(
            "You own {}, and task `{}` is landing your fix.", episode.title, under_way.chain_id
        )
    elif tenure.pr:
        finish = say("Say {} once it has merged.", reporters.command(episode, "fixed", tenure.lane))
    elif fixers.has_a_lander(episode.tenant):
        finish = say(
            "Push your fix to a branch and say {}, and the lander takes it first.",
            reporters.command(episode, "land", tenure.lane, "BRANCH"),
        )
    else:
        finish = say(
            "Register the fix with {}, then say {}.",
            reporters.command(episode, "pr", tenure.lane, "NUMBER"),
            reporters.command(episode, "fixed", tenure.lane),
        )
    parts = [
        say("Go ahead: you own {}.", episode.title),
        episode.setback or "",
        say("Work so far: {}.", left) if left else "",
        finish,
        "" if reporter.is_person else say("Say {} every {}.", renew, _renewal_interval(txn)),
    ]
    return joined(parts, " ")


def _leave_vacant(
    txn: Transaction, tenure: Tenure, ending: TenureEnding, vacancy: Vacancy
) -> Episode:
    """A finished fix is not a vacancy, however its tenure ends before CI has had its time."""
    if tenure.phase is Phase.VERIFYING and ending is not TenureEnding.UNVERIFIED:
        vacancy = Vacancy.MAYBE_FIXED
    return txn.update(txn.model[Blockers].episodes[tenure.episode_id], vacancy=vacancy)


def _renewal_interval(txn: Transaction) -> str:
    return duration(txn.policy.timing.ttl / 3)


def _record_assignment(txn: Transaction, tenure: Tenure, why: Text) -> None:
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    first_owned_at = episode.first_owned_at or txn.now
    txn.ensure(episode, first_owned_at=first_owned_at, last_owner=tenure.lane, removed=None)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    txn.update(reporter, has_owned=True, turn=Turn.WAITING, expects=None)
    if episode.pr is not None and reporter.turn is Turn.FIRST:  # it resumes its own work
        txn.ensure(tenure, pr=episode.pr)
    timeline.note(txn, tenure, Happening.ASSIGNED, why, episode.ref)
