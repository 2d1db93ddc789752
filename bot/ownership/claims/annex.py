"""What one hub tells another beside a claim, in the message's metadata, where no script looks.

It names owners and protects offers. It never makes a board free, so a seat that cannot read it,
or is lied to, still has the claim itself to go by.
"""

import re
from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from onelane.bot.core.text import shortened

_EVENT_TYPE = "onelane_claim"
_WORD = re.compile(r"[^\s`]{1,200}")
_Instant = Annotated[int, Meta(ge=0, lt=2**37)]


class Tenancy(StrEnum):
    WORKING = auto()
    VERIFYING = auto()
    VACANT = auto()  # the seat has let go, and the blocker stands
    CLEARED = auto()
    DISMISSED = auto()


class Annex(Struct, frozen=True, omit_defaults=True):
    stage: Tenancy
    lane: str = ""  # the owner, or the lane that it is offered to
    account: str = ""  # that lane's, if it is in Slack
    alias: str = ""  # and what that account is called
    pr: Annotated[int, Meta(gt=0, lt=2**31)] | None = None
    offered_until: _Instant | None = None
    removed: str = ""  # the account and lane that an admin took it from
    why: str = ""
    ends_at: _Instant | None = None  # when the blocker clears by itself, or when it ended

    @property
    def is_owned(self) -> bool:
        return self.stage in (Tenancy.WORKING, Tenancy.VERIFYING)

    @property
    def is_over(self) -> bool:
        return self.stage in (Tenancy.CLEARED, Tenancy.DISMISSED)


def as_metadata(annex: Annex) -> dict[str, Any]:
    return {"event_type": _EVENT_TYPE, "event_payload": msgspec.to_builtins(annex)}


def from_metadata(metadata: object) -> Annex | None:
    """Any app can write this, so names are single words, and what does not fit is no annex."""
    if not isinstance(metadata, Mapping) or metadata.get("event_type") != _EVENT_TYPE:
        return None
    try:
        said = msgspec.convert(metadata.get("event_payload"), Annex)
    except (msgspec.ValidationError, UnicodeError):
        return None
    return replace(
        said,
        lane=as_word(said.lane),
        account=as_word(said.account),
        alias=as_word(said.alias),
        removed=one_line(said.removed, 400),
        why=one_line(said.why, 200),
    )


def public_name(lane: str, alias: str) -> str:
    """A lane as it is known outside Slack, where an account's id means nothing."""
    return (alias or "a person") if lane.startswith("@") else lane


def as_word(text: str) -> str:
    return text if _WORD.fullmatch(text) and text.isprintable() else ""


def one_line(text: str, limit: int = 100) -> str:
    return shortened("".join(filter(str.isprintable, " ".join(text.split()))), limit)
