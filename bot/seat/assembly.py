"""The parts of a seat's model, and what every transaction does around its operations."""

from dataclasses import replace

from onelane.bot.access.rows import Access
from onelane.bot.core import bulk
from onelane.bot.core.model import Part
from onelane.bot.core.policy import Policy
from onelane.bot.core.steps import Routine, Step
from onelane.bot.core.store import Store
from onelane.bot.core.writer import Writer
from onelane.bot.github import upkeep as github
from onelane.bot.github.issues import following
from onelane.bot.github.issues.rows import FollowedIssues
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.logs.rows import Logs
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.ownership.blockers.rows import Blockers, Branches
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.schedules import occurrences
from onelane.bot.schedules.rows import Schedules
from onelane.bot.scheduling import expiry, orders, red_leases, rounds
from onelane.bot.scheduling.fixing import upkeep as fixing
from onelane.bot.scheduling.fixing.rows import Fixing
from onelane.bot.scheduling.state import Allocator
from onelane.bot.seat import step_alarms
from onelane.bot.stats.readers import Readers
from onelane.bot.tasks.asking import digests, inbox, threads
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import import_orders, staged_imports

PARTS: list[Part] = [
    bulk.BulkChanges,
    Outbox,
    Branches,
    Bridge,
    Blockers,
    Agenda,
    Backlog,
    Allocator,
    Fixing,
    digests.Digests,
    inbox.Inbox,
    threads.TaskThreads,
    GitHubState,
    FollowedIssues,
    Access,
    Logs,
    Readers,
    Schedules,
]

_OWNERSHIP = Step(
    "keeping track of who owns each blocker",
    upkeep.step,
    upholds=Blockers,
    while_barred=upkeep.step,
)
_FIX_TASKS = Step("finding agents to fix a red main", fixing.step, needs=(_OWNERSHIP,))
_RED_LEASES = Step("keeping each red with the run that fixes it", red_leases.step, (_FIX_TASKS,))
_GITHUB = Step(
    "asking GitHub for news of a fix", github.step, (_OWNERSHIP,), while_barred=github.step
)
_ISSUES = Step("keeping tasks in line with their issues", following.step)

# Deadlines come first, so that no operation can use a lease or a tenure that has run out.
BEFORE = [_OWNERSHIP, expiry.STEP, staged_imports.STEP]
AFTER = [
    replace(_OWNERSHIP, run=upkeep.settle, while_barred=upkeep.settle),
    bulk.step(*orders.KINDS, *import_orders.KINDS),
    occurrences.STEP,
    _ISSUES,
    rounds.STEP,
    _FIX_TASKS,
    _RED_LEASES,
    _GITHUB,
    digests.STEP,
    inbox.STEP,
]


def writer_for(store: Store, policy: Policy) -> Writer:
    routine = Routine(BEFORE, [*AFTER, step_alarms.watching([*BEFORE, *AFTER])])
    return Writer(store, policy, PARTS, routine)
