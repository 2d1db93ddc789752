"""Unfinished work, each chain once, under the stage that it has got to."""

from collections import defaultdict
from itertools import islice

from msgspec import Struct

from onelane.bot.core.text import Text, joined, say, shortened, who
from onelane.bot.scheduling.diagnosis import places
from onelane.bot.scheduling.diagnosis.explain import reasons_for
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.spending import usage
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import waits
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.asking.decisions import DecisionKind
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage
from onelane.bot.tasks.work import NO_WORK


class WorkItem(Struct, frozen=True):
    id: str  # its chain's
    title: str
    project: str
    standing: str  # to follow "it is"
    decision: DecisionKind | None
    agent: str | None
    activity: str | None
    since: float
    round: int  # how many times it has been sent back
    place: int | None  # in its branch's queue to land, once a lander has that branch

    def describe(self) -> Text:
        holder = say("with {}", who(self.agent)) if self.agent else ""
        place = f"number {self.place} to land" if self.place else ""
        facts = joined((self.standing, holder, place))
        return say("`{}` {}: {}", self.id, shortened(self.title, 80), facts)


class WorkGroup(Struct, frozen=True):
    total: int
    tasks: list[WorkItem]  # the first of them


class StageOfWork(Struct, frozen=True):
    stage: Stage
    running: WorkGroup
    queued: WorkGroup  # in the order in which they will start
    waiting: WorkGroup  # for a person, other tasks or a time

    def describe(self) -> Text:
        groups = {"running": self.running, "queued": self.queued, "waiting": self.waiting}
        counts = joined(f"{it.total:,} {name}" for name, it in groups.items() if it.total)
        return say("{}: {}.", self.stage.title(), counts)


def of_tenant(state: Allocator, tenant: str, most: int) -> list[StageOfWork]:
    """Only the stages that have work."""
    pool = state.pools[tenant]
    running = defaultdict[Stage, list[int]](list)
    for lease in state.leases.rows.values():
        if lease.tenant == tenant:
            running[state.tasks[lease.task].terms.demand.stage].append(lease.task)

    def group(total: int, ids: list[int]) -> WorkGroup:
        items = (_item(state, state.tasks[id]) for id in ids[:most])
        return WorkGroup(total, sorted(items, key=lambda it: (it.place is None, it.place or 0)))

    found = []
    for stage in Stage:
        leased, queued, parked = running[stage], pool.stages[stage], pool.parked[stage]
        if leased or queued.size or parked:
            groups = (
                group(len(leased), leased),
                group(queued.size, [*map(id_of, queued.first(most))]),
                group(len(parked), [*islice(reversed(parked), most)]),
            )
            found.append(StageOfWork(stage, *groups))
    return found


def standing_of(state: Allocator, task: Task) -> str:
    """To follow "it is"."""
    if not task.resident:
        return "landed" if (task.work or NO_WORK).landed else task.state
    if decisions.kind_of(task):
        return "waiting for a person"
    return waits.words_for(reasons_for(state, task)[0].code)


def _item(state: Allocator, task: Task) -> WorkItem:
    lease, place = state.lease_of.get(task.id), places.place_of(state, task)
    standing = standing_of(state, task)
    if place and lease:
        is_verifying = any(task.chain_id in run for run in place.verifying)
        standing = "being verified" if is_verifying else "in line"
    return WorkItem(
        id=task.chain_id,
        title=task.title,
        project=task.terms.project,
        standing=standing,
        decision=decisions.kind_of(task),
        agent=state.agents[lease.agent].name if lease else None,
        activity=usage.activity_of(state, lease.id) if lease else None,
        since=lease.started_at if lease else task.ready_at,
        round=(task.work or NO_WORK).round,
        place=place.place if place else None,
    )
