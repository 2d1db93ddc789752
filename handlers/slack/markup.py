"""Between Slack's markup and ours."""

import re

from onelane.bot.core.text import COMMANDS, TAG, Text, for_slack, joined, lines, say, unescape
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.stats.timelines import Timeline
from onelane.handlers.commands.tasks.exporting import Exported

LONGEST_EDIT = 4_000
LONGEST_POST = 12_000

_GROUP = re.compile("|".join(COMMANDS))


def typed(text: str) -> str:
    """What a person typed, before Slack marked it up. A mention becomes `@` and the user's id."""
    return unescape(TAG.sub(_typed_tag, text))


def _typed_tag(match: re.Match[str]) -> str:
    target, label = match[1], match[2]
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    if target.startswith("#") and label:
        return f"#{label}"
    is_auto_link = label and target in (f"http://{label}", f"mailto:{label}", f"tel:{label}")
    return label if is_auto_link else target


def rendered(result: Result) -> Text:
    if isinstance(result, Timeline):
        return result.recent
    if isinstance(result, Exported):
        return say("Nothing was exported: that makes a file. Run `onelane task export FILE`.")
    listing = result.listing()
    rows = (say("• {}", joined(row, " · ")) for row in (listing.rows if listing else ()))
    return lines(result.describe(), *rows)


def slash_name(group: str, suffix: str) -> str:
    return f"/{group}-{suffix}" if suffix else f"/{group}"


class Voice:
    """Spells this seat's commands as each reader can type them."""

    def __init__(self, bot_name: str, suffix: str) -> None:
        self._as_slash = {group: slash_name(group, suffix) for group in COMMANDS}
        self._as_mention = {group: f"@{bot_name} {group}" for group in COMMANDS}

    def learn(self, slash_command: str) -> str | None:
        """The group that a slash command stands for, under whatever name the manifest gave it."""
        if (found := _GROUP.search(slash_command)) is None:
            return None
        if self._as_slash[found[0]] != slash_command:
            self._as_slash = {it: slash_command.replace(found[0], it, 1) for it in COMMANDS}
        return found[0]

    def speak(self, text: Text, *, in_thread: bool = False, limit: int = LONGEST_POST) -> str:
        """Slash commands do not work in threads, or for bots."""
        return _fitted(for_slack(text, self._as_mention if in_thread else self._as_slash), limit)


def _fitted(markup: str, limit: int) -> str:
    if len(markup) <= limit:
        return markup
    whole_lines = markup[: limit - 30].rpartition("\n")[0]
    kept = whole_lines or re.sub(r"<[^<>]*$|&\w*$", "", markup[: limit - 30])
    return f"{kept}\n… (too long for Slack)"
