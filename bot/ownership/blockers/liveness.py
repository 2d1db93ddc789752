"""An owner keeps a blocker only while they are alive and getting somewhere."""

from onelane.bot.core.text import Text, duration, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership.blockers import reporters, tenures
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase, Tenure, TenureEnding


def advance(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    ttl = txn.policy.timing.ttl
    if episode.id in txn.model[Blockers].fixers.deliveries:
        return  # its fix is out of its hands, and has time limits of its own
    if tenure.phase is Phase.VERIFYING:
        if txn.due(tenure.phase_at + 2 * ttl):
            why = say("the fix was not confirmed within {}", duration(2 * ttl))
            _remove(txn, episode, tenure, TenureEnding.UNVERIFIED, why)
    elif episode.until is not None:
        return  # it ends by itself, so there is nothing to stay on
    elif not txn.model[Blockers].reporters[tenure.reporter_id].is_person:
        if txn.due(tenure.alive_at + ttl):
            _remove(
                txn, episode, tenure, TenureEnding.ORPHANED, say("no renewal for {}", duration(ttl))
            )
    elif tenure.asked_at is None:
        if txn.due(tenure.alive_at + 2 * ttl):
            _ask(txn, episode, tenure)
    elif txn.due(tenure.asked_at + ttl):
        _remove(txn, episode, tenure, TenureEnding.ORPHANED, say("no answer for {}", duration(ttl)))


def expect_a_pr(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    allowed = 2 * txn.policy.timing.ttl
    is_handed_in = episode.id in txn.model[Blockers].fixers.deliveries
    if tenure.pr is not None or tenure.phase is Phase.VERIFYING or is_handed_in:
        alarms.clear(txn, AlarmName.NO_FIX, tenure.id, say("there is a fix."))
    elif txn.due(max(tenure.phase_at, tenure.started_at) + allowed):
        text = say(
            "{} has owned `{}` for {} with no PR. Ask how it is going, or take it with "
            "`/redmain assign LANE --force`.",
            who(tenure.lane),
            episode.title,
            duration(allowed),
        )
        alarms.sound(txn, AlarmName.NO_FIX, tenure.id, text, episode.tenant)


def _ask(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    txn.update(tenure, asked_at=txn.now)
    txn.due(txn.now + txn.policy.timing.ttl)  # wake when the time to answer is up
    question = say(
        "Still on it? Say {} within {} to keep `{}`, or {} to pass it on.",
        reporters.command(episode, "renew", tenure.lane),
        duration(txn.policy.timing.ttl),
        episode.title,
        reporters.command(episode, "release", tenure.lane),
    )
    owner = txn.model[Blockers].reporters[tenure.reporter_id]
    reporters.ask(txn, owner, question, yes=("Still on it", "renew"), no="Release")


def _remove(
    txn: Transaction, episode: Episode, tenure: Tenure, ending: TenureEnding, why: Text
) -> None:
    tenures.vacate(txn, tenure, ending, why)
    news = say(
        "Stop: `{}` is no longer yours ({}). {}", episode.title, why, reporters.hold(episode)
    )
    reporters.tell_owner(txn, tenure, news)
