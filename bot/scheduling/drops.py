"""Changes that a lander lets go of undecided. That is never their doing, so it spends no attempt.

A lander that stops, or waits out a red main, costs them nothing. One that keeps dying with nothing
decided, or keeps giving one change back, has to end somewhere, and so is counted.
"""

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.text import count, plain, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.scheduling.evaluate import shared_obstacles
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Reservation
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import escalation, lifecycle
from onelane.bot.tasks.events import Held
from onelane.bot.tasks.rows import Ending, HoldKind, Lease, Tally, Task

MOST_DROPS = 10

_DEATHS = {Ending.EXPIRED, Ending.REVOKED}
_HAND_BACKS = {Ending.RETURNED, Ending.BLOCKED}
ENDINGS = {*_DEATHS, *_HAND_BACKS, Ending.REFUSED, Ending.UNPREPARED, Ending.RESTING}


def note(txn: Transaction, lease: Lease, task: Task, ending: Ending) -> int:
    """Return how many times to back off: a lander that is still there would only take it again."""
    state, tally = txn.model[Allocator], task.tally or Tally()
    lander, turn = state.agents[lease.agent], state.reservations[state.landings[lease.id].turn]
    if ending in _DEATHS and (turn.moved_at or 0) > lease.started_at:
        txn.update(task, tally=replace(tally, dropped=0))
        return 0
    if ending in _HAND_BACKS:
        if _is_blocked(txn, task):
            return 0
        # A lander that is stopping hands each change back once.
        if (mark := f"{lander.id}/{lander.generation}/{task.version}") != tally.handed_back:
            txn.update(task, tally=replace(tally, handed_back=mark))
            return 0
    task = txn.update(task, tally=replace(tally, dropped=tally.dropped + 1))
    if tally.dropped + 1 >= MOST_DROPS and task.hold is None:
        _hold(txn, task, lander, turn)
        return 0
    return 0 if ending in _DEATHS else tally.dropped + 1


def _is_blocked(txn: Transaction, task: Task) -> bool:
    state = txn.model[Allocator]
    state.hold(holds(txn))
    return any(it.code is Code.BLOCKER for it in shared_obstacles(state, task.terms))


def _hold(txn: Transaction, task: Task, lander: Agent, turn: Reservation) -> None:
    """The whole of a queue meets the bound together, so each person is told once."""
    times = count(MOST_DROPS, "time")
    why = say("its lander, {}, has died or given it back {}, undecided", who(lander.name), times)
    lifecycle.hold(txn, task, Held(task.id, THE_HUB, HoldKind.STALLED, plain(why)))
    if (person := escalation.person_for(txn, task)) not in (turn.told or ()):
        txn.update(turn, told=(*(turn.told or ()), person))
        text = say(
            "Your changes to {} are held: the lander {} has died or given them back {}, undecided. "
            "See its output and mend the cause, then `/allocate resume --project {} --stage "
            "integrate`.",
            *(task.terms.project, who(lander.name), times, task.terms.project),
        )
        escalation.tell(txn, task, text)
