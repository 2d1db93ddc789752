"""The parts of a seat's model, and what every transaction does around its operations."""

from onelane.bot.access.rows import Access
from onelane.bot.core.model import Part
from onelane.bot.core.operations import Step
from onelane.bot.core.policy import Policy
from onelane.bot.core.store import Store
from onelane.bot.core.writer import Writer
from onelane.bot.github import upkeep as github
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.scheduling import expiry, rounds
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import staged_imports
from onelane.bot.tasks.backlog import Backlog

PARTS: list[Part] = [Outbox, Bridge, Blockers, Agenda, Backlog, Allocator, GitHubState, Access]

# Deadlines come first, so that no operation can use a lease or a tenure that has run out.
BEFORE: list[Step] = [upkeep.step, expiry.step, staged_imports.undo_overdue]
AFTER: list[Step] = [upkeep.settle, rounds.step, github.step]


def writer_for(store: Store, policy: Policy) -> Writer:
    return Writer(store, policy, PARTS, BEFORE, AFTER)
