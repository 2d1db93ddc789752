"""The worker protocol. A worker never chooses: it is handed leases that already exist."""

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, NotFound, Refusal, Stale
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, lines, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, expiry, leases, outcomes
from onelane.bot.scheduling.records import Condition
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import Ending, Lease, State, Task
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.agents.declarations import RESULT
from onelane.handlers.commands.agents.evidence import Said
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.views import Assignment, assignment

MOST_LEASES = 20_000

_RESULT = {arg.name: arg for arg in RESULT}
_REQUIRED = [arg.name for arg in RESULT if arg.required]
_ENDINGS = {choice: Ending(choice) for choice in _RESULT["outcome"].choices}
# A worker that cancels has stopped its own run. It does not get to drop the task.
_ENDINGS["cancelled"] = Ending.RETURNED


class LeaseReport(Said, frozen=True, kw_only=True):
    """How a lease ended."""

    lease_id: int
    fence: int
    outcome: str
    final: bool = False
    condition: str | None = None


class Ended(Result, frozen=True):
    task_id: str
    lease_id: int | None  # None when an admin completed a task that nobody held
    fence: int | None
    ending: Ending
    state: State  # the task's
    attempts_left: int
    not_before: float | None

    def describe(self) -> Text:
        if self.state is State.FAILED:
            return say("`{}` has failed. `/allocate retry {}` reopens it.", *[self.task_id] * 2)
        if self.state is not State.OPEN:
            return say("`{}` is {}.", self.task_id, self.state)
        when = say(" from {}", moment(self.not_before)) if self.not_before else ""
        left = count(self.attempts_left, "attempt")
        return say("`{}` is back in the queue{}, with {} left.", self.task_id, when, left)


class Renewed(Result, frozen=True):
    task_id: str
    lease_id: int
    fence: int
    expires_at: float
    lease_seconds: float
    edited: bool  # since the lease began, or was last renewed
    assignment: Assignment

    def describe(self) -> Text:
        edited = (
            say(" It was edited: see `/allocate show {}`.", self.task_id) if self.edited else ""
        )
        return say("`{}` is yours until {}.{}", self.task_id, moment(self.expires_at), edited)


class Recorded(Struct, frozen=True, omit_defaults=True):
    lease_id: int
    outcome: str  # as it was recorded, or else the code of the refusal
    accepted: bool
    message: Text | None = None


class Fetched(Result, frozen=True):
    agent_id: int
    assignments: list[Assignment]
    results: list[Recorded]
    lost: list[int]  # of the known leases, those that are no longer live

    def describe(self) -> Text:
        refused = (receipt.message for receipt in self.results if receipt.message)
        given = "\n".join(
            f"`{it.task_id}` {it.title} (lease {it.lease_id}, fence {it.fence})"
            for it in self.assignments
        )
        return lines(*refused, given) or say("Nothing new.")

    def outcome(self) -> Outcome:
        if not all(receipt.accepted for receipt in self.results):
            return Outcome.LOST
        return Outcome.OK if self.assignments or self.results else Outcome.NOTHING_TO_DO


async def fetch(
    txn: Transaction,
    actor: Actor,
    agent: str | None = None,
    generation: str | None = None,
    results: object = (),
    known: object = (),
) -> Later[Fetched]:
    state, worker = txn.model[Allocator], holders.own_agent(txn, actor, agent)
    expiry.STEP.require(txn)
    agents.check_generation(worker, generation)
    if generation is not None and generation != worker.generation:
        raise Stale("Send a heartbeat for generation {} first.", generation)
    reports = _read_results(results)
    seen = lease_ids("known", known)
    agents.heard_from(txn, worker)
    receipts = [await _apply(txn, actor, worker, report) for report in reports]

    def answer() -> Fetched:
        live = state.held_by(worker)
        return Fetched(
            agent_id=worker.id,
            assignments=[assignment(state, it, txn.now) for it in live if it.id not in seen],
            results=receipts,
            lost=sorted(seen.difference(lease.id for lease in live)) if seen else [],
        )

    return Later(answer)


async def renew(txn: Transaction, actor: Actor, lease_id: int, fence: int, said: Said) -> Renewed:
    return extend(txn, await _live(txn, actor, lease_id, fence), said)


async def complete(txn: Transaction, actor: Actor, lease_id: int, fence: int, said: Said) -> Ended:
    lease = await _live(txn, actor, lease_id, fence)
    return ended(await conclude(txn, lease, Ending.COMPLETED, said), lease, Ending.COMPLETED)


async def fail(
    txn: Transaction, actor: Actor, lease_id: int, fence: int, said: Said, final: bool = False
) -> Ended:
    lease = await _live(txn, actor, lease_id, fence)
    return ended(await conclude(txn, lease, Ending.FAILED, said, final), lease, Ending.FAILED)


async def hand_back(
    txn: Transaction, actor: Actor, lease_id: int, fence: int, said: Said, refused: bool = False
) -> Ended:
    lease = await _live(txn, actor, lease_id, fence)
    ending = Ending.REFUSED if refused else Ending.RETURNED
    return ended(await conclude(txn, lease, ending, said), lease, ending)


async def unprepared(
    txn: Transaction, actor: Actor, lease_id: int, fence: int, said: Said, condition: str
) -> Ended:
    lease = await _live(txn, actor, lease_id, fence)
    task = await conclude(txn, lease, Ending.UNPREPARED, said, condition=condition)
    return ended(task, lease, Ending.UNPREPARED)


def extend(txn: Transaction, lease: Lease, said: Said) -> Renewed:
    state = txn.model[Allocator]
    renewed = leases.renew(txn, lease, said.as_evidence())
    agents.heard_from(txn, state.agents[lease.agent])
    current = assignment(state, renewed, txn.now)
    return Renewed(
        task_id=current.task_id,
        lease_id=lease.id,
        fence=lease.fence,
        expires_at=current.expires_at,
        lease_seconds=current.lease_seconds,
        edited=renewed.version != lease.version,
        assignment=current,
    )


async def conclude(
    txn: Transaction,
    lease: Lease,
    ending: Ending,
    said: Said,
    final: bool = False,
    condition: str | None = None,
) -> Task:
    evidence = said.as_evidence()
    if ending is Ending.COMPLETED:
        return outcomes.complete(txn, lease, evidence)
    if ending is Ending.FAILED:
        return await outcomes.fail(txn, lease, evidence, final)
    if ending is Ending.UNPREPARED:
        if condition is None:
            raise Invalid("A preparation failure needs its condition: {}.", ", ".join(Condition))
        return outcomes.fail_to_prepare(txn, lease, evidence, Condition(condition))
    return leases.end(txn, lease, ending, evidence)


def ended(task: Task, lease: Lease | None, ending: Ending) -> Ended:
    return Ended(
        task_id=task.key,
        lease_id=lease.id if lease else None,
        fence=lease.fence if lease else None,
        ending=ending,
        state=task.state,
        attempts_left=max(task.max_attempts - task.attempts, 0),
        not_before=task.not_before,
    )


def lease_ids(field: str, raw: object) -> set[int]:
    ids = nested.items_of(field, raw, MOST_LEASES)
    arg = _RESULT["lease_id"]
    return {id if type(id) is int else int(str(read_value(arg, id, 0))) for id in ids}


def check_fence(lease: Lease, fence: int) -> None:
    if not lease.resident:
        raise Stale("Lease {} has ended ({}). Stop work on it.", lease.id, lease.outcome)
    if fence != lease.fence:
        raise Stale("Fence {} is not the live one. Stop work on that task.", fence)


async def _live(txn: Transaction, actor: Actor, id: int, fence: int) -> Lease:
    expiry.STEP.require(txn)
    lease = await _lease(txn, actor, id)
    if holder := txn.model[Allocator].agents.rows.get(lease.agent):
        holders.require_owner(actor, holder)
    check_fence(lease, fence)
    return lease


async def _lease(txn: Transaction, actor: Actor, id: int) -> Lease:
    lease = (await lookup.by_id(txn, Lease, [id])).get(id)
    if lease is None or lease.tenant != actor.tenant:
        raise NotFound("There is no lease {}.", id)
    return lease


def _read_results(raw: object) -> list[LeaseReport]:
    items = nested.items_of("results", raw, MOST_LEASES)
    try:
        return [LeaseReport(**nested.read_object(_RESULT, it, *_REQUIRED)) for it in items]
    except Invalid as refusal:
        raise nested.placed("results", refusal) from None


async def _apply(txn: Transaction, actor: Actor, worker: Agent, said: LeaseReport) -> Recorded:
    """A result that is sent again, because its answer was lost, is accepted again."""
    id, ending = said.lease_id, _ENDINGS[said.outcome]
    try:
        lease = txn.model[Allocator].leases.rows.get(id) or await _lease(txn, actor, id)
        if lease.agent != worker.id:
            raise NotFound("{} has no lease {}.", worker.name, id)
        if lease.outcome is not ending or lease.fence != said.fence:
            check_fence(lease, said.fence)
            await conclude(txn, lease, ending, said, said.final, said.condition)
    except Refusal as refusal:
        return Recorded(id, refusal.code, False, refusal.text)
    return Recorded(id, said.outcome, True)
