"""Why tasks wait, in a few words each. `scheduling.explain` has the whole sentences."""

from collections.abc import Mapping

from onelane.bot.core.text import Text, joined
from onelane.bot.scheduling.reasons import Code

_WORDS = {
    Code.LEASED: "running",
    Code.HELD: "on hold",
    Code.ISSUE: "waiting on GitHub",
    Code.REPAIR_FINDING: "missing a prerequisite",
    Code.ATTEMPTS_SPENT: "out of attempts",
    Code.DEPENDENCY_FAILED: "waiting for a task that failed or was cancelled",
    Code.DEPENDENCY_PENDING: "waiting for other tasks",
    Code.BACKOFF: "waiting to be tried again",
    Code.SCHEDULED: "scheduled for later",
    Code.PROJECT_UNREGISTERED: "in a project that is not registered",
    Code.PROJECT_PAUSED: "in a paused project",
    Code.DAILY_BUDGET: "in a project that has spent today's budget",
    Code.BLOCKER: "stopped by a blocker",
    Code.RESOURCE_BUSY: "waiting for a resource that is in use",
    Code.NO_AGENTS: "waiting for an agent to join",
    Code.NO_CAPABLE_AGENT: "waiting for an agent that can do the work",
    Code.AGENTS_OFFLINE: "waiting for an agent to come back",
    Code.ALL_BUSY: "waiting for a free agent",
    Code.ASSIGNABLE: "about to start",
}


def words_for(code: Code) -> str:
    """To follow "it is"."""
    return _WORDS.get(code) or f"waiting ({code.replace('_', ' ')})"


def so_many(number: int, words: str) -> str:
    return f"{number:,} {'is' if number == 1 else 'are'} {words}"


def summed_up(waiting: Mapping[Code, int]) -> Text:
    """Such as "2 are waiting for other tasks; 1 is on hold"."""
    return joined((so_many(number, words_for(code)) for code, number in waiting.items()), "; ")
