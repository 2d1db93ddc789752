"""For what was not understood: the few things that it is most like."""

import re
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from onelane.bot.core.text import Text, command, lines, say
from onelane.bot.messaging.buttons import Button
from onelane.handlers.commands.catalog import BY_SPELLING

_ALIKE = 0.75
_WORDS_COMPARED = 12


class Suggestion(NamedTuple):
    question: str
    verb: str
    cues: str
    state: str | None = None

    def button(self) -> Button:
        arguments = {"state": self.state} if self.state else {}
        return Button(self.question, self.verb, arguments, reads=True)


# The first are given when nothing is near.
_SUGGESTIONS = (
    Suggestion("What's the status?", "allocate status", "status overview going happening"),
    Suggestion("What can you do?", "help", "help commands how explain"),
    Suggestion("What needs me?", "task decisions", "needs approve answer question yes review"),
    Suggestion("Is main red?", "redmain status", "main master red green merge build broken"),
    Suggestion("What's stuck?", "task stuck", "stuck blocked waiting held slow resume"),
    Suggestion("What's running?", "task list", "running stop cancel pause tasks list", "leased"),
    Suggestion("What landed?", "task finished", "landed merged done finished shipped", "done"),
    Suggestion("What failed?", "task finished", "failed failures retry errors", "failed"),
    Suggestion("Who's free?", "agent list", "agents workers fleet free busy idle"),
    Suggestion("What has it cost?", "allocate stats", "cost spent budget stats"),
)


def suggestions(words: str, most: int) -> list[Suggestion]:
    typed = [word[:20] for word in re.findall(r"\w{3,}", words)[:_WORDS_COMPARED]]

    def likeness(suggestion: Suggestion) -> float:
        cues = suggestion.cues.split()
        ratios = (SequenceMatcher(None, word, cue).ratio() for word in typed for cue in cues)
        return sum(ratio for ratio in ratios if ratio >= _ALIKE)

    return sorted(_SUGGESTIONS, key=likeness, reverse=True)[:most]


def described(words: str, offered: list[Suggestion], *, could_be_work: bool) -> Text:
    """The same in words, for a bot, which has no buttons."""
    start = " ".join(words.split()[:2])[:40]
    misspelt = get_close_matches(start, BY_SPELLING, n=1, cutoff=0.85)
    return lines(
        say("I didn't understand that, so I changed nothing. You could:"),
        *(say("• type {}", command(it)) for it in misspelt),
        say("• add it as a task") if could_be_work else "",
        *(say("• ask “{}”", it.question) for it in offered),
    )
