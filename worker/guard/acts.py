"""The acts that a red main may forbid, as far as a command's words tell of them."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from onelane.worker.guard.script import ShellState

CURRENT = "HEAD"  # as a branch: whichever is checked out
UPSTREAM = "@{push}"  # wherever a bare `git push` would go
EVERY = "*"

_ASKS_THE_BRANCH = (
    r"(?:\$\(|`) *git (?:branch --show-current|(?:rev-parse --abbrev-ref|symbolic-ref"
    r"(?: -q| --quiet| --short)*) HEAD) *[)`]"
)
_COMPUTED = r"\$\((?:.*\)|.*)|`(?:.*`|.*)|\$\{[^}]*\}?|\$[\w@*]+|\{\}"
_MOST_CHOICES = 256


class Act(Enum):
    PUSH = auto()
    MERGE_BRANCH = auto()
    MERGE_PR = auto()  # now, or by queuing it
    OPEN_PR = auto()
    UNKNOWN = auto()  # it could be any of them


class Intent(NamedTuple):
    act: Act
    place: ShellState
    branches: Sequence[str] = ()  # patterns: where it pushes, what it merges, or a new PR's base
    pr: str | None = None  # as `gh` takes it: a number, a URL or a branch
    repository: str | None = None  # as a call to GitHub names it
    remote: str | None = None  # as `git push` names it
    text: str = ""  # a new PR's title, body and labels
    body_file: str | None = None
    is_left_to_git: bool = False  # the words leave doubt, and git's own hook would have none

    @property
    def opens_a_pr(self) -> bool:
        return self.act is Act.OPEN_PR


def as_patterns(word: str) -> list[str]:
    """What a word may become, with `*` for whatever is worked out as the line runs."""
    word = re.sub(_COMPUTED, EVERY, re.sub(_ASKS_THE_BRANCH, CURRENT, word))
    choices = list(re.finditer(r"\{([^{}]*)\}", word))
    if not choices:
        return [word]
    if len({it[0] for it in choices}) > 1 or word.count(",") > _MOST_CHOICES:
        return [EVERY]
    return [word.replace(choices[0][0], it) for it in choices[0][1].split(",")]
