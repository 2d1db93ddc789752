"""Exporting an episode's timeline."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Episode
from onelane.bot.stats import markdown
from onelane.bot.stats.episodes import recap
from onelane.common.api import RED_MAIN
from onelane.handlers.commands.base.results import Result

_MOST_ENTRIES = 10_000


class Timeline(Result, frozen=True, kw_only=True):
    episode: int
    markdown: str

    def describe(self) -> Text:
        return say("{}", self.markdown)


async def export(
    txn: Transaction,
    actor: Actor,
    key: str | None = None,
    back: int = 0,
    episode: int | None = None,
    repo: str | None = None,
) -> Timeline:
    if episode is None:
        branch_id = registry.choose(txn, actor, repo).id if key is None else 0
        blocker = (actor.tenant, key or RED_MAIN, branch_id)
        found = await txn.store.select(Episode, "earlier_episode", *blocker, back)
    else:
        found = await txn.store.select(Episode, "episode", actor.tenant, key or RED_MAIN, episode)
    if not found:
        raise NotFound("`{}` has no such episode on record.", key or RED_MAIN)
    chosen = txn.latest(found[0])
    entries = await timeline.of(txn, chosen, _MOST_ENTRIES + 1)
    shown = entries[-_MOST_ENTRIES:]
    document = markdown.timeline(
        chosen, await recap(txn, chosen), shown, is_whole=len(shown) == len(entries)
    )
    return Timeline(episode=chosen.id, markdown=document)
