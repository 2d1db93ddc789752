"""Pressing a button: check that it still means what it showed, then run its verb."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound, Stale
from onelane.bot.core.operations import Promised
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.blockers.target import open_episode
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command


class OutOfDate(Stale):
    def __init__(self, why: Text) -> None:
        super().__init__("That button is out of date, so nothing changed: {}", why)


@dataclass(frozen=True, slots=True)
class Press:
    """An operation for the writer. `answers` are what the button's form asked for."""

    button: Button
    actor: Actor
    answers: Mapping[str, object] = field(default_factory=dict)

    async def __call__(self, txn: Transaction) -> Promised[Result]:
        require_current(txn, self.button, self.actor)
        verb, arguments = BY_SPELLING[self.button.verb], {**self.button.arguments, **self.answers}
        if any(arg.name == "fence" for arg in verb.args):
            arguments["fence"] = self.button.fence or self.button.lease
        return await Command(verb, self.actor, arguments)(txn)


def require_current(txn: Transaction, button: Button, actor: Actor) -> None:
    if button.lease is not None and button.lease not in txn.model[Allocator].leases.rows:
        key = button.arguments["id"]
        raise OutOfDate(say("its lease has ended. `/allocate show {}` says how.", key))
    if button.episode is not None:
        episode = _episode_of(txn, button, actor)
        tenure = txn.model[Blockers].tenure_of.get(episode.id)
        if (tenure.id if tenure else None) != button.fence:
            now = standing.in_episode(txn, episode, actor).words
            raise OutOfDate(say("the owner has changed since. {}", now))


def _episode_of(txn: Transaction, button: Button, actor: Actor) -> Episode:
    """The episode that the verb will act on, which must be the button's."""
    if button.episode not in txn.model[Blockers].episodes.rows:
        raise OutOfDate(say("its episode is over."))
    repository = button.arguments.get("repo")
    episode = open_episode(
        txn, actor, button.arguments.get("key"), repository and repository.lower()
    )
    if episode.id != button.episode:
        raise NotFound("That button belongs to another board or tenant, so nothing changed.")
    return episode
