"""Changes that a lander lets go of undecided. That is never their doing, so it spends no attempt.

Waiting out a red main costs them nothing. A lander that keeps dying or stopping with nothing
decided, as under a supervisor, or keeps giving one change back, must end somewhere, so it counts.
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
from onelane.bot.tasks import lifecycle
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.events import Held
from onelane.bot.tasks.rows import Ending, HoldKind, Lease, Tally, Task

MOST_DROPS = 10

_DEATHS = {Ending.EXPIRED, Ending.REVOKED}
_HAND_BACKS = {Ending.RETURNED, Ending.BLOCKED, Ending.OVER_BUDGET}
ENDINGS = {*_DEATHS, *_HAND_BACKS, Ending.REFUSED, Ending.UNPREPARED, Ending.RESTING}


def note(txn: Transaction, lease: Lease, task: Task, ending: Ending) -> int:
    """Return how many times to back off: a lander that is still there would only take it again."""
    state, tally = txn.model[Allocator], task.tally or Tally()
    lander, turn = state.agents[lease.agent], state.reservations[state.landings[lease.id].turn]
    is_leaving, mark = ending in _DEATHS, f"{lander.id}/{lander.generation}/{task.version}"
    if is_leaving and mark == tally.handed_back:
        return 0  # it was leased again as its lander stopped, and that has been counted
    if ending in _HAND_BACKS:
        if _is_blocked(txn, task):
            return 0
        # A lander that is stopping hands each change back once.
        is_leaving, tally = mark != tally.handed_back, replace(tally, handed_back=mark)
    if is_leaving and (turn.moved_at or 0) > lease.started_at:
        txn.update(task, tally=replace(tally, dropped=0))
        return 0
    task = txn.update(task, tally=replace(tally, dropped=tally.dropped + 1))
    if tally.dropped + 1 >= MOST_DROPS and task.hold is None:
        _hold(txn, task, lander, turn)
        return 0
    return 0 if is_leaving else tally.dropped + 1


def _is_blocked(txn: Transaction, task: Task) -> bool:
    state = txn.model[Allocator]
    state.hold(holds(txn))
    return any(it.code is Code.BLOCKER for it in shared_obstacles(state, task.terms))


def _hold(txn: Transaction, task: Task, lander: Agent, turn: Reservation) -> None:
    """The whole of a queue meets the bound together, so a person is told once while it stands."""
    times = count(MOST_DROPS, "time")
    why = say("its lander, {}, has stopped or given it back {}, undecided", who(lander.name), times)
    lifecycle.hold(txn, task, Held(task.id, THE_HUB, HoldKind.STALLED, plain(why)))
    tasks = txn.model[Allocator].tasks.rows
    still_held = [it for id in turn.told or () if (it := tasks.get(id)) and it.hold]
    if escalation.person_for(txn, task) not in {
        escalation.person_for(txn, it) for it in still_held if it.id != task.id
    }:
        txn.update(turn, told=(*(it.id for it in still_held), task.id))
        text = say(
            "Your changes to {} are held: the lander {} has stopped or given them back {}, "
            "undecided. See its output and mend the cause, then `/allocate resume --project {} "
            "--stage integrate`.",
            *(task.terms.project, who(lander.name), times, task.terms.project),
        )
        escalation.tell(txn, task, text)
