"""Exporting an episode's timeline."""

import re
from collections.abc import Sequence

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import Text, duration, joined, lines, link, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Episode, TimelineEntry
from onelane.bot.stats import markdown
from onelane.bot.stats.episodes import recap
from onelane.common.api import RED_MAIN
from onelane.handlers.commands.base.results import Result

_MOST_ENTRIES = 10_000
_LONGEST_MESSAGE = 3_200  # Slack splits one of about 4,000 characters


class Timeline(Result, frozen=True, kw_only=True):
    episode: int
    markdown: str
    recent: Text  # its summary and last entries, short enough for one message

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
    summed = await recap(txn, chosen)
    document = markdown.timeline(chosen, summed, shown, is_whole=len(shown) == len(entries))
    return Timeline(episode=chosen.id, markdown=document, recent=_recent(txn, chosen, shown))


def _recent(txn: Transaction, episode: Episode, entries: Sequence[TimelineEntry]) -> Text:
    # A note may name anybody, and only those who took part are worth a ping.
    people = {it.lane for it in entries} | {f"@{admin}" for admin in txn.policy.admins}
    rows, room = list[Text](), _LONGEST_MESSAGE
    for entry in reversed(entries):
        words = re.split(r"(@\w+)", shortened(" ".join(entry.detail.split()), 200))
        detail = joined((who(it) if it in people else it for it in words), "")
        after, what = duration(entry.at - episode.opened_at), entry.kind.replace("_", " ")
        ref = link(entry.ref, "link") if (entry.ref or "").startswith("http") and entry.ref else ""
        row = say("• {}", joined((f"+{after}", what, who(entry.lane or ""), detail, ref), " · "))
        if (room := room - len(row) - 1) < 0:
            break
        rows.append(row)
    ended = "It is still open."
    if episode.closed_at:
        ended = f"It ended after {duration(episode.closed_at - episode.opened_at)}."
    verb = "redmain timeline" if episode.branch_id else f"blocker timeline {episode.key}"
    part = f"These are its last {len(rows):,} entries. " * (len(rows) < len(entries))
    return lines(
        say("`{}` opened {}. {}", episode.title, moment(episode.opened_at), ended),
        *reversed(rows),
        say("{}For Markdown, run `onelane {} --episode {}`.", part, verb, episode.id),
    )
