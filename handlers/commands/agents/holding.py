"""What a task's holder says of it, by the task's id. The guards are the worker protocol's."""

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Refusal, Stale
from onelane.bot.core.text import who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import expiry, leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, lookup, pushes
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, Lease, State, Task
from onelane.bot.tasks.terms import Stage
from onelane.handlers.commands.agents import endings, protocol
from onelane.handlers.commands.agents.endings import Ended
from onelane.handlers.commands.agents.evidence import Said
from onelane.handlers.commands.agents.protocol import Renewed
from onelane.handlers.commands.tasks import deciding, holders

_LEASES_CHECKED = 1_000


async def done(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Ended:
    task = await lookup.task_named(txn, actor.tenant, id)
    is_unheld = txn.model[Allocator].state_of(task) not in (State.LEASED, State.DONE)
    if is_unheld and actor.role is Role.ADMIN and fence is None:
        return await _done_elsewhere(txn, actor, task, said)
    return await _end(txn, actor, task, Ending.COMPLETED, said, fence)


async def fail(
    txn: Transaction,
    actor: Actor,
    id: str,
    said: Said,
    fence: int | None = None,
    final: bool = False,
) -> Ended:
    task = await lookup.task_named(txn, actor.tenant, id)
    return await _end(txn, actor, task, Ending.FAILED, said, fence, final)


async def give_back(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Ended:
    task = await lookup.task_named(txn, actor.tenant, id)
    return await _end(txn, actor, task, Ending.RETURNED, said, fence)


async def changes(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Ended:
    state, task = txn.model[Allocator], await _current(txn, actor, id)
    lease = state.lease_of.get(task.id)
    if fence is not None or (lease and holders.is_holder(actor, state.agents[lease.agent])):
        return await _end(txn, actor, task, Ending.CHANGES, said, fence)
    evidence = endings.explained(Ending.CHANGES, said.as_evidence())
    stage = await deciding.send_back(txn, actor, task, evidence)
    return endings.ended(txn, stage, None, Ending.CHANGES)


async def ask(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Ended:
    return await _end(txn, actor, await _current(txn, actor, id), Ending.QUESTION, said, fence)


async def no_change(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Ended:
    return await _end(txn, actor, await _current(txn, actor, id), Ending.NO_CHANGE, said, fence)


async def renew(
    txn: Transaction, actor: Actor, id: str, said: Said, fence: int | None = None
) -> Renewed:
    task = await lookup.task_named(txn, actor.tenant, id)
    return protocol.extend(txn, await _held(txn, actor, task, fence), said.as_evidence())


async def _current(txn: Transaction, actor: Actor, id: str) -> Task:
    return chains.current(
        await lookup.covered_by(txn, await lookup.task_named(txn, actor.tenant, id))
    )


async def _done_elsewhere(txn: Transaction, actor: Actor, task: Task, said: Said) -> Ended:
    stages, evidence = await lookup.covered_by(txn, task), said.as_evidence()
    if (due := chains.current(await lookup.stages_of(txn, task))).id != stages[0].id:
        raise Refusal("{} comes after {}, which is not done.", label(task), label(due))
    leases.complete_by_hand(txn, stages, evidence, actor.name)
    has_review = any(it.terms.stage is Stage.REVIEW for it in stages)
    ending = Ending.ACCEPTED if has_review else Ending.COMPLETED
    return endings.ended(txn, txn.latest(task), None, ending)


async def _end(
    txn: Transaction,
    actor: Actor,
    task: Task,
    ending: Ending,
    said: Said,
    fence: int | None,
    final: bool = False,
) -> Ended:
    lease = await _held(txn, actor, task, fence)
    holder = txn.model[Allocator].agents[lease.agent]
    is_its_own = actor.account == holder.account if fence else holders.is_holder(actor, holder)
    if not is_its_own:
        pushes.refuse_if_under_way(txn, task)
    ended = await endings.end(
        txn, actor, lease, ending, said.as_evidence(), final=final, overruling=not is_its_own
    )
    leases.tell_of_taking(txn, holder, task, actor.name)
    return ended


async def _held(txn: Transaction, actor: Actor, task: Task, fence: int | None) -> Lease:
    expiry.STEP.require(txn)
    state = txn.model[Allocator]
    if (lease := state.lease_of.get(task.id)) is None:
        raise Stale("{} is {}: nobody holds it. See `/allocate mine`.", label(task), task.state)
    holder = state.agents[lease.agent]
    if fence is not None:
        protocol.check_fence(lease, fence)
    if actor.role is Role.ADMIN:
        return lease
    if not holders.is_holder(actor, holder):
        raise Forbidden("{} is with {}. Only an admin may take it.", label(task), who(holder.name))
    # A name proves nothing once it has held the task twice: its earlier run may be speaking.
    if fence is None and not holder.is_person:
        earlier = await lookup.leases_of(txn, task, _LEASES_CHECKED)
        if sum(it.agent == holder.id for it in earlier) > 1:
            raise Stale("{} was given to you more than once. Give `--fence`.", label(task))
    return lease
