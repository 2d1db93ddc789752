"""What every transaction does around its operations."""

from bot.allocator import expiry, intakes, rounds
from bot.blockers import upkeep
from bot.github import upkeep as github
from bot.operations import Step
from bot.policy import Policy
from bot.store import Store
from bot.writer import Writer

# Deadlines come first, so that no operation can use a lease or a tenure that has run out.
BEFORE: list[Step] = [upkeep.step, expiry.step, intakes.undo_overdue]
AFTER: list[Step] = [upkeep.settle, rounds.step, github.step]


def writer_for(store: Store, policy: Policy) -> Writer:
    return Writer(store, policy, BEFORE, AFTER)
