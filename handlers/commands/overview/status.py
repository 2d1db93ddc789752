"""How things stand, in a few lines."""

from itertools import islice

from onelane.bot.core.actors import Actor
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Blockers, Branches
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import finished, work
from onelane.bot.stats.finished import FinishedCounts
from onelane.bot.stats.readers import DAY
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import inbox
from onelane.handlers.commands.tasks.finished import counted

_MOST_NAMED = 5


class Overview(Result, frozen=True):
    branches: list[Text]  # how each of the first few stands
    blockers: int  # other than red main
    decisions: int  # that wait for whoever asked; over HTTP, for anybody
    running: int
    ready: int  # and only waiting for a free agent
    stuck: int
    last_day: FinishedCounts
    agents: int
    agents_present: int

    def describe(self) -> Text:
        blockers = say("{} open: `/blocker status`.", count(self.blockers, "other blocker"))
        decisions = say("{} to make: `/allocate decisions`.", count(self.decisions, "decision"))
        tasks = f"{self.running:,} running, {self.ready:,} ready to start, {self.stuck:,} stuck"
        agents = say("{} of {} can take work.", self.agents_present, count(self.agents, "agent"))
        return lines(
            *self.branches,
            blockers if self.blockers else "",
            decisions if self.decisions else "",
            say("Tasks: {}{}.", tasks, say(" (`/allocate stuck` says why)") if self.stuck else ""),
            say("In the last day: {}.", counted(self.last_day)),
            agents if self.agents else say("No agent has joined. `onelane up` starts some."),
        )


async def status(txn: Transaction, actor: Actor) -> Later[Overview]:
    last_day = await finished.counts(txn, actor.tenant, txn.now - DAY)
    waiting = await inbox.listed(txn, actor, limit=1)

    def answer() -> Overview:
        state, episodes = txn.model[Allocator], txn.model[Blockers].episodes
        fleet = state.pools[actor.tenant].fleet
        ours = (it for it in txn.model[Branches] if it.tenant == actor.tenant)
        return Overview(
            branches=[
                joined((it.repository or "", standing.on_branch(txn, it, actor).words), ": ")
                for it in islice(ours, _MOST_NAMED)
            ],
            blockers=sum(it.tenant == actor.tenant and it.branch_id is None for it in episodes),
            decisions=waiting.total,
            running=fleet.leased,
            ready=work.up_next(state, actor.tenant, 1)[1],
            stuck=work.stuck(state, actor.tenant, [], 0)[1],
            last_day=last_day,
            agents=len(fleet.agents),
            agents_present=fleet.present.bit_count(),
        )

    return Later(answer)
