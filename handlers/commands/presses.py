"""Pressing a button: check that it still means what it showed, then run its verb."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import NotFound, Stale
from onelane.bot.core.operations import Promised
from onelane.bot.core.text import Text, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers import ownership, reporters, standing
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.rows import Lease, Task
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.blockers.target import open_episode
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command, require_role
from onelane.handlers.commands.tasks import actions, progress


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
        await require_current(txn, self.button, self.actor)
        verb, arguments = BY_SPELLING[self.button.verb], {**self.button.arguments, **self.answers}
        if any(arg.name == "fence" for arg in verb.args):
            arguments["fence"] = self.button.fence or self.button.lease
        return await Command(verb, self.actor, arguments)(txn)


async def require_current(txn: Transaction, button: Button, actor: Actor) -> None:
    if button.lease is not None and button.lease not in txn.model[Allocator].leases.rows:
        stages = await stages_for(txn, button, actor, button.arguments["id"])
        ended = progress.end_of((await lookup.by_id(txn, Lease, [button.lease])).get(button.lease))
        raise OutOfDate(say("{} Now: {}", ended, progress.status(txn, stages)))
    if button.task is not None:
        stages = await stages_for(txn, button, actor, button.task)
        if not actions.is_current(txn, stages, button):
            now = say("Now: {}", progress.status(txn, stages))
            raise OutOfDate(joined([await progress.last_deed(txn, stages), now], " "))
        actions.require_right(txn, actor, chains.current(stages), button)
    if button.stoppage is not None:
        _require_the_same_stoppage(txn, button, actor)
    if button.episode is not None:
        _require_the_same_owner(txn, _episode_of(txn, button, actor), button, actor)


def _require_the_same_stoppage(txn: Transaction, button: Button, actor: Actor) -> None:
    require_role(BY_SPELLING[button.verb], actor)
    state, tenant = (
        txn.model[Allocator],
        button.tenant if actor.role is Role.ADMIN else actor.tenant,
    )
    project = state.ledger.budgeted.get((tenant, button.arguments["name"]))
    if project and not project.active:
        raise OutOfDate(say("the project has been paused. See `/allocate project list`."))
    if project is None or (mark := budgets.stoppage_of(state, project)) is None:
        raise OutOfDate(say("the project has budget left, and its work goes on."))
    if mark != button.stoppage:
        raise OutOfDate(
            say("it was for an earlier stop. {} {}", *budgets.day_in_words(state, project))
        )


def _require_the_same_owner(
    txn: Transaction, episode: Episode, button: Button, actor: Actor
) -> None:
    """A second click finds the change that the first one made."""
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if (tenure.id if tenure else None) == button.fence:
        return
    is_theirs = ownership.held_by(txn, episode, actor) is not None
    if (
        is_theirs
        and button.verb.endswith((" report", " accept"))
        and tenure
        and tenure.phase is not Phase.VERIFYING
    ):
        return
    me, why = reporters.find(txn, episode, actor), "the owner has changed since"
    if me and me.has_owned and not is_theirs:
        why = "it is no longer yours"
    raise OutOfDate(say("{}. {}", why, standing.in_episode(txn, episode, actor).words))


async def stages_for(txn: Transaction, button: Button, actor: Actor, key: str) -> list[Task]:
    """The chain of a button's task, for somebody who may see it."""
    require_role(BY_SPELLING["task show"], actor)
    tenant = button.tenant if actor.role is Role.ADMIN else actor.tenant
    return await lookup.stages_of(txn, await lookup.task_named(txn, tenant, key))


def _episode_of(txn: Transaction, button: Button, actor: Actor) -> Episode:
    """The episode that the verb will act on, which must be the button's."""
    if button.episode not in txn.model[Blockers].episodes.rows:
        raise OutOfDate(say("that blocker is over."))
    repository = button.arguments.get("repo")
    episode = open_episode(
        txn, actor, button.arguments.get("key"), repository and repository.lower()
    )
    if episode.id != button.episode:
        raise NotFound("That button belongs to another board or tenant, so nothing changed.")
    return episode
