"""The lanes that have reported an episode: who they are, their order, and how to reach them."""

from onelane.bot.core.actors import Actor, Address
from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import Text, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.buttons import on_episode
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase, Reporter, Tenure, Turn
from onelane.common.api import RED_MAIN

_HOLDS = {  # by whether merges stop, and whether the lane will be told
    (True, True): say("Don't merge or start a fix; I'll tell you when it clears."),
    (True, False): say("Don't merge or start a fix."),
    (False, True): say("Don't start a fix; I'll tell you when it clears."),
    (False, False): say("Don't start a fix."),
}

_STILL_LOOKING_SECONDS = 60
_MOST_NAMED = 10


def hold(episode: Episode | None, *, will_be_told: bool = True) -> Text:
    """What a lane that does not own it should do. With no episode, it is about red main."""
    stops_merges = episode is None or episode.branch_id is not None or episode.stops_merges
    return _HOLDS[stops_merges, will_be_told]


def find(txn: Transaction, episode: Episode, actor: Actor) -> Reporter | None:
    """A worker's runs share its lane, so each is the reporter only if it was the one to report."""
    found = _of_lane(txn, episode, actor)
    return found if found is None or actor.lease in (None, found.lease) else None


def is_owned_beside(txn: Transaction, episode: Episode, actor: Actor) -> bool:
    """Whether the actor's lane owns it, but not through the actor's run."""
    tenure, lane = txn.model[Blockers].tenure_of.get(episode.id), _of_lane(txn, episode, actor)
    if tenure is None or lane is None or not lane.account:
        return False
    return tenure.reporter_id == lane.id and actor.lease not in (None, lane.lease)


def _of_lane(txn: Transaction, episode: Episode, actor: Actor) -> Reporter | None:
    """A lane is its name and its account together, so nobody can speak for another's lane."""
    known = txn.model[Blockers].reporter
    return (
        known.get((episode.id, actor.name, actor.account))
        or known.get((episode.id, actor.name, ""))
        or (_by_alias(txn, episode, actor) if actor.alias and actor.lane is None else None)
    )


def _by_alias(txn: Transaction, episode: Episode, actor: Actor) -> Reporter | None:
    """A Slack account that was assigned it by its name, rather than by a mention."""
    known = txn.model[Blockers].reporter
    return known.get((episode.id, actor.alias, actor.account)) or known.get(
        (episode.id, actor.alias, "")
    )


def join(txn: Transaction, episode: Episode, actor: Actor) -> Reporter:
    """Add a lane to the queue. One that is already there keeps its place."""
    if (known := _of_lane(txn, episode, actor)) is None:
        lane = (actor.name, actor.account, actor.is_person, actor.address)
        id = txn.next_id(Reporter)
        return txn.insert(
            Reporter(id, episode.id, *lane, txn.now, lease=actor.lease, alias=actor.alias)
        )
    turn = Turn.WAITING if known.turn is Turn.PASSED else known.turn
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    is_at_work = tenure and tenure.reporter_id == known.id and tenure.phase is not Phase.VERIFYING
    lease = actor.lease or (known.lease if is_at_work else None)
    return txn.update(heard_from(txn, known, actor), reported_at=txn.now, turn=turn, lease=lease)


def nameless(txn: Transaction, account: str) -> list[Reporter]:
    lanes = txn.model[Blockers]
    own = (lanes.reporter.get((id, account, account)) for id in lanes.episodes.rows)
    return [it for it in own if it is not None and not it.alias]


def learn_alias(txn: Transaction, account: str, alias: str) -> None:
    for reporter in nameless(txn, account):
        txn.ensure(reporter, alias=alias)


def heard_from(txn: Transaction, reporter: Reporter, actor: Actor) -> Reporter:
    address = actor.address or reporter.address
    alias = actor.alias or reporter.alias
    return txn.ensure(
        reporter, account=actor.account, is_person=actor.is_person, address=address, alias=alias
    )


def named(txn: Transaction, episode: Episode, lane: str) -> Reporter:
    """The lane that somebody means by this name. It need not have reported."""
    lanes = txn.model[Blockers].reporters_of[episode.id]
    namesakes = [it for it in lanes if it.lane == lane]
    is_person = lane.startswith("@") and lane.isupper()
    if is_person:
        namesakes = [reporter for reporter in namesakes if reporter.account == lane]
    if len(namesakes) > 1:
        raise Invalid("Several accounts have reported as {}. Have one use a new name.", who(lane))
    meant = namesakes or [it for it in lanes if lane in (it.account, it.alias, f"@{it.alias}")]
    if len(meant) > 1:
        names = joined(who(it.lane) for it in meant[:_MOST_NAMED])
        raise Invalid("{} has reported as several lanes. Name one: {}.", who(lane), names)
    if meant:
        return meant[0]
    if lane.startswith("@") and not is_person:
        raise Invalid("{} is not a mention. Pick them from Slack's list, or name a lane.", lane)
    account, address = (lane, Address(user=lane[1:])) if is_person else ("", None)
    newcomer = (episode.id, lane, account, is_person, address, txn.now)
    return txn.insert(Reporter(txn.next_id(Reporter), *newcomer))


def next_in_turn(txn: Transaction, episode: Episode) -> Reporter | None:
    return txn.model[Blockers].first_in_queue(episode.id)


def command(episode: Episode, verb: str, lane: str | None = None, operand: str = "") -> Text:
    """What a lane should type, ready to copy."""
    as_lane = "" if lane is None or lane.startswith("@") else f"--lane {lane}"
    if episode.key == RED_MAIN:
        return say("`/redmain {}`", joined([verb, operand, as_lane], " "))
    return say("`/blocker {}`", joined([verb, episode.key, operand, as_lane], " "))


def tell(txn: Transaction, reporter: Reporter, news: Text) -> None:
    notices.tell(txn, reporter.address, _addressed(reporter, news), lane=_named(reporter))


def ask(
    txn: Transaction, reporter: Reporter, question: Text, yes: tuple[str, str], no: str
) -> None:
    """A person also gets buttons: `yes` is a label and its verb, and `no` labels `release`."""
    episode = txn.model[Blockers].episodes[reporter.episode_id]
    as_lane = {"lane": reporter.lane}
    answers = (
        Button(*yes, as_lane, style="primary", once=True),
        Button(no, "release", as_lane, once=True),
    )
    choices = [on_episode(txn.model, episode, it) for it in answers] if reporter.is_person else []
    notices.tell(txn, reporter.address, _addressed(reporter, question), choices)


def tell_owner(txn: Transaction, tenure: Tenure, news: Text) -> None:
    tell(txn, txn.model[Blockers].reporters[tenure.reporter_id], news)


def answer(txn: Transaction, reporter: Reporter, news: Text) -> None:
    """Follow up a report where it was typed, unless the lane has probably looked away."""
    looking = txn.now - reporter.reported_at < _STILL_LOOKING_SECONDS
    send = notices.answer if looking else notices.tell
    send(txn, reporter.address, _addressed(reporter, news), lane=_named(reporter))


def _addressed(reporter: Reporter, news: Text) -> Text:
    return say("{}: {}", lane, news) if (lane := _named(reporter)) else news


def _named(reporter: Reporter) -> str | None:
    """Several lanes may share an inbox."""
    return None if reporter.lane == reporter.account else reporter.lane
