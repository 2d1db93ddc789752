"""Agents, and the exclusive resources that their leases hold."""

from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.tables import Row
from onelane.bot.tasks.terms import Amounts, Stage


class Profile(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The facts that a `Demand` is checked against."""

    capabilities: frozenset[str] = frozenset()
    platform: str | None = None
    arch: str | None = None
    hardware: frozenset[str] = frozenset()
    resources: Amounts = ()
    trust: int = 0  # this and `confinement` are the hub's word, never the agent's
    confinement: str | None = None
    stages: frozenset[Stage] | None = None  # empty is all of them, and so is None: it never said
    lands: bool = False
    only_projects: frozenset[str] = frozenset()  # empty is all of them


class Hints(Struct, frozen=True, omit_defaults=True):
    """What ranks an agent among those that may run a task."""

    projects: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()
    strength: int = 0
    succeeded: tuple[str, ...] = ()  # projects, as the hub has seen


class Drain(StrEnum):
    ORDERED = auto()
    HEARD = auto()  # a fetch has told the agent, so later ones may wait as usual


class RestCause(StrEnum):
    LIMIT = auto()
    CREDENTIALS = auto()
    OVERLOADED = auto()


class Rest(Struct, frozen=True, omit_defaults=True):
    """A spell of trouble in reaching a model. It lasts until a run succeeds."""

    cause: RestCause  # this and the next are of its latest rest
    began_at: float
    times: int = 0
    notes: str = ""
    told: frozenset[RestCause] = frozenset()


class Agent(Row, frozen=True):
    table: ClassVar[str] = "agents"
    tenant: str
    name: str
    account: str
    is_person: bool
    seen_at: float
    profile: Profile
    hints: Hints
    slots: int = 1
    fresh: bool = True  # cleared by a deadline, so that evaluation needs no clock
    healthy: bool = True
    vetted: bool = False  # an admin set its trust, which then no longer follows its token
    generation: str | None = None
    past_generations: tuple[str, ...] = ()
    left_at: float | None = None
    drain: Drain | None = None
    rests_until: float | None = None  # cleared by a deadline
    rest: Rest | None = None

    @property
    def resident(self) -> bool:
        return self.left_at is None


class Reservation(Row, frozen=True):
    """The lease on an exclusive resource. It lasts as long as the task's lease."""

    table: ClassVar[str] = "reservations"
    tenant: str
    resource: str
    lease: int
    task: int
    lander: int | None = None  # whose other leases on the branch share it
    moved_at: float | None = None  # when that lander took it, or last decided on a change
    told: tuple[int, ...] | None = None  # dropped tasks whose people have been told, since it moved


class Landing(Row, frozen=True):
    """A lander's live lease, whose id it has."""

    table: ClassVar[str] = "landings"
    turn: int  # the reservation that it shares
    lander: int
    place: int | None = None  # in the lander's queue, from 1, as last reported
    runs: tuple[int, ...] | None = None  # the verifications that it was then in
