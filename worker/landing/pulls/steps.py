"""What a look at a pull request comes to, short of ending its lease."""

from enum import Enum, auto
from typing import NamedTuple

from onelane.worker.landing.pulls.payloads import Proposal


class WaitsFor(Enum):
    A_MOMENT = auto()  # GitHub is catching up, or has said no for now
    THE_HUB = auto()
    A_REPORT = auto()  # from a check that shows no sign of life
    CHECKS = auto()
    PEOPLE = auto()
    THE_QUEUE = auto()
    AN_OUTAGE = auto()
    A_REPAIR = auto()  # to credentials or permissions


class Waiting(NamedTuple):
    awaited: WaitsFor
    why: str  # it follows "waits for"


class Behind(NamedTuple):
    """Only its being out of date stops it."""

    pull: Proposal


class Mergeable(NamedTuple):
    pull: Proposal
