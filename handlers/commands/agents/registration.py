"""Joining, leaving and heartbeats."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, repairs
from onelane.bot.scheduling.constraints import unavailability
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent, Drain
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.terms import Stage
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.agents.offers import Offer, unless_none
from onelane.handlers.commands.agents.protocol import lease_ids
from onelane.handlers.commands.base.paging import cells, more, page_of
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.views import Assignment, assignment

_STATUS = {
    None: "free",
    Code.NO_FREE_SLOT: "busy",
    Code.AGENT_STALE: "silent",
    Code.AGENT_UNHEALTHY: "unhealthy",
    Code.AGENT_DRAINING: "draining",
    Code.AGENT_RESTING: "resting",
}


class Registered(Result, frozen=True):
    name: str
    status: str
    slots: int
    load: int
    capabilities: list[str]
    platform: str | None
    arch: str | None
    hardware: list[str]
    resources: dict[str, int]
    stages: list[Stage]  # empty means all
    lands: bool
    draining: bool
    trust: int
    confinement: str | None
    generation: str | None
    seen_at: float
    silence_seconds: float  # how long it may go unheard
    lost: list[int]  # of the leases that it called active, those that are no longer live

    @property
    def condition(self) -> str:
        """Such as "idle", or "working on 2 tasks, with room for 1 more"."""
        working, room = f"working on {count(self.load, 'task')}", self.slots - self.load
        if self.status == "free":
            return f"{working}, with room for {room} more" if self.load else "idle"
        if self.status == "busy":
            return working if self.load else "has no slots"
        return f"{self.status}, and {working}" if self.load else self.status

    def describe(self) -> Text:
        can = say(" and can do {}", joined(self.capabilities)) if self.capabilities else ""
        holds = say("It holds {}: see `/allocate mine`.", count(self.load, "task"))
        slots = count(self.slots, "slot")
        offer = say("{} has joined with {}{}.", who(self.name), slots, can)
        granted = say("Trust {}; confinement {}.", self.trust, self.confinement or "none")
        is_granted = self.trust or self.confinement
        return joined((offer, granted if is_granted else "", holds if self.load else ""), " ")


class Left(Result, frozen=True):
    name: str
    returned: int

    def describe(self) -> Text:
        return say("{} has left, and handed back {}.", who(self.name), count(self.returned, "task"))


class Draining(Result, frozen=True):
    name: str
    draining: bool
    load: int

    def describe(self) -> Text:
        if not self.draining:
            return say("{} takes tasks again.", who(self.name))
        return say(
            "{} is draining: it has {} to finish, and gets no more. `/allocate undrain {}` undoes "
            "this.",
            *(who(self.name), count(self.load, "task"), who(self.name)),
        )


class Repaired(Result, frozen=True):
    name: str
    resolved: int

    def describe(self) -> Text:
        return say("Closed {} on {}.", count(self.resolved, "observation"), who(self.name))


class Mine(Result, frozen=True):
    name: str
    has_joined: bool
    total: int
    assignments: list[Assignment]
    cursor: int | None

    def describe(self) -> Text:
        if not self.has_joined:
            return say("{} has not joined. Say `/allocate join` to take tasks.", who(self.name))
        holds = say("{} holds {}.", who(self.name), count(self.total, "task"))
        return lines(holds, more(self.cursor))

    def listing(self) -> Listing:
        rows = [
            cells(say("`{}`", it.task_id), shortened(it.title, 80), it.stage or "", until)
            for it in self.assignments
            for until in [say("until {}", moment(it.expires_at))]
        ]
        return Listing(("Task", "Title", "Stage", "Held"), rows)

    def outcome(self) -> Outcome:
        return Outcome.OK if self.assignments else Outcome.NOTHING_TO_DO


async def join(
    txn: Transaction,
    actor: Actor,
    offer: Offer,
    agent: str | None = None,
    can: tuple[str, ...] | None = None,
) -> Later[Registered]:
    return await heartbeat(txn, actor, offer, agent, capabilities=can)


async def heartbeat(
    txn: Transaction,
    actor: Actor,
    offer: Offer,
    agent: str | None = None,
    generation: str | None = None,
    capabilities: tuple[str, ...] | None = None,
    active: object = (),
    healthy: bool = True,
    lands: bool | None = None,
) -> Later[Registered]:
    name, claimed = holders.name_of(actor, agent), lease_ids("active", active)
    if worker := holders.find(txn, actor, name):
        holders.require_owner(actor, worker)
        agents.check_generation(worker, generation)
    else:
        worker = await _register(txn, actor, name)
    is_new_run = generation not in (None, worker.generation)
    before = worker.profile
    if is_new_run:
        before = replace(before, stages=None, lands=False, only_projects=frozenset())
    profile = offer.profile(before, capabilities)
    if lands is not None:
        profile = replace(profile, lands=lands)
    if not worker.vetted and worker.account == actor.account:
        profile = replace(profile, trust=actor.trust, confinement=actor.confinement)
    said = replace(
        worker,
        profile=profile,
        hints=offer.hints(worker.hints),
        slots=unless_none(offer.slots, worker.slots),
        healthy=healthy,
        generation=generation or worker.generation,
    )
    described = agents.describe(txn, worker, said)
    return Later(lambda: registered(txn, txn.latest(described), claimed))


async def leave(
    txn: Transaction, actor: Actor, agent: str | None = None, generation: str | None = None
) -> Left:
    worker = holders.own_agent(txn, actor, agent)
    agents.check_generation(worker, generation)
    is_itself = generation is not None or holders.is_holder(actor, worker)
    excused = worker.is_person or not is_itself
    return Left(name=worker.name, returned=agents.leave(txn, worker, actor.name, excused=excused))


async def drain(txn: Transaction, actor: Actor, agent: str | None = None) -> Draining:
    worker = holders.own_agent(txn, actor, agent)
    return _draining(txn, txn.ensure(worker, drain=worker.drain or Drain.ORDERED))


async def undrain(txn: Transaction, actor: Actor, agent: str | None = None) -> Draining:
    return _draining(
        txn, txn.ensure(holders.own_agent(txn, actor, agent), drain=None, rests_until=None)
    )


async def mine(
    txn: Transaction, actor: Actor, agent: str | None = None, limit: int = 1_000, cursor: int = 0
) -> Later[Mine]:
    state, name = txn.model[Allocator], holders.name_of(actor, agent)
    worker = holders.find(txn, actor, name)
    if worker and not worker.is_person and holders.is_holder(actor, worker):
        agents.heard_from(txn, worker)  # a bot in Slack has no other heartbeat

    def answer() -> Mine:
        held = state.held_by(worker) if worker else ()
        page, onward = page_of([it for it in held if it.id > cursor], limit)
        return Mine(
            name=name,
            has_joined=worker is not None,
            total=len(held),
            assignments=[assignment(state, it, txn.now) for it in page],
            cursor=onward,
        )

    return Later(answer)


async def trust(
    txn: Transaction,
    actor: Actor,
    agent: str,
    trust: int | None = None,
    confinement: str | None = None,
    unconfined: bool = False,
) -> Later[Registered]:
    worker = holders.joined(txn, actor, agent)
    if trust is None and confinement is None and not unconfined:
        raise Invalid("Give `--trust N`, `--confinement KIND` or `--unconfined`.")
    profile = replace(
        worker.profile,
        trust=unless_none(trust, worker.profile.trust),
        confinement=None if unconfined else confinement or worker.profile.confinement,
    )
    agents.entrust(txn, worker, profile, actor.name)
    vetted = txn.update(worker, vetted=True)
    return Later(lambda: registered(txn, txn.latest(vetted), set()))


async def repaired(txn: Transaction, actor: Actor, agent: str | None = None) -> Repaired:
    worker = holders.own_agent(txn, actor, agent)
    seen = list(txn.model[Allocator].observations_of[worker.id])
    repairs.resolve(txn, seen)
    return Repaired(name=worker.name, resolved=len(seen))


async def _register(txn: Transaction, actor: Actor, name: str) -> Agent:
    if actor.role < Role.ADMIN and not holders.may_use(actor, name):
        raise Forbidden("You may not act as {}. Use a name of your own.", who(name))
    if name == actor.name:
        return await agents.register(txn, actor.tenant, name, actor.account, actor.is_person)
    is_person = name.startswith("@")  # whom an admin has signed up
    account = name if is_person else actor.account
    return await agents.register(txn, actor.tenant, name, account, is_person)


def _draining(txn: Transaction, agent: Agent) -> Draining:
    load = len(txn.model[Allocator].held_by(agent))
    return Draining(name=agent.name, draining=agent.drain is not None, load=load)


def status_of(agent: Agent, load: int) -> str:
    return _STATUS[unavailability(agent, load)]


def registered(txn: Transaction, agent: Agent, claimed: set[int]) -> Registered:
    profile, held = agent.profile, txn.model[Allocator].held_by(agent)
    return Registered(
        name=agent.name,
        status=status_of(agent, len(held)),
        slots=agent.slots,
        load=len(held),
        capabilities=sorted(profile.capabilities),
        platform=profile.platform,
        arch=profile.arch,
        hardware=sorted(profile.hardware),
        resources=dict(profile.resources),
        stages=[it for it in Stage if it in (profile.stages or ())],
        lands=profile.lands,
        draining=agent.drain is not None,
        trust=profile.trust,
        confinement=profile.confinement,
        generation=agent.generation,
        seen_at=agent.seen_at,
        silence_seconds=txn.policy.silence_seconds,
        lost=sorted(claimed.difference(lease.id for lease in held)),
    )
