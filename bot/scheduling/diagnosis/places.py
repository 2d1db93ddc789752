"""Where a change stands on its way to its branch, for `why`."""

from bisect import bisect_right
from collections import defaultdict

from msgspec import Struct

from onelane.bot.core.text import Text, count, joined, moment, say, who
from onelane.bot.scheduling.queues import rank_of
from onelane.bot.scheduling.rows import Landing, Reservation
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage, turn_of

_RUNS_NAMED = 8


class QueuePlace(Struct, frozen=True):
    lander: str
    leased: bool  # or else it waits for room with the lander
    place: int  # from 1, among those that the lander holds and then those that wait
    queue: int  # how many those are
    verifying: list[list[str]]  # the chains in each run under way


def place_of(state: Allocator, task: Task) -> QueuePlace | None:
    """None unless a lander has its branch's turn, and only the queue is ahead of it."""
    if task.terms.stage is not Stage.INTEGRATE:
        return None
    turn = state.reserved.get((task.tenant, turn_of(task.terms)))
    if turn is None or turn.lander is None:
        return None
    held = _stacked(state, turn)
    ids, rank = [state.leases[it.id].task for it in held], rank_of(task)
    waiting = _waiting(state, turn)
    if task.id in ids:
        place = ids.index(task.id) + 1
    elif any(ranks[bisect_right(ranks, rank) - 1] == rank for ranks in waiting):
        place = len(held) + 1 + sum(len(ranks) - bisect_right(ranks, rank) for ranks in waiting)
    else:
        return None
    runs = defaultdict[int, list[str]](list)
    for landing, id in zip(held, ids, strict=True):
        for run in landing.runs or ():
            runs[run].append(state.tasks[id].chain_id)
    return QueuePlace(
        lander=state.agents[turn.lander].name,
        leased=task.id in ids,
        place=place,
        queue=len(held) + sum(map(len, waiting)),
        verifying=sorted(runs.values(), key=len),
    )


def words(state: Allocator, task: Task, found: QueuePlace) -> tuple[Text, Text | None]:
    lander = state.pools[task.tenant].fleet.named[found.lander]
    name = who(lander.name)
    where = say("It is number {} of {} in the queue to land", found.place, found.queue)
    if found.leased:
        where = say("{}, with the lander {}.", where, name)
    else:
        where = say("{}, and the lander {} has yet to take it up.", where, name)
    if not lander.fresh:
        ends = max(it.expires_at for it in state.held_by(lander))
        silent = say("It has been silent since {}.", moment(lander.seen_at))
        mend = say(
            "Restart `onelane land`, or it loses its changes by {}; "
            "`/allocate leave {}` takes them now.",
            *(moment(ends), name),
        )
        return joined((where, silent), " "), mend
    if task.work and task.work.push:
        return say("{} It was last being pushed, in commit {}.", where, task.work.push.commit), None
    return joined((where, _verifying(task, found.verifying)), " "), None


def _verifying(task: Task, runs: list[list[str]]) -> Text:
    if not runs:
        return say("Nothing is being verified.")
    named = joined(map(_run, runs[:_RUNS_NAMED]), "; ")
    within = sum(task.chain_id in run for run in runs) or "none"
    return say(
        "Being verified, in {}: {}. It is in {} of them.", count(len(runs), "run"), named, within
    )


def _run(chains: list[str]) -> Text:
    if len(chains) == 1:
        return say("`{}`", chains[0])
    return say("`{}` to `{}` ({} changes)", chains[0], chains[-1], len(chains))


def _stacked(state: Allocator, turn: Reservation) -> list[Landing]:
    """As its lander last reported, and then those that it has been given since."""
    return sorted(
        state.landings_on[turn.id], key=lambda it: (it.place is None, it.place or 0, it.id)
    )


def _waiting(state: Allocator, turn: Reservation) -> list[list[int]]:
    queues = state.pools[turn.tenant].to_integrate()
    return [ranks for terms, ranks in queues if turn_of(terms) == turn.resource]
