"""Where a tracker's records came from, as its reader describes it. The CLI imports this."""

import hashlib
from enum import StrEnum, auto
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

Phrase = Annotated[str, Meta(max_length=4_096, pattern=r"^[^\x00\ud800-\udfff]*$")]

WRITTEN_BY = "written_by"  # in a record's metadata, if its author may have no write access
AN_OUTSIDER, ANYBODY = "outsider", "unknown"


class Ids(StrEnum):
    KEYS = auto()  # such as SHOP-7, which another backlog seldom has
    COUNTED = auto()  # from 1, as in any other backlog
    NONE = auto()  # so they are made from each item's words


class BacklogSource(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    tracker: Phrase
    stem: Phrase  # from which to make a prefix for its ids
    ids: Ids
    joint: Annotated[str, Meta(pattern="^[:#]$")] = ":"  # what ends that prefix
    prefix: Phrase | None = None  # if the file says whose it is
    repository: Phrase | None = None  # whose issues they probably are, if it does not
    title: Phrase = ""
    path: Phrase = ""
    is_prefix_chosen: bool = False  # by whoever imports it
    is_whole: bool = False  # it is the backlog itself, and not an export of some of it


def digest(*values: object) -> str:
    encoded = msgspec.json.encode(values, order="sorted")
    return hashlib.blake2b(encoded, digest_size=8).hexdigest()
