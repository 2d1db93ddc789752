"""The whole fleet at a glance."""

from collections import Counter
from heapq import nsmallest
from itertools import islice
from typing import Literal, get_args

from msgspec import Struct

from onelane.bot.core import steps
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, joined, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import summary
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Branches
from onelane.bot.ownership.blockers.standing import Verdict
from onelane.bot.scheduling import rounds
from onelane.bot.scheduling.fixing import cause_text, causes, reverts
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.spending import usage
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import idleness
from onelane.bot.stats.readers import DAY
from onelane.bot.tasks.costs import Cost
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage
from onelane.handlers.commands.agents import roster
from onelane.handlers.commands.agents.registration import status_of
from onelane.handlers.commands.base.paging import cells
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.overview import stages
from onelane.handlers.commands.overview.stages import StageOfWork
from onelane.handlers.commands.tasks import finished
from onelane.handlers.commands.tasks.finished import FinishedTask

Colour = Literal["red", "unknown", "green"]

_STATES: dict[Verdict, Colour] = {Verdict.GREEN: "green", Verdict.UNKNOWN: "unknown"}
_AGENTS_PER_TASK_SHOWN = 4
_RUNS_NAMED = 3
_MOST_BLOCKERS = 20
_FIRST_TO_LAST = ("resting", "unhealthy", "working", "draining", "idle", "silent")


class BranchState(Struct, frozen=True):
    repository: str | None
    name: str | None
    state: Colour
    words: Text
    caveat: Text | None  # why this may be out of date
    since: float | None  # when it went red
    cause: Text
    blocker: str | None  # another one, which stops merges
    admin_actions: list[Button]  # the red's owner has them too, in Slack

    def describe(self) -> Text:
        return lines(joined((self.repository or "", self.words), ": "), self.caveat or "")


class BlockerAtAGlance(Struct, frozen=True):
    key: str
    words: Text
    since: float


class RunUnderWay(Struct, frozen=True):
    id: str  # its chain's
    title: str
    stage: Stage | None
    activity: str | None


class AgentAtAGlance(Struct, frozen=True):
    name: str
    status: str  # one of `_FIRST_TO_LAST`
    load: int
    slots: int
    can: Text
    runs: list[RunUnderWay]  # the first of them
    why: Text  # it is taking no work; empty while it is
    seen_at: float | None  # if it is silent
    cost_today: Cost | None

    def cells(self) -> list[Text]:
        runs = joined(say("`{}` {}", it.id, it.activity or it.title) for it in self.runs[:1])
        return cells(who(self.name), joined((self.status, runs or self.why), ": "))


class FleetView(Result, frozen=True):
    branches: list[BranchState]  # those that are not green come first
    blockers: list[BlockerAtAGlance]  # other than those that `branches` tell of
    stages: list[StageOfWork]
    finished: list[FinishedTask]  # the latest, in the last week
    agents: list[AgentAtAGlance]  # those in trouble come first
    agents_by_status: dict[str, int]

    def describe(self) -> Text:
        agents = joined(f"{n:,} {status}" for status, n in self.agents_by_status.items())
        return lines(
            *(it.describe() for it in self.branches),
            *(it.words for it in self.blockers),
            lines(*(it.describe() for it in self.stages)) or "No task is unfinished.",
            say("Agents: {}.", agents) if agents else "No agent has joined.",
        )

    def listing(self) -> Listing:
        tasks = [
            cells(it.stage, task.describe())
            for it in self.stages
            for task in (*it.running.tasks, *it.queued.tasks, *it.waiting.tasks)
        ]
        return Listing(("Stage or agent", "Now"), [*tasks, *(it.cells() for it in self.agents)])


async def show(txn: Transaction, actor: Actor, limit: int = 6) -> FleetView:
    rounds.STEP.require(txn)
    await steps.take(txn, rounds.STEP)
    state, tenant = txn.model[Allocator], actor.tenant
    branches = [_branch(txn, it) for it in txn.model[Branches] if it.tenant == tenant]
    said = {it.blocker for it in branches}
    others = (
        it
        for it in txn.model[Blockers].episodes
        if it.tenant == tenant and not it.branch_id and it.key not in said
    )
    everyone = state.pools[tenant].fleet.agents
    statuses = {id: _status(state, agent) for id, agent in everyone.items()}
    shown = nsmallest(
        limit * _AGENTS_PER_TASK_SHOWN,
        everyone.values(),
        key=lambda it: (_FIRST_TO_LAST.index(statuses[it.id]), it.name),
    )
    counts = Counter(statuses.values())
    first = idleness.first_in_line(state, tenant) if counts["idle"] else []
    return FleetView(
        branches=sorted(branches, key=lambda it: get_args(Colour).index(it.state)),
        blockers=[
            BlockerAtAGlance(it.key, standing.in_episode(txn, it, None).words, it.opened_at)
            for it in islice(others, _MOST_BLOCKERS)
        ],
        stages=stages.of_tenant(state, tenant, limit),
        finished=await finished.latest(txn, tenant, txn.now - 7 * DAY, finished.ENDS, limit),
        agents=[_agent(txn, it, statuses[it.id], first) for it in shown],
        agents_by_status={it: counts[it] for it in _FIRST_TO_LAST if counts[it]},
    )


def _branch(txn: Transaction, branch: Branch) -> BranchState:
    main = standing.of_main(txn, branch, None)
    found, episode = standing.with_merge_stop(txn, branch.tenant, main), main.episode
    return BranchState(
        repository=branch.repository,
        name=branch.name,
        state="red" if episode else _STATES.get(main.verdict, "red"),
        words=found.words,
        caveat=summary.caveat(txn, branch.id),
        since=episode.opened_at if episode else None,
        cause=cause_text.in_brief(causes.of(txn, episode) if episode else None),
        blocker=found.blocker.key if found.blocker else None,
        admin_actions=[it for it in reverts.controls(txn, episode) if not it.form]
        if episode
        else [],
    )


def _status(state: Allocator, agent: Agent) -> str:
    if (status := status_of(agent, load := len(state.held_by(agent)))) in ("free", "busy"):
        return "working" if load else "idle"
    return status


def _agent(txn: Transaction, agent: Agent, status: str, first: list[Task]) -> AgentAtAGlance:
    state, found = txn.model[Allocator], roster.at_work(txn, agent)
    why = {
        "resting": say("It is {}.", found.rest),
        "unhealthy": say("It asks for no new work until its own checks pass."),
        "draining": say("It takes no new work. `/allocate undrain {}` undoes that.", agent.name),
        "silent": say("Its worker has stopped, or cannot reach the hub."),
    }.get(status, Text())
    if status == "idle":
        why = idleness.why_idle(state, agent, first) if agent.slots else say("It has no slots.")
    return AgentAtAGlance(
        name=agent.name,
        status=status,
        load=found.load,
        slots=found.slots,
        can=found.can,
        runs=[
            RunUnderWay(
                task.chain_id, task.title, task.terms.stage, usage.activity_of(state, it.id)
            )
            for it in islice(state.held_by(agent), _RUNS_NAMED)
            for task in [state.tasks[it.task]]
        ],
        why=why,
        seen_at=agent.seen_at if status == "silent" else None,
        cost_today=found.cost_today,
    )
