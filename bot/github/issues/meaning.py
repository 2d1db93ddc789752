"""What an issue's labels and text mean, whether watched or in a file. The CLI imports this."""

import re
from collections.abc import Iterable

from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, plainly, priority_of, state_of

_PRIORITY_LABEL = re.compile(r"(?:prio(?:rity)?\W*)?(.*?)(?: priority)?")
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|[\u202a-\u202e\U000e0000-\U000e01ef]", re.DOTALL)


def priority(labels: Iterable[str]) -> int:
    return max((it for it in map(_priority_in, labels) if it is not None), default=0)


def is_epic(labels_and_type: Iterable[str]) -> bool:
    return any(plainly(_value_of(it)) == EPIC for it in labels_and_type)


def state_in(label: str) -> ItemState:
    return state_of(_value_of(label))


def label_for(labels: Iterable[str], *states: ItemState) -> str | None:
    return next((it for it in sorted(labels) if state_in(it) in states), None)


def visible(text: str) -> str:
    """An approver does not see the rest on GitHub's page, so no agent may either."""
    return _UNSEEN.sub("", text).strip()


def _value_of(label: str) -> str:
    """As in `status: blocked` and `kind/epic`."""
    return re.split("[:/]", label)[-1]


def _priority_in(label: str) -> int | None:
    """From such labels as `P1`, `priority: high` and `high-priority`, but not `major`."""
    words = plainly(label)
    word = match[1] if (match := _PRIORITY_LABEL.fullmatch(words)) else ""
    is_about_priority = word != words or word in ("urgent", "critical") or word[1:].isdigit()
    return priority_of(word) if is_about_priority else None
