"""Pressing a button: check that it still means what it showed, then run its verb."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.actors import Actor
from bot.blockers import standing
from bot.blockers.rows import Episode
from bot.buttons import Button
from bot.errors import NotFound, Stale
from bot.operations import Promised
from bot.text import Text, say
from bot.transaction import Transaction
from handlers.commands.blockers.target import open_episode
from handlers.commands.catalog import BY_SPELLING
from handlers.commands.dispatch import Command
from handlers.commands.results import Result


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
    if button.lease is not None and button.lease not in txn.model.allocator.leases.rows:
        key = button.arguments["id"]
        raise OutOfDate(say("its lease has ended. `/allocate show {}` says how.", key))
    if button.episode is not None:
        episode = _episode_of(txn, button, actor)
        tenure = txn.model.blockers.tenure_of.get(episode.id)
        if (tenure.id if tenure else None) != button.fence:
            now = standing.in_episode(txn, episode, actor).words
            raise OutOfDate(say("the owner has changed since. {}", now))


def _episode_of(txn: Transaction, button: Button, actor: Actor) -> Episode:
    """The episode that the verb will act on, which must be the button's."""
    if button.episode not in txn.model.blockers.episodes.rows:
        raise OutOfDate(say("its episode is over."))
    repository = button.arguments.get("repo")
    episode = open_episode(
        txn, actor, button.arguments.get("key"), repository and repository.lower()
    )
    if episode.id != button.episode:
        raise NotFound("That button belongs to another board or tenant, so nothing changed.")
    return episode
