"""The worker protocol. A worker never chooses: it is handed leases that already exist.

# Writing a worker

1. Send `agent heartbeat` with what it can do, `stages` (even an empty list), and a `generation`
   that is new at each start, which takes back the last one's leases. Without `stages`, a failed
   review counts as `changes`.
2. Call `agent fetch` with `wait`. It answers with the worker's leases, less those in `known`. Stop
   the work that `lost` names. Once it says `draining`, finish and leave.
3. Call `lease renew` well within `lease_seconds`. Stop on 409. When an answer has
   `"stop": "budget"`, save the work and report `over_budget`.
4. End the lease with a `lease` verb, or put `{"lease_id", "fence", "outcome"}` in the next fetch's
   `results`, which is safe to repeat. The outcomes are `completed`, `failed`, `returned`,
   `cancelled`, `refused`, `unprepared`, `changes`, `question`, `no_change`, `superseded`,
   `blocked`, `resting` and `over_budget`. Only `failed` spends an attempt.

An assignment has the chain's newest `commit`, the `approved` one, its `round`, its `prerequisites`'
commits, its last `conversation` and its `dollars_left`. Its `history` has every request for
changes, question and answer, and up to ten other results. After `lease log`, wait `pause` seconds.

A verb refuses a report that cannot stand, and a fetch records what it amounts to. Landing another
commit than the approved one is `failed`, and so is `changes` with no author stage. An author's
completing on the commit that was sent back is a `question`. The hub has no git, so it otherwise
takes a worker at its word.
"""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, NotFound, Refusal, Stale
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, lines, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, expiry, leases
from onelane.bot.scheduling.results import late_landings, outcomes
from onelane.bot.scheduling.rows import Agent, Drain, RestCause
from onelane.bot.scheduling.spending import budgets, rests
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.asking import deliveries
from onelane.bot.tasks.rows import COMPLETED, Ending, Lease, Task
from onelane.bot.tasks.terms import Evidence
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.agents import endings
from onelane.handlers.commands.agents.declarations import RESULT
from onelane.handlers.commands.agents.endings import Ended
from onelane.handlers.commands.agents.evidence import Said
from onelane.handlers.commands.agents.progress import RunNews, read_news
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


class OnLease(Said, frozen=True, kw_only=True):
    lease_id: int
    fence: int
    usage: dict[str, Any] | None = None
    conversation: dict[str, Any] | None = None
    activity: str | None = None

    def as_news(self) -> RunNews:
        return read_news(self.usage, self.conversation, self.activity)


class LeaseReport(OnLease, frozen=True, kw_only=True):
    """How a lease ended."""

    outcome: str
    final: bool = False
    condition: str | None = None
    rest_seconds: int | None = None
    rest_cause: str = RestCause.LIMIT


class Renewed(Result, frozen=True):
    task_id: str
    lease_id: int
    fence: int
    expires_at: float
    lease_seconds: float
    edited: bool  # since the lease began, or was last renewed
    assignment: Assignment
    stop: Literal["budget"] | None
    dollars_left: float | None

    def describe(self) -> Text:
        if self.stop:
            return say("`{}` has reached a budget. Save your work, and stop.", self.task_id)
        edited = (
            say(" It was edited: see `/allocate show {}`.", self.task_id) if self.edited else ""
        )
        return say("`{}` is yours until {}.{}", self.task_id, moment(self.expires_at), edited)


class Recorded(Struct, frozen=True, omit_defaults=True, gc=False):
    lease_id: int
    outcome: str  # as it was recorded, or else the code of the refusal
    accepted: bool
    message: Text | None = None


class Fetched(Result, frozen=True):
    agent_id: int
    assignments: list[Assignment]
    results: list[Recorded]
    lost: list[int]  # of the known leases, those that are no longer live
    draining: bool
    drain_is_news: bool  # no earlier fetch has said so

    def describe(self) -> Text:
        refused = (receipt.message for receipt in self.results if receipt.message)
        given = "\n".join(
            f"`{it.task_id}` {it.title} (lease {it.lease_id}, fence {it.fence})"
            for it in self.assignments
        )
        draining = say("It is draining, and is given nothing new.") if self.draining else ""
        return lines(*refused, given, draining) or say("Nothing new.")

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
    state, worker = txn.model[Allocator], current_worker(txn, actor, agent, generation)
    bare, reports = _read_results(state, worker, results)
    seen = lease_ids("known", known)
    agents.heard_from(txn, worker)
    if worker.drain is Drain.ORDERED:
        txn.update(worker, drain=Drain.HEARD)
    if bare:
        outcomes.complete_all(txn, worker, bare)
    receipts = [Recorded(lease.id, "completed", True) for lease in bare]
    receipts += [await _apply(txn, actor, worker, report) for report in reports]

    def answer() -> Fetched:
        live = state.held_by(worker)
        return Fetched(
            agent_id=worker.id,
            assignments=[assignment(state, it, txn.now) for it in live if it.id not in seen],
            results=receipts,
            lost=sorted(seen.difference(lease.id for lease in live)) if seen else [],
            draining=worker.drain is not None,
            drain_is_news=worker.drain is Drain.ORDERED,
        )

    return Later(answer)


async def renew(txn: Transaction, actor: Actor, held: OnLease) -> Renewed:
    lease, evidence = await _live(txn, actor, held.lease_id, held.fence), held.as_evidence()
    await held.as_news().record(txn, lease, _holder(txn, lease).name)
    return extend(txn, lease, evidence)


async def complete(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.COMPLETED)


async def fail(txn: Transaction, actor: Actor, held: OnLease, final: bool = False) -> Ended:
    return await _end(txn, actor, held, Ending.FAILED, final=final)


async def hand_back(txn: Transaction, actor: Actor, held: OnLease, refused: bool = False) -> Ended:
    return await _end(txn, actor, held, Ending.REFUSED if refused else Ending.RETURNED)


async def unprepared(txn: Transaction, actor: Actor, held: OnLease, condition: str) -> Ended:
    return await _end(txn, actor, held, Ending.UNPREPARED, condition=condition)


async def changes(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.CHANGES)


async def ask(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.QUESTION)


async def no_change(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.NO_CHANGE)


async def superseded(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.SUPERSEDED)


async def blocked(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    return await _end(txn, actor, held, Ending.BLOCKED)


async def resting(
    txn: Transaction,
    actor: Actor,
    held: OnLease,
    rest_seconds: int | None = None,
    rest_cause: str = RestCause.LIMIT,
) -> Ended:
    worker = _holder(txn, await _live(txn, actor, held.lease_id, held.fence))
    ended = await _end(txn, actor, held, Ending.RESTING)
    _rest(txn, worker, held, rest_cause, rest_seconds)
    return ended


async def over_budget(txn: Transaction, actor: Actor, held: OnLease) -> Ended:
    await renew(txn, actor, held)  # what follows depends on what it has spent
    return await _end(txn, actor, held, Ending.OVER_BUDGET)


def extend(txn: Transaction, lease: Lease, evidence: Evidence | None) -> Renewed:
    state, dollars_left = txn.model[Allocator], budgets.review(txn, lease.id)
    renewed = leases.renew(txn, lease, evidence)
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
        stop="budget" if dollars_left == 0 else None,
        dollars_left=dollars_left,
    )


def current_worker(
    txn: Transaction, actor: Actor, name: str | None, generation: str | None
) -> Agent:
    worker = holders.own_agent(txn, actor, name)
    expiry.STEP.require(txn)
    agents.check_generation(worker, generation)
    if generation is not None and generation != worker.generation:
        raise Stale("Send a heartbeat for generation {} first.", generation)
    return worker


def lease_ids(field: str, raw: object) -> set[int]:
    ids = nested.items_of(field, raw, MOST_LEASES)
    return {id if type(id) is int else lease_id_in(id) for id in ids}


def lease_id_in(raw: object) -> int:
    return int(str(read_value(_RESULT["lease_id"], raw, 0)))


def check_fence(lease: Lease, fence: int) -> None:
    if not lease.resident or fence != lease.fence:
        raise _stale(lease, fence)


def _stale(lease: Lease, fence: int) -> Stale:
    if not lease.resident:
        return Stale("Lease {} has ended ({}). Stop work on it.", lease.id, lease.outcome)
    return Stale("Fence {} is not the live one. Stop work on that task.", fence)


async def _end(
    txn: Transaction,
    actor: Actor,
    held: OnLease,
    ending: Ending,
    final: bool = False,
    condition: str | None = None,
) -> Ended:
    lease, evidence = await _live(txn, actor, held.lease_id, held.fence), held.as_evidence()
    news, holder = held.as_news(), _holder(txn, lease)
    overruling = actor.account != holder.account
    ended = await endings.end(
        txn, actor, lease, ending, evidence, final=final, condition=condition, overruling=overruling
    )
    await news.record(txn, lease, holder.name)
    return ended


def _holder(txn: Transaction, lease: Lease) -> Agent:
    return txn.model[Allocator].agents[lease.agent]


def _rest(txn: Transaction, worker: Agent, said: Said, cause: str, seconds: int | None) -> None:
    evidence = said.as_evidence()
    rests.begin(txn, worker, RestCause(cause), seconds, evidence.notes if evidence else None)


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


def _read_results(
    state: Allocator, worker: Agent, raw: object
) -> tuple[list[Lease], list[LeaseReport]]:
    """The leases of the first results, which can be completed together, and then the rest."""
    items = nested.items_of("results", raw, MOST_LEASES)
    bare = _bare_successes(state, worker, items)
    try:
        rest = [nested.read_object(_RESULT, it, *_REQUIRED) for it in items[len(bare) :]]
    except Invalid as refusal:
        raise nested.placed("results", refusal) from None
    return bare, [LeaseReport(**it) for it in rest]


def _bare_successes(state: Allocator, worker: Agent, items: Sequence[Any]) -> list[Lease]:
    """Up to the first result that says anything more, or that anything else depends on."""
    found: dict[int, Lease] = {}
    for item in items:
        if not (type(item) is dict and len(item) == 3 and item.get("outcome") == "completed"):
            break
        id, fence = item.get("lease_id"), item.get("fence")
        if not (type(id) is type(fence) is int and id == fence and id not in found):
            break
        lease = state.leases.rows.get(id)
        if not (lease and lease.agent == worker.id and leases.stands_alone(state, lease)):
            break
        found[id] = lease
    return list(found.values())


async def _apply(txn: Transaction, actor: Actor, worker: Agent, said: LeaseReport) -> Recorded:
    id, ending = said.lease_id, _ENDINGS[said.outcome]
    try:
        state, evidence = txn.model[Allocator], said.as_evidence()
        lease = state.leases.rows.get(id) or await _lease(txn, actor, id)
        if lease.agent != worker.id:
            raise NotFound("{} has no lease {}.", worker.name, id)
        if (said.usage or said.conversation) and said.fence == id:
            await said.as_news().record(txn, lease, worker.name)
        if lease.outcome is not None or said.fence != id:
            return await _late(txn, lease, said, evidence)
        task = state.tasks.rows[lease.task]
        if ending is COMPLETED and task.terms.stage is None and task.chain is None:
            outcomes.complete(txn, lease, evidence)  # there is no verdict for it to contradict
        elif it := await endings.report(
            txn, lease, ending, evidence, worker.name, said.final, said.condition
        ):
            return Recorded(id, it.ending, True, it.why)
        elif ending is Ending.RESTING:
            _rest(txn, worker, said, said.rest_cause, said.rest_seconds)
    except Refusal as refusal:
        return Recorded(id, refusal.code, False, refusal.text)
    return Recorded(id, said.outcome, True)


async def _late(
    txn: Transaction, lease: Lease, said: LeaseReport, evidence: Evidence | None
) -> Recorded:
    """A result that is sent again, because its answer was lost, is accepted again."""
    ending = _ENDINGS[said.outcome]
    if said.fence == lease.fence and lease.outcome is not None:
        if lease.outcome is ending:
            return Recorded(lease.id, said.outcome, True)
        if endings.was_corrected(lease, ending):
            return Recorded(lease.id, lease.outcome, True)
        is_landers = txn.model[Allocator].agents[lease.agent].profile.lands
        commit = deliveries.commit_on_branch(evidence)
        if is_landers and ending is Ending.COMPLETED and evidence and commit:
            await late_landings.accept(txn, lease, evidence, commit)
            return Recorded(lease.id, said.outcome, True)
        if lease.outcome is Ending.CANCELLED and evidence:
            task = (await lookup.by_id(txn, Task, [lease.task]))[lease.task]
            leases.keep_last_words(txn, lease, task, evidence)
    raise _stale(lease, said.fence)
