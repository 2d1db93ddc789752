"""All that ownership knows of the hub's own part in a fix. The allocator supplies these views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol


class Draft(Protocol):
    @property
    def reporter(self) -> int | None:
        """The lane that the hub chose to fix the red, as opposed to one that came forward."""


class FixUnderWay(Protocol):
    @property
    def chain_id(self) -> str:
        """The task that is taking the owner's fix through review to main."""


@dataclass(frozen=True)
class Fixers:
    drafts: Mapping[int, Draft] = field(default_factory=dict)  # by episode
    deliveries: Mapping[int, FixUnderWay] = field(default_factory=dict)  # by episode
    has_a_lander: Callable[[str], bool] = lambda tenant: False
    will_draft: Callable[[str, int], bool] = lambda tenant, episode_id: False
