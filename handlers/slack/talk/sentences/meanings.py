"""What a sentence can come to."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct


class Lookup(Struct, frozen=True):
    """A verb that only reads."""

    verb: str
    arguments: dict[str, Any] = {}
    yes_if_red: bool | None = None  # for a question about main that wants a yes or a no
    declined: bool = False  # it spoke of a change, which was not made


class Order(Struct, frozen=True):
    """A verb that changes state. Unless it is certain, it is only offered."""

    verb: str
    arguments: dict[str, Any] = {}
    is_certain: bool = True


class Gist(StrEnum):
    ASK = auto()
    TAKE = auto()
    FIXED = auto()
    PR = auto()
    RENEW = auto()
    RELEASE = auto()


class AboutIt(Struct, frozen=True):
    """Such as "I'm on it". Which blocker or task that is depends on who said it, and where."""

    gist: Gist
    names_main: bool = False
    pr: str | None = None
    is_certain: bool = True


class WorkRequest(Struct, frozen=True):
    title: str


class Courtesy(StrEnum):
    GREETING = auto()
    THANKS = auto()
    NEVER_MIND = auto()


class Unclear(Struct, frozen=True):
    words: str  # as `wording.plainly` gives them
    title: str | None = None  # if it could be work


Meaning = Lookup | Order | AboutIt | WorkRequest | Courtesy | Unclear
