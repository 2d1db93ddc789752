"""Listing agents: how each stands, what it is doing, and what it has cost."""

from heapq import nsmallest

from msgspec.structs import asdict

from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, count, joined, lines, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.ledger import Series
from onelane.bot.scheduling.rows import Agent, RestCause
from onelane.bot.scheduling.spending import rests
from onelane.bot.scheduling.spending.usage import cost_of_agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.costs import NO_COST, Cost
from onelane.handlers.commands.agents.registration import Registered, registered
from onelane.handlers.commands.base.paging import PAGE, cells, more, page_of
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.tasks import holders, spending
from onelane.handlers.commands.tasks.spending import Activity

_MOST_ACTIVITIES = 20


class AgentAtWork(Registered, frozen=True):
    activities: list[Activity]  # the freshest first
    rests_until: float | None
    rest_cause: RestCause | None
    rest: Text | None  # those two in words
    cost_today: Cost | None  # since midnight UTC

    @property
    def can(self) -> Text:
        return joined((*self.capabilities, "only " + "/".join(self.stages) if self.stages else ""))

    def cells(self) -> list[Text]:
        now = (say("`{}` {}", it.task_id, shortened(it.line, 80)) for it in self.activities[:1])
        others = f"and {self.load - 1} more" if self.activities and self.load > 1 else ""
        today = f"{self.cost_today.price} today" if self.cost_today else ""
        if self.cost_today and not self.cost_today.is_known:
            today = "cost unknown"
        doing = self.rest or joined((*now, others))
        return cells(who(self.name), self.condition, self.can, today, doing)


class AgentShown(AgentAtWork, frozen=True):
    cost: Cost | None  # ever
    mend: Text | None

    def describe(self) -> Text:
        return lines(
            say("{} is {}.", who(self.name), self.rest or self.status),
            self.mend or "",
            say("It is using {} of {}.", self.load, count(self.slots, "slot")),
            self.can and say("It can do: {}.", self.can),
            *(say("• `{}` {}", it.task_id, it.describe()) for it in self.activities),
            say("Cost today: {}.", self.cost_today.describe()) if self.cost_today else "",
            say("Cost in all: {}, over {}.", self.cost.describe(), count(self.cost.runs, "run"))
            if self.cost
            else "It has reported no tokens or cost.",
        )


class Agents(Result, frozen=True):
    total: int
    agents: list[AgentAtWork]
    cursor: int | None

    def describe(self) -> Text:
        if not self.total:
            return say("No agent has joined. Start a worker, or say `/allocate join`.")
        return lines(say("{}.", count(self.total, "agent")), more(self.cursor))

    def listing(self) -> Listing:
        columns = ("Agent", "Status", "Can", "Cost", "Now")
        return Listing(columns, [it.cells() for it in self.agents])


async def listed(txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0) -> Agents:
    everyone = txn.model[Allocator].pools[actor.tenant].fleet.agents
    ids = nsmallest(limit + 1, (id for id in everyone if id > cursor))
    page, onward = page_of([everyone[id] for id in ids], limit)
    return Agents(total=len(everyone), agents=[at_work(txn, it) for it in page], cursor=onward)


async def show(txn: Transaction, actor: Actor, agent: str) -> AgentShown:
    found = holders.joined(txn, actor, agent)
    cost = await cost_of_agent(txn, found.tenant, found.name)
    return AgentShown(
        **asdict(at_work(txn, found)),
        cost=None if cost == NO_COST else cost,
        mend=rests.mend(found) if found.rests_until else None,
    )


def at_work(txn: Transaction, agent: Agent) -> AgentAtWork:
    state, series = txn.model[Allocator], Series.AGENT_BY_DAY
    runs = (state.meters.get(lease.id) for lease in state.held_by(agent))
    activities = (it for run in runs if (it := spending.activity(txn, run)))
    latest = state.ledger.latest.get((agent.tenant, series, agent.name))
    return AgentAtWork(
        **asdict(registered(txn, agent, set())),
        activities=nsmallest(_MOST_ACTIVITIES, activities, key=lambda it: it.seconds_ago),
        rests_until=agent.rests_until,
        rest_cause=agent.rest.cause if agent.rest and agent.rests_until else None,
        rest=rests.in_words(agent) or None,
        cost_today=latest.cost
        if latest and latest.started_at == series.start_of(txn.now)
        else None,
    )
