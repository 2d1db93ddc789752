"""What a task asks for. Equal values are one kind, and share caches."""

from enum import StrEnum, auto
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from onelane.bot.tasks.given import Given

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
WRITING = (Stage.AUTHOR, None)  # a task with no stage counts as an author


class Demand(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The hard constraints on who may run a task."""

    tenant: str
    needs: Annotated[
        tuple[str, ...], Given("Capabilities that its agent must have.", columns=("capabilities",))
    ] = ()
    platform: Annotated[str | None, Given("An operating system, such as linux or darwin.")] = None
    arch: Annotated[str | None, Given("A processor architecture, such as arm64.")] = None
    hardware: Annotated[tuple[str, ...], Given("Devices, such as gpu.")] = ()
    # Taken from the agent's own while the task runs.
    resources: Annotated[
        Amounts, Given("Amounts in whole numbers, such as cpus=4,memory_gb=16.")
    ] = ()
    trust: Annotated[int, Given("A level of machine trust; 0 is the lowest.", bounds=(0, 100))] = 0
    confinement: Annotated[str | None, Given("A kind of confinement, such as sandbox.")] = None
    target: Annotated[
        str | None, Given("The only agent that may run it.", name="to", text="name")
    ] = None
    stage: Stage = Stage.AUTHOR  # `Terms` keeps this in step with its own
    binds_landers: bool = False  # `needs` were asked of the integrate stage, not of the whole chain
    given_back_by: tuple[str, ...] = ()  # people, who get it again only if it is meant for them


class Terms(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """All that scheduling knows of a task, apart from its rank and its own state."""

    demand: Demand
    project: Annotated[str, Given("Its project.", whole_chain=True)] = DEFAULT_PROJECT
    stage: Annotated[Stage | None, Given("Its stage.")] = None
    branch: Annotated[
        str | None,
        Given("The branch that it lands on, if not its project's.", text="line", whole_chain=True),
    ] = None
    exclusive: Annotated[
        tuple[str, ...], Given("Resources that only one task may hold at a time.")
    ] = ()
    # A preference: weaker agents rank last.
    strength: Annotated[int, Given("Model strength, on a scale of your own.")] = 0
    fixes: str | None = None  # the key of a blocker, whose hold does not apply to it
    awaits_green: bool = False  # a red main stopped its last run, so it waits as landing work does

    def __post_init__(self) -> None:
        if (stage := self.stage or Stage.AUTHOR) is not self.demand.stage:
            force_setattr(self, "demand", replace(self.demand, stage=stage))


class Evidence(Struct, frozen=True, omit_defaults=True):
    branch: str | None = None
    pr: int | None = None
    notes: str | None = None
    data: dict[str, Any] | None = None
    commit: str | None = None


def serialised(terms: Terms, before: Terms) -> Terms:
    """Only the stages that share a branch or a publication take turns, wherever they now land."""
    exclusive = set(terms.exclusive) - _turn(before) | _turn(terms)
    demand = replace(terms.demand, stage=terms.stage or Stage.AUTHOR)
    return replace(terms, demand=demand, exclusive=tuple(sorted(exclusive)))


def turn_of(terms: Terms) -> str:
    """The exclusive resource of a stage that lands or publishes."""
    branch = None if terms.branch in TRUNKS else terms.branch  # named or not, it is one branch
    return ":".join(filter(None, (terms.stage, terms.project, branch))).lower()


def _turn(terms: Terms) -> set[str]:
    return {turn_of(terms)} if terms.stage in LANDING else set()
