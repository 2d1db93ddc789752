"""What trackers' words for states and priorities mean. The CLI imports this."""

import unicodedata
from enum import Enum, auto

EPIC = "epic"


class ItemState(Enum):
    READY = auto()
    TAKEN = auto()  # somebody is working on it
    PAUSED = auto()  # and so are its parts
    UNKNOWN = auto()
    DONE = auto()
    CANCELLED = auto()

    @property
    def is_finished(self) -> bool:
        return self in (ItemState.DONE, ItemState.CANCELLED)


_STATUSES = {
    ItemState.READY: "open,to do,todo,pending,backlog,new,ready,reopened,selected for development",
    ItemState.TAKEN: "in progress,doing,started,review,in review,hooked",
    ItemState.PAUSED: "blocked,deferred,pinned,triage,draft,on hold",
    ItemState.DONE: "done,closed,complete,completed,resolved",
    ItemState.CANCELLED: "cancelled,canceled,duplicate,not planned,won't do,won't fix,rejected",
}
_STATES = {word: it for it, words in _STATUSES.items() for word in words.split(",")}
_PRIORITIES = {
    **dict.fromkeys(("highest", "urgent", "critical", "blocker", "p0"), 2),
    **dict.fromkeys(("high", "p1"), 1),
    **dict.fromkeys(("medium", "normal", "major", "p2"), 0),
    **dict.fromkeys(("low", "minor", "p3"), -1),
    **dict.fromkeys(("lowest", "trivial", "no priority", "p4"), -2),
}


def plainly(words: str) -> str:
    """The same for words that differ only in how they were typed."""
    words = unicodedata.normalize("NFKC", words).lower().replace("\u2019", "'")
    return " ".join(words.replace("_", " ").replace("-", " ").split()).rstrip(".")


def state_of(status: str) -> ItemState:
    return _STATES.get(plainly(status), ItemState.UNKNOWN)


def priority_of(word: str) -> int | None:
    return _PRIORITIES.get(plainly(word))
