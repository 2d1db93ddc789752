"""Text on its way to GitHub, which acts on some words, and on its way back, to be read as data."""

import re
from collections.abc import Sequence

from onelane.common.ci_logs import cleaned, fenced
from onelane.common.printable import shortened
from onelane.worker.landing.change import Change

WITHDRAWN = "<!-- onelane: withdrawn -->"

_LONGEST_TITLE, _LONGEST_BODY = 200, 8_000
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
_CLOSING = re.compile(
    r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]{0,20}"
    r"(?=#\d|gh-\d|[\w.-]{1,100}/[\w.-]{1,100}#\d|https?://)",
    re.IGNORECASE,
)
_SKIPPING = re.compile(r"\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]", re.IGNORECASE)


def title_of(change: Change, secrets: Sequence[str]) -> str:
    title = " ".join(cleaned(change.task["title"], secrets).split())
    return shortened(_inert(title), _LONGEST_TITLE) or change.name


def body_of(change: Change, secrets: Sequence[str], *, is_public: bool) -> str:
    """A merge queue may make this the commit's message, so it ends with the trailer."""
    written = "" if is_public else change.task["body"] or ""  # for the team, and not for the world
    asked = shortened(_inert(cleaned(written, secrets)), _LONGEST_BODY)
    about = (
        "Onelane merges this when its checks and reviews allow. Comments from people with write "
        "access go back to its author. Merging or closing it yourself ends the task."
    )
    return "\n\n".join(
        filter(None, [asked and fenced(asked), about, f"Onelane-Task: {change.name}"])
    )


def trailers(chain: str, approved: str) -> str:
    return f"Onelane-Task: {chain}\nOnelane-Approved: {approved}"


def _inert(text: str) -> str:
    """So that it notifies nobody, closes no issue, and does not turn CI off for main."""
    text = _CLOSING.sub(lambda it: f"{it[0].rstrip()} issue ", text)
    return _SKIPPING.sub(r"(\1)", _MENTION.sub("@\N{WORD JOINER}", text))
