"""What a task asks for. Equal values are one kind, and share caches."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

DEFAULT_PROJECT = "default"

Amounts = tuple[tuple[str, int], ...]


class Stage(StrEnum):
    AUTHOR = auto()
    REVIEW = auto()
    INTEGRATE = auto()
    TEST = auto()
    PUBLISH = auto()
    FINALIZE = auto()


TRUNKS = ("main", "master")
LANDING = (Stage.INTEGRATE, Stage.PUBLISH)


class Demand(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The hard constraints on who may run a task."""

    tenant: str
    needs: tuple[str, ...] = ()
    platform: str | None = None
    arch: str | None = None
    hardware: tuple[str, ...] = ()
    resources: Amounts = ()  # taken from the agent's own while the task runs
    trust: int = 0
    confinement: str | None = None
    target: str | None = None


class Terms(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """All that scheduling knows of a task, apart from its rank and its own state."""

    demand: Demand
    project: str = DEFAULT_PROJECT
    stage: Stage | None = None
    branch: str | None = None  # where it lands, if not on its project's branch
    exclusive: tuple[str, ...] = ()
    strength: int = 0  # a preference: weaker agents rank last
    fixes: str | None = None  # the key of a blocker, whose hold does not apply to it


class Evidence(Struct, frozen=True, omit_defaults=True):
    branch: str | None = None
    pr: int | None = None
    notes: str | None = None
    data: dict[str, Any] | None = None
