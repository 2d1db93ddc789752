"""Every reason why a task does not run, or does not run on some agent. There are no others."""

from enum import StrEnum, auto
from typing import NamedTuple


class Code(StrEnum):
    # The task itself.
    FINISHED = auto()
    LEASED = auto()
    HELD = auto()
    ISSUE = auto()  # its GitHub issue is blocked, unclaimed or another seat's
    REPAIR_FINDING = auto()
    ATTEMPTS_SPENT = auto()
    DEPENDENCY_FAILED = auto()
    DEPENDENCY_PENDING = auto()
    BACKOFF = auto()
    SCHEDULED = auto()  # its `--at` has yet to come
    # Every task with the same terms.
    PROJECT_UNREGISTERED = auto()
    PROJECT_PAUSED = auto()
    DAILY_BUDGET = auto()
    BLOCKER = auto()
    RESOURCE_BUSY = auto()
    # An agent that can never run it.
    TENANT = auto()
    TARGET = auto()
    GIVEN_BACK = auto()
    TRUST = auto()
    CONFINEMENT = auto()
    PLATFORM = auto()
    ARCH = auto()
    HARDWARE = auto()
    CAPABILITY = auto()
    STAGE = auto()
    RESOURCES = auto()
    PROJECT = auto()  # it works only on other projects
    REPOSITORY = auto()  # a lander for another repository or project
    # An agent that cannot run it now.
    AGENT_STALE = auto()
    AGENT_UNHEALTHY = auto()
    AGENT_DRAINING = auto()
    AGENT_RESTING = auto()
    NO_FREE_SLOT = auto()
    RESOURCES_IN_USE = auto()
    TURN_TAKEN = auto()  # by a lander, to which the task goes
    # The fleet as a whole, which sums up the last two groups.
    NO_AGENTS = auto()
    NO_CAPABLE_AGENT = auto()
    AGENTS_OFFLINE = auto()
    ALL_BUSY = auto()
    ASSIGNABLE = auto()
    # A lease that was decided on, and that the database did not take.
    PERSISTENCE_FAILED = auto()
    # A defect has stopped the rounds.
    HUB_FAULT = auto()


class Reason(NamedTuple):
    code: Code
    subject: str = ""  # which blocker or resource
