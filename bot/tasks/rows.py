"""Tasks, the edges between them, and the leases on them."""

from enum import StrEnum, auto
from typing import Annotated, Any, ClassVar

from msgspec import Struct

from onelane.bot.core.tables import Row
from onelane.bot.tasks.given import Given
from onelane.bot.tasks.terms import Amounts, Evidence, Stage, Terms
from onelane.bot.tasks.work import Work

HIGHEST_PRIORITY = 1_000_000  # that users may give; preparations and fixes go above it
BUDGET_CENTS = (1, 100_000_000)


class State(StrEnum):
    OPEN = auto()
    LEASED = auto()  # never stored: it is an open task with a live lease. See `Backlog.state_of`
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class Join(StrEnum):
    ALL_SUCCESS = auto()
    ALL_SETTLED = auto()


class HoldKind(StrEnum):
    """What it takes to release a held task."""

    MANUAL = auto()  # `resume`
    APPROVAL = auto()  # `approve`, by a member
    QUESTION = auto()  # `answer`
    REWORK = auto()  # its rounds are spent: `answer` or `resume` gives it another
    STALLED = auto()  # it kept coming back with no attempt spent: `resume`
    LANDING = auto()  # its project asks a person before each landing: `approve`
    BUDGET = auto()  # it has spent its budget: `resume`, or a larger one
    ISSUE = auto()  # its GitHub issue is blocked, unclaimed or another seat's: it ends by itself

    @property
    def is_escalation(self) -> bool:
        return self not in (HoldKind.MANUAL, HoldKind.APPROVAL, HoldKind.ISSUE)


class Ending(StrEnum):
    COMPLETED = auto()
    FAILED = auto()
    EXPIRED = auto()
    CANCELLED = auto()  # the task was cancelled under it
    RETURNED = auto()  # its holder handed it back
    REFUSED = auto()  # its holder had no room to start it
    UNPREPARED = auto()  # its holder's environment needs repair
    REVOKED = auto()  # the hub took it: the agent left, shrank or restarted, or an admin acted
    CHANGES = auto()  # it sent the work back to its author
    QUESTION = auto()
    NO_CHANGE = auto()  # its author found that nothing was needed
    SUPERSEDED = auto()  # the branch has moved past the commit that was approved
    BLOCKED = auto()  # main is red
    RESTING = auto()  # its holder met a usage limit
    OVER_BUDGET = auto()  # it had spent all that it was allowed
    # What a person adds to a history. No lease ends with these.
    ANSWERED = auto()
    ACCEPTED = auto()  # they skipped the review
    NOTED = auto()


# For the path that every lease takes: reading an enum's member costs as much as a call.
COMPLETED = Ending.COMPLETED


class Attempt(Struct, frozen=True, omit_defaults=True):
    """What one lease left for whoever works next, on the same task or on one that follows it."""

    task_id: str
    agent: str
    outcome: Ending
    stage: Stage | None = None
    evidence: Evidence | None = None


class Tally(Struct, frozen=True, omit_defaults=True):
    """What counts towards a task's bounds."""

    unspent: int = 0  # endings that spent no attempt, since a person last released it
    run: int = 0  # the last of its leases to add tasks
    added: int = 0  # how many that lease has added
    dropped: int = 0  # times that a lander let go of it undecided, likewise
    handed_back: str | None = None  # which run of a lander last did so by choice
    with_people: float = 0  # seconds for which a stage had only a person to wait for
    held: int = 0  # and how many of those arrived held
    escalated: bool = False  # its decision went unanswered, and the admins have been asked too
    dismissed: bool = False  # a person has seen its failure, and is leaving it so
    own_hold: bool = False  # it was held by its id, with a reason
    held_apart: bool = False  # its hold overlapped a group's, so no filter resumes it


class Parent(Struct, frozen=True):
    """The run that added a task."""

    task_id: str
    lease_id: int
    depth: int  # 1 if no run added the parent
    person: str  # who answers for the parent


class SavedConversation(Struct, frozen=True):
    """An agent's session, which a later run may continue."""

    agent: str  # its kind, such as claude
    session: str
    worker: str
    lease_id: int


class Project(Row, frozen=True):
    table: ClassVar[str] = "projects"
    tenant: str
    name: str
    active: bool = True
    repository: str | None = None
    branch: str | None = None
    stages: tuple[str, ...] | None = None  # its tasks' default pipeline, as `add` takes it
    approve_landings: bool = False  # a person must, before each
    task_budget: float | None = None  # for each chain that has none of its own
    daily_budget: float | None = None
    budget_owner: str | None = None  # the person who set that, and is asked when it is spent


class Task(Row, frozen=True):
    table: ClassVar[str] = "tasks"
    key: str  # the id that users see
    tenant: str
    title: Annotated[
        str,
        Given(
            "What is to be done, in one line.",
            text="line",
            columns=("name", "summary"),
            whole_chain=True,
        ),
    ]
    terms: Terms
    creator: str
    created_at: float
    ready_at: float  # when it last became runnable
    body: Annotated[
        str,
        Given(
            "The whole of the instructions.",
            text="text",
            columns=("description",),
            whole_chain=True,
        ),
    ] = ""
    metadata: Annotated[
        dict[str, Any] | None,
        Given("Anything for its agent. Scheduling ignores it.", whole_chain=True),
    ] = None
    priority: Annotated[
        int,
        Given("Higher runs first.", bounds=(-HIGHEST_PRIORITY, HIGHEST_PRIORITY), whole_chain=True),
    ] = 0
    join_policy: Annotated[Join, Given("What it waits for.", name="join")] = Join.ALL_SUCCESS
    max_attempts: Annotated[
        int,
        Given(
            "How often it may be tried; 3 by default.",
            name="attempts",
            bounds=(1, 1_000),
            columns=("max_attempts",),
            whole_chain=True,
        ),
    ] = 3
    source: str | None = None  # its id in the file that it was imported from
    chain: int | None = None  # the last stage of its chain
    hold: HoldKind | None = None
    unresolved: tuple[str, ...] | None = None  # its repair finding: dependencies that name nothing
    state: State = State.OPEN
    finished_at: float | None = None
    version: int = 0  # counts edits
    attempts: int = 0
    refusals: int = 0  # leases in a row that ended without spending an attempt
    refunds: int = 0
    not_before: float | None = None
    history: tuple[Attempt, ...] | None = None
    hold_reason: str | None = None
    work: Work | None = None
    tally: Tally | None = None
    parent: Parent | None = None
    context: Annotated[
        str,
        Given(
            "What other people have said about it. Its agent is told that this is data, and not "
            "instructions.",
            text="text",
            whole_chain=True,
        ),
    ] = ""
    sponsor: str | None = None  # who approved it, if it needed that
    budget: Annotated[
        float | None,
        Given(
            "Dollars that its whole chain may spend; by default, its project's task budget.",
            bounds=BUDGET_CENTS,
            whole_chain=True,
        ),
    ] = None
    conversation: SavedConversation | None = None  # its latest
    starts_at: float | None = None  # as `--at` gave it. `not_before` does the waiting
    start_zone: str | None = None  # in which that was asked

    @property
    def awaits_start(self) -> bool:
        return self.not_before is not None and self.not_before == self.starts_at

    @property
    def chain_id(self) -> str:
        """The id that stands for its whole chain, or its own."""
        return (self.work and self.work.chain_id) or self.key

    @property
    def resident(self) -> bool:
        return self.finished_at is None


class StagedImport(Row, frozen=True):
    """An import that is under way. While this row lasts, its tasks are hidden."""

    table: ClassVar[str] = "staged_imports"
    tenant: str
    first_task: int
    written: int
    expires_at: float

    @property
    def tasks(self) -> range:
        return range(self.first_task, self.first_task + self.written)


class ImportScope(Row, frozen=True):
    """One backlog in another tool. Its last import gave the title, path and size."""

    table: ClassVar[str] = "import_scopes"
    tenant: str
    tracker: str
    prefix: str  # of its tasks' ids
    title: str = ""
    path: str = ""
    size: int = 0


class Wait(StrEnum):
    """An edge carries its prerequisite's fate, so that finished tasks can leave memory."""

    PENDING = auto()
    BROKEN = auto()  # the prerequisite failed or was cancelled
    OVER = auto()  # it is done, or the dependent itself has finished


PENDING, OVER = Wait.PENDING, Wait.OVER  # for the path that every edge takes, like `COMPLETED`


class Edge(Row, frozen=True):
    table: ClassVar[str] = "edges"
    task: int
    prerequisite: int
    wait: Wait

    @property
    def resident(self) -> bool:
        return self.wait is not OVER


class Lease(Row, frozen=True):
    """One attempt. Ended leases are a task's timeline."""

    table: ClassVar[str] = "leases"
    tenant: str
    task: int
    agent: int
    slot: int
    project: str
    resources: Amounts | None
    version: int  # of the task, as its holder last saw it
    ready_at: float
    started_at: float
    expires_at: float
    asked: bool = False  # whether a person has been asked if they are still on it
    ended_at: float | None = None
    outcome: Ending | None = None
    evidence: Evidence | None = None

    @property
    def resident(self) -> bool:
        return self.ended_at is None

    @property
    def fence(self) -> int:
        """Greater than every earlier lease's, so it also fences the resources that they shared."""
        return self.id


class Collision(Row, frozen=True):
    table: ClassVar[str] = "collisions"
    tenant: str
    resource: str
    holder: str
    waiter: str
    started_at: float
    ended_at: float | None = None

    @property
    def resident(self) -> bool:
        return self.ended_at is None
