"""Resting a worker whose agent cannot reach its model. Its operator is told once for each spell."""

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, joined, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.scheduling.rows import Agent, Rest, RestCause
from onelane.bot.tasks.rows import Lease

_FIRST_SECONDS = 60
_LONGEST_SECONDS = 1_800
_SHORTEST_SECONDS = 5
_LONGEST_QUOTE = 300
_CAUSES = {
    RestCause.LIMIT: "it met a usage limit",
    RestCause.CREDENTIALS: "its credentials were refused",
    RestCause.OVERLOADED: "its model's service is overloaded",
}


def begin(
    txn: Transaction, agent: Agent, cause: RestCause, seconds: int | None, notes: str | None
) -> None:
    """`seconds` is the time to the reset, if that is known."""
    agent = txn.latest(agent)
    if agent.is_person or agent.profile.lands:
        return
    if agent.rests_until is not None and not seconds:
        return  # its other slots have met the same thing
    earlier = agent.rest or Rest(cause, txn.now)
    backoff = min(_FIRST_SECONDS * 2 ** min(earlier.times, 16), _LONGEST_SECONDS)
    until = txn.now + (max(seconds, _SHORTEST_SECONDS) if seconds else backoff)
    quote = shortened(" ".join((notes or "").split()), _LONGEST_QUOTE)
    is_news = cause not in earlier.told
    times = earlier.times + (agent.rests_until is None)
    rest = Rest(cause, txn.now, times, quote, earlier.told | {cause})
    agent = txn.update(agent, rest=rest, rests_until=max(until, agent.rests_until or 0))
    if is_news:
        operator = agent.account[1:] if agent.account.startswith("@") else txn.policy.admins[0]
        text = say(
            "{} is {}. No attempt was spent, and others may take its tasks. {}",
            *(who(agent.name), in_words(agent), mend(agent)),
        )
        notices.tell(txn, Address(user=operator), text)


def note_success(txn: Transaction, agent: Agent, lease: Lease) -> None:
    """Only a run that began after the trouble shows that it is over."""
    if agent.rest and agent.rests_until is None and lease.started_at >= agent.rest.began_at:
        txn.update(agent, rest=None)


def in_words(agent: Agent) -> Text:
    """Empty unless it is resting."""
    if agent.rests_until is None or agent.rest is None:
        return Text()
    why = joined((_CAUSES[agent.rest.cause], agent.rest.notes and f"(“{agent.rest.notes}”)"), " ")
    return say("resting until {}: {}", moment(agent.rests_until), why)


def mend(agent: Agent) -> Text:
    if agent.rest and agent.rest.cause is RestCause.CREDENTIALS:
        return say("Sign its agent in again, then `/allocate undrain {}`.", agent.name)
    return say("`/allocate undrain {}` ends the rest early.", agent.name)
