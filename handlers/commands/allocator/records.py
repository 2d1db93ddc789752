"""The allocator's records, newest first, and what they add up to."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, duration, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.diagnosis.outlook import survey, unused_slots
from onelane.bot.scheduling.records import Observation, Round, Signal
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats.work import ready_to_lease
from onelane.bot.tasks import lookup, rollups
from onelane.bot.tasks.rows import Collision, Lease, Task
from onelane.handlers.commands.base.paging import PAGE, cells, more, page_of
from onelane.handlers.commands.base.results import Listing, Result

Record = TypeVar("Record", Round, Collision, Signal, Observation)

_NEWEST = 2**62
_ASSIGNMENTS_PER_PAGE = 10_000


class Assigned(Struct, frozen=True):
    round: int
    task_id: str
    agent: str
    lease_id: int


class Rounds(Result, frozen=True):
    rounds: Sequence[Round]
    assignments: list[Assigned]
    cursor: int | None

    def describe(self) -> Text:
        return _heading(len(self.rounds), "round", self.cursor)

    def listing(self) -> Listing:
        return Listing(("Round", "When", "Saw", "Did"), list(map(self._cells, self.rounds)))

    def _cells(self, it: Round) -> list[Text]:
        given = [each for each in self.assignments if each.round == it.id][:3]
        did = [
            f"assigned {it.assigned:,} in {it.seconds * 1000:.1f} ms",
            *(say("`{}` to {}", each.task_id, who(each.agent)) for each in given),
            *(say("`{}` rejected ({})", r.task_id, joined(r.reasons)) for r in it.rejections[:3]),
        ]
        saw = f"{it.ready:,} ready, {count(it.free_slots, 'free slot')}"
        return cells(it.id, moment(it.started_at), saw, joined(did))


class Collisions(Result, frozen=True):
    collisions: Sequence[Collision]
    cursor: int | None

    def describe(self) -> Text:
        return _heading(len(self.collisions), "collision", self.cursor)

    def listing(self) -> Listing:
        rows = [
            cells(it.resource, say("`{}` behind `{}`", it.waiter, it.holder), _span(it))
            for it in self.collisions
        ]
        return Listing(("Resource", "Tasks", "Wait"), rows)


class Signals(Result, frozen=True):
    signals: Sequence[Signal]
    cursor: int | None

    def describe(self) -> Text:
        return _heading(len(self.signals), "signal", self.cursor)

    def listing(self) -> Listing:
        rows = [
            cells(it.subject, it.level.name.lower(), task, _span(it))
            for it in self.signals
            for task in [joined((say("`{}`", it.task_id), who(it.holder or "")), ", held by ")]
        ]
        return Listing(("Signal", "Level", "Task", "Lasted"), rows)


class Observations(Result, frozen=True):
    observations: Sequence[Observation]
    agents: dict[int, str]
    cursor: int | None

    def describe(self) -> Text:
        return _heading(len(self.observations), "observation", self.cursor)

    def listing(self) -> Listing:
        rows = [
            cells(
                who(self.agents[it.agent]),
                f"{it.condition} in {it.project}, {count(it.times, 'time')}",
                "resolved" if it.resolved_at else "open",
                shortened(" ".join(it.detail.split()), 120),
            )
            for it in self.observations
        ]
        return Listing(("Agent", "Condition", "State", "Detail"), rows)


class Throughput(Result, frozen=True):
    seconds: float
    rounds: int
    leases: int
    ready_to_lease_median: float | None  # this and the next, over the latest 10,000 leases
    ready_to_lease_p90: float | None
    false_ready: int
    unused_slots: int
    most_unused_slots: int
    collisions: int
    collision_seconds: float
    completed: int
    failed: int
    end_to_end_mean: float | None

    def describe(self) -> Text:
        median, p90, mean = (
            "n/a" if it is None else duration(it)
            for it in (self.ready_to_lease_median, self.ready_to_lease_p90, self.end_to_end_mean)
        )
        done, waited = count(self.completed, "task"), duration(self.collision_seconds)
        idle = self.unused_slots, self.most_unused_slots
        return lines(
            say(
                "In the last {}: {} completed, {} failed.",
                duration(self.seconds),
                done,
                self.failed,
            ),
            say("Time from added to done: {} on average.", mean),
            say(
                "Runs started: {}. Wait for an agent: median {}, p90 {}.", self.leases, median, p90
            ),
            say("Waits for an exclusive resource: {}, lasting {}.", self.collisions, waited),
            say("Slots left idle beside work that they could do: {} now, {} at most.", *idle),
            say("Tasks that looked ready and could not be assigned: {}.", self.false_ready),
        )


class _CollisionTotals(Struct):
    collisions: int
    seconds: float


async def rounds(txn: Transaction, actor: Actor, limit: int = 10, cursor: int = _NEWEST) -> Rounds:
    page, onward = await _page(txn, Round, actor, limit, cursor)
    round_of: dict[int, int] = {}
    for index, it in enumerate(page):
        if len(round_of) > _ASSIGNMENTS_PER_PAGE:
            page, onward = page_of(page, index)
            break
        round_of |= dict.fromkeys(range(it.first_lease, it.first_lease + it.assigned), it.id)
    leases = (await lookup.by_id(txn, Lease, round_of)).values()
    tasks = await lookup.by_id(txn, Task, (lease.task for lease in leases))
    agents = await lookup.by_id(txn, Agent, (lease.agent for lease in leases))
    assignments = [
        Assigned(round_of[it.id], tasks[it.task].key, agents[it.agent].name, it.id) for it in leases
    ]
    return Rounds(rounds=page, assignments=assignments, cursor=onward)


async def collisions(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = _NEWEST
) -> Collisions:
    page, onward = await _page(txn, Collision, actor, limit, cursor)
    return Collisions(collisions=page, cursor=onward)


async def signals(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = _NEWEST
) -> Signals:
    page, onward = await _page(txn, Signal, actor, limit, cursor)
    return Signals(signals=page, cursor=onward)


async def observations(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = _NEWEST
) -> Observations:
    page, onward = await _page(txn, Observation, actor, limit, cursor)
    agents = await lookup.by_id(txn, Agent, (it.agent for it in page))
    names = {id: agent.name for id, agent in agents.items()}
    return Observations(observations=page, agents=names, cursor=onward)


async def throughput(txn: Transaction, actor: Actor, since: float = 86400) -> Later[Throughput]:
    select, window = txn.store.select, (actor.tenant, txn.now - since)
    ran = await rollups.totals(txn, *window)
    [collided] = await select(_CollisionTotals, "collision_totals", *window, txn.now)
    median, p90 = await ready_to_lease(txn, actor.tenant, ran.assigned)
    state = txn.model[Allocator]
    return Later(
        lambda: Throughput(
            seconds=since,
            rounds=ran.rounds,
            leases=ran.assigned,
            ready_to_lease_median=median,
            ready_to_lease_p90=p90,
            false_ready=ran.rejected,
            unused_slots=unused_slots(state, survey(state, actor.tenant)),
            most_unused_slots=ran.most_unused,
            collisions=collided.collisions,
            collision_seconds=collided.seconds,
            completed=ran.completed,
            failed=ran.failed,
            end_to_end_mean=ran.seconds / ran.completed if ran.completed else None,
        )
    )


async def _page(
    txn: Transaction, kind: type[Record], actor: Actor, limit: int, cursor: int
) -> tuple[Sequence[Record], int | None]:
    query = f"{kind.table}_before"
    return page_of(await txn.store.select(kind, query, actor.tenant, cursor, limit + 1), limit)


def _heading(number: int, noun: str, cursor: int | None) -> Text:
    return lines(say("{}, newest first.", count(number, noun)), more(cursor))


def _span(episode: Collision | Signal) -> Text:
    if episode.ended_at is None:
        return say("since {}", moment(episode.started_at))
    return say("{}", duration(episode.ended_at - episode.started_at))
