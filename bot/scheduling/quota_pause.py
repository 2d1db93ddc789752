"""Quota walls. When different agents fail different tasks at once, the tasks are not at fault.

The pause doubles each time that the same tasks meet the wall, and a task is refunded only so
often, so that a batch of tasks that really are broken cannot stop the rest for ever.

# When many tasks fail at once

The hub opens the blocker `quota-wall` when five different tasks, on two or more agents, each fail
within a minute of starting, inside five minutes, and no like task succeeds in between. If only one
agent can run them, it takes ten. Their attempts are refunded, at most five times each. Like tasks
pause for 10 minutes, and for twice as long each time that it happens again.
`blocker clear quota-wall` resumes them sooner.
"""

from collections import Counter
from collections.abc import Sequence

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.text import count, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers.episodes import open_blocker
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.scheduling.evaluate import shared_obstacles
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.records import Strike
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle, lookup
from onelane.bot.tasks.events import Refunded
from onelane.bot.tasks.rows import Lease, Task

KEY = "quota-wall"

_QUICK_SECONDS = 60
_RUN_SECONDS = 300
_TASKS_IN_A_RUN = 5
_LONGEST_RUN = 50
_FIRST_PAUSE = 600
_MOST_REFUNDS = 5


def is_excused(txn: Transaction, lease: Lease, task: Task) -> bool:
    """Work that was in flight when the wall was found, and then ran into it."""
    obstacles = shared_obstacles(txn.model[Allocator], task.terms)
    return _is_suspect(txn, lease, task) and (Code.BLOCKER, KEY) in obstacles


def note_success(txn: Transaction, task: Task) -> None:
    kind = task.terms.project, task.terms.demand.needs
    for strike in list(txn.model[Allocator].strikes_of[task.tenant]):
        if (strike.project, strike.needs) == kind:
            txn.delete(strike)


async def note_failure(txn: Transaction, lease: Lease, task: Task) -> None:
    if not _is_suspect(txn, lease, task):
        return
    state = txn.model[Allocator]
    id, needs = txn.next_id(Strike), task.terms.demand.needs
    txn.insert(Strike(id, task.tenant, task.id, lease.agent, lease.project, needs, txn.now))
    strikes = state.strikes_of[task.tenant]
    for strike in list(strikes):
        if strike.struck_at < txn.now - _RUN_SECONDS or len(strikes) > _LONGEST_RUN:
            txn.delete(strike)
    # One agent's failures are its own affair, unless it is the only one that there is.
    fleet = state.pools[task.tenant].fleet
    is_alone = (fleet.able(task.terms.demand) & fleet.present).bit_count() == 1
    is_shared = any(strike.agent != lease.agent for strike in strikes)
    run = len({strike.task for strike in strikes})
    if (is_shared and run >= _TASKS_IN_A_RUN) or (is_alone and run >= 2 * _TASKS_IN_A_RUN):
        await _pause(txn, task.tenant, list(strikes))


def _is_suspect(txn: Transaction, lease: Lease, task: Task) -> bool:
    is_quick = txn.now - lease.started_at < _QUICK_SECONDS
    return is_quick and task.refunds < _MOST_REFUNDS and task.terms.fixes is None


async def _pause(txn: Transaction, tenant: str, strikes: Sequence[Strike]) -> None:
    struck = await lookup.by_id(txn, Task, (strike.task for strike in strikes))
    for strike in strikes:
        txn.delete(strike)
    for id, attempts in Counter(strike.task for strike in strikes).items():
        if id in struck and lifecycle.allows(txn, struck[id], Refunded):
            await lifecycle.refund(txn, struck[id], attempts, THE_HUB)
    until = txn.now + _FIRST_PAUSE * 2 ** max(task.refunds for task in struck.values())
    why = say("{} failed within a minute of starting", count(len(struck), "task"))
    stops = _common_ground(strikes)
    open_blocker(txn, tenant, KEY, why, stops=stops, until=until)
    txn.model[Allocator].hold(holds(txn))
    text = say(
        "{}, which looks like a quota wall. Their attempts are refunded, and work on {} is paused "
        "until {}. To resume sooner: `/blocker clear {}`.",
        *(why, ", ".join(stops), moment(until), KEY),
    )
    notices.tell_admins(txn, text)


def _common_ground(strikes: Sequence[Strike]) -> tuple[str, ...]:
    """The capabilities that they all need, or else their projects."""
    shared = set.intersection(*(set(strike.needs) for strike in strikes))
    return tuple(sorted(shared or {strike.project for strike in strikes}))
