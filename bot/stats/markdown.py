"""An episode's timeline as a Markdown document."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from msgspec.structs import replace

from onelane.bot.core.text import duration, moment, plain
from onelane.bot.ownership.blockers.episodes import fix_line
from onelane.bot.ownership.blockers.rows import Episode, TimelineEntry
from onelane.bot.stats.episodes import Recap

# GitHub makes a mention of an @name whatever is escaped, so that goes in a code span.
_MARKUP = re.compile(r"(?P<mention>(?<!\w)@[\w/-]+)|[\\`*_\[\]<>|&~$#]")


def timeline(
    episode: Episode, recap: Recap, entries: Sequence[TimelineEntry], *, is_whole: bool
) -> str:
    opened, closed, fix = episode.opened_at, episode.closed_at, episode.fixed_by
    facts = {
        "Opened": plain(moment(opened)),
        "Why": _escaped(episode.why),
        "First failing commit": episode.sha,
        "Time to an owner": recap.time_to_owner(episode),
        "Last owner": _escaped(recap.last_owner or ""),
        "Failed": _escaped(", ".join(recap.failed)) + " (a flake)" * recap.is_flake,
        "Fixed by": _escaped(plain(fix_line(replace(fix, url="")))) if fix else "",
        "Fix": f"PR #{episode.pr}" if episode.pr else _reference(episode.ref),
        "Ended": f"{episode.ending} after {duration(closed - opened)}" if closed else "still open",
        "Reports turned away": f"{recap.turned_away:,}",
    }
    document = [
        f"# {_escaped(episode.title)}",
        "",
        *(f"- **{name}:** {fact}" for name, fact in facts.items() if fact),
        *([] if is_whole else [f"- **Shown:** only the last {len(entries):,} entries"]),
        "",
        "| Time (UTC) | After | What | Lane | Detail |",
        "|---|---|---|---|---|",
        *(_row(entry, opened) for entry in entries),
    ]
    return "\n".join(document)


def _row(entry: TimelineEntry, opened_at: float) -> str:
    cells = (
        plain(moment(entry.at)).removesuffix(" UTC"),
        duration(entry.at - opened_at),
        entry.kind.replace("_", " "),
        _escaped(entry.lane or ""),
        f"{_escaped(entry.detail)} {_reference(entry.ref)}".strip(),
    )
    return f"| {' | '.join(cells)} |"


def _reference(ref: str | None) -> str:
    if ref and ref.startswith(("https://", "http://")):
        return f"<{quote(ref, safe=':/?#@!$&()*+,;=%')}>"
    return _escaped(ref or "")


def _escaped(text: str) -> str:
    one_line = " ".join(text.split())
    return _MARKUP.sub(lambda m: f"`{m[0]}`" if m["mention"] else f"\\{m[0]}", one_line)
