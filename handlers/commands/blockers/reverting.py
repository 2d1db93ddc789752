"""Having a suspect commit reverted, as the fix of a red."""

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import ownership
from onelane.bot.ownership.blockers.rows import Episode
from onelane.bot.scheduling.fixing import reverts
from onelane.handlers.commands.blockers.target import (
    Ruling,
    open_episode,
    ruling,
    standing_now,
    with_any_stop,
)


async def revert(
    txn: Transaction,
    actor: Actor,
    sha: str | None = None,
    fence: int | None = None,
    repo: str | None = None,
) -> Ruling:
    episode = open_episode(txn, actor, None, repo, fence)
    require_right(txn, episode, actor, fence)
    begun = reverts.under_way(txn, episode)
    is_repeat = begun is not None and begun.suspect.sha.startswith(sha or "")
    if begun is None or not is_repeat:
        begun = await reverts.begin(txn, episode, reverts.choose(txn, episode, sha), actor)
    done = say(
        "Task `{}` is {}reverting {}, as the fix for `{}`. Follow it with `/allocate why {}`.",
        *(begun.chain_id, "already " * is_repeat, begun.suspect.sha[:9]),
        *(episode.title, begun.chain_id),
    )
    return ruling(standing_now(txn, txn.latest(episode), actor), with_any_stop(txn, episode, done))


def require_right(txn: Transaction, episode: Episode, actor: Actor, fence: int | None) -> None:
    ownership.check_fence(txn, episode, fence)
    if actor.role < Role.ADMIN:
        ownership.require_working(ownership.require(txn, episode, actor, fence))
