"""Agents coming, staying and going. Nothing here renews a lease."""

from msgspec.structs import replace

from onelane.bot.core.errors import Stale
from onelane.bot.core.store import Changes
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases, repairs
from onelane.bot.scheduling.constraints import misfit
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Drain, Hints, Profile
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Ending, Lease

_GENERATIONS_REMEMBERED = 16


async def register(txn: Transaction, tenant: str, name: str, account: str, person: bool) -> Agent:
    """A name that was given up keeps its row, so that old leases still say who held them."""
    gone = await _departed(txn, tenant, name)
    id = gone.id if gone else txn.next_id(Agent)
    agent = Agent(id, tenant, name, account, person, txn.now, Profile(), Hints())
    if gone is None:
        return txn.insert(agent)
    if gone.account == account:
        gone = txn.update(gone, drain=None, rests_until=None)
        return txn.update(gone, left_at=None, seen_at=txn.now, fresh=True, healthy=True)
    return txn.update(gone, **{field: getattr(agent, field) for field in agent.__struct_fields__})


def check_generation(agent: Agent, generation: str | None) -> None:
    if generation in agent.past_generations:
        raise Stale("`{}` has restarted since generation {}. Stop.", agent.name, generation)


def describe(txn: Transaction, agent: Agent, said: Agent) -> Agent:
    """Take what an agent says of itself. Leases that it can no longer hold go back, unspent."""
    past, kept = agent.past_generations, said.slots
    has_restarted = False
    if agent.generation is not None and said.generation != agent.generation:
        has_restarted = True
        past, kept = (*past, agent.generation)[-_GENERATIONS_REMEMBERED:], 0
    elif said.profile.lands != agent.profile.lands:
        kept = 0
    for lease in list(txn.model[Allocator].held_by(agent))[kept:]:
        txn.require_unbarred()
        leases.take(txn, lease, Ending.REVOKED, agent.name, excused=not has_restarted)
    agent = txn.ensure(
        agent,
        profile=said.profile,
        hints=said.hints,
        slots=said.slots,
        healthy=said.healthy,
        generation=said.generation,
        past_generations=past,
        drain=None if has_restarted else agent.drain,
        rests_until=None if has_restarted else agent.rests_until,
    )
    return heard_from(txn, agent)


def entrust(txn: Transaction, agent: Agent, profile: Profile, by: str) -> Agent:
    """The hub's word on trust takes effect at once: work that now lies beyond it goes back."""
    state, agent = txn.model[Allocator], txn.ensure(agent, profile=profile)
    for lease in list(state.held_by(agent)):
        if misfit(state.tasks[lease.task].terms.demand, agent) in (Code.TRUST, Code.CONFINEMENT):
            leases.take(txn, lease, Ending.REVOKED, by)
    return agent


def heard_from(txn: Transaction, agent: Agent) -> Agent:
    """Most calls write nothing: a quarter of the allowed silence is precise enough."""
    if agent.fresh and txn.now - agent.seen_at < txn.policy.silence_seconds / 4:
        return agent
    return txn.update(agent, seen_at=txn.now, fresh=True)


def leave(txn: Transaction, agent: Agent, by: str, *, excused: bool = True) -> int:
    """Return how many leases went back. Unless `excused`, they count as handed back."""
    state = txn.model[Allocator]
    held = list(state.held_by(agent))
    for lease in held:
        leases.take(txn, lease, Ending.REVOKED, by, excused=excused)
    repairs.resolve(txn, list(state.observations_of[agent.id]))
    txn.update(agent, left_at=txn.now)
    return len(held)


def note_success(txn: Transaction, agent: Agent, project: str) -> None:
    txn.update(agent, hints=replace(agent.hints, succeeded=(*agent.hints.succeeded, project)))


def with_news(changes: Changes) -> set[int]:
    """Those whose leases began or ended, those that are to drain, and those cut off."""
    older = changes.before(Lease)
    leases = changes.after(Lease).values()
    given_or_taken = {it.agent for it in leases if it.id not in older or it.ended_at is not None}
    changed = changes.after(Agent).values()
    return given_or_taken | {it.id for it in changed if not it.fresh or it.drain is Drain.ORDERED}


async def _departed(txn: Transaction, tenant: str, name: str) -> Agent | None:
    def matches(agent: Agent) -> bool:
        return (agent.tenant, agent.name) == (tenant, name)

    return next(iter(await txn.current(Agent, matches, "agent_named", tenant, name)), None)
