"""What has landed, been done or failed lately."""

from collections.abc import Collection

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, duration, joined, lines, moment, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.stats import finished
from onelane.bot.stats.finished import FinishedCounts
from onelane.bot.stats.readers import DAY
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.work import NO_WORK
from onelane.handlers.commands.base.paging import PAGE, cells, more
from onelane.handlers.commands.base.results import Listing, Result

ENDS = (State.DONE, State.FAILED)

_LAST_WORDS = 150


class FinishedTask(Struct, frozen=True):
    id: str  # its chain's
    title: str
    state: State
    finished_at: float
    landed: bool
    commit: str | None  # on its branch
    notes: str  # the last line that a failed run left

    def name(self) -> Text:
        return say("`{}` {}", self.id, shortened(self.title, 80))

    def ending(self) -> Text:
        if self.state is State.FAILED:
            return joined(("failed", self.notes), ": ")
        if self.commit:
            return say("landed as `{}`", self.commit[:12])
        return say("landed") if self.landed else say("done")

    def describe(self) -> Text:
        return say("{} · {}", self.name(), self.ending())


class FinishedTasks(Result, frozen=True):
    seconds: float
    states: tuple[State, ...]
    counts: FinishedCounts
    tasks: list[FinishedTask]
    cursor: int | None

    def describe(self) -> Text:
        tally = say("{} in the last {}.", counted(self.counts, self.states), duration(self.seconds))
        return lines(Text(tally[0].upper() + tally[1:]), more(self.cursor))

    def listing(self) -> Listing:
        rows = [cells(it.name(), it.ending(), moment(it.finished_at)) for it in self.tasks]
        return Listing(("Task", "Ended", "When"), rows)


async def listed(
    txn: Transaction,
    actor: Actor,
    state: tuple[str, ...] = (),
    since: float = DAY,
    limit: int = PAGE,
    cursor: int = 0,
) -> FinishedTasks:
    states, start = tuple(map(State, state)) or ENDS, txn.now - since
    tasks = await latest(txn, actor.tenant, start, states, limit + 1, cursor)
    return FinishedTasks(
        seconds=since,
        states=states,
        counts=await finished.counts(txn, actor.tenant, start),
        tasks=tasks[:limit],
        cursor=cursor + limit if len(tasks) > limit else None,
    )


async def latest(
    txn: Transaction, tenant: str, since: float, states: Collection[State], most: int, skip: int = 0
) -> list[FinishedTask]:
    return [*map(_finished, await finished.latest(txn, tenant, since, states, most, skip))]


def counted(counts: FinishedCounts, states: Collection[State] = ENDS) -> Text:
    """Such as "5 landed, 1 done with nothing to land, 3 failed"."""
    done = max(counts.done - counts.landed, 0)
    parts = {
        "landed": counts.landed if State.DONE in states else 0,
        "done with nothing to land" if counts.landed else "done": done * (State.DONE in states),
        "failed": counts.failed if State.FAILED in states else 0,
    }
    nothing = " or ".join("landed" if it is State.DONE else "failed" for it in states)
    return joined(f"{n:,} {it}" for it, n in parts.items() if n) or say("nothing {}", nothing)


def _finished(task: Task) -> FinishedTask:
    work = task.work or NO_WORK
    left = task.history[-1].evidence if task.history and task.state is State.FAILED else None
    notes = ((left and left.notes) or "").strip().rpartition("\n")[2]
    return FinishedTask(
        *(task.chain_id, task.title, task.state, task.finished_at or 0),
        *(work.landed, work.landed_as, shortened(notes, _LAST_WORDS)),
    )
