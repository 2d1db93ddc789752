"""What a chain's runs have cost, and what the live one is doing."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from onelane.bot.core.text import Text, count, duration, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.ledger import Meter
from onelane.bot.scheduling.spending import budgets, usage
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.costs import Cost, money, total
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage

EXPORTED = (
    *("spent_dollars", "spent_input_tokens", "spent_cached_tokens", "spent_output_tokens"),
    "unpriced_runs",
)

_RUNS_LISTED = 10
_WORTH_MENTIONING_SECONDS = 60


class Activity(Struct, frozen=True):
    task_id: str
    agent: str
    line: str
    seconds_ago: float

    def describe(self) -> Text:
        is_old = self.seconds_ago >= _WORTH_MENTIONING_SECONDS
        return say("{}{}", self.line, f" ({duration(self.seconds_ago)} ago)" * is_old)


class RunCost(Struct, frozen=True):
    lease_id: int
    task_id: str
    stage: Stage | None
    agent: str
    cost: Cost

    def describe(self) -> Text:
        return say("• {} by {}: {}", self.stage or "run", who(self.agent), self.cost.describe())


class ChainUsage(Struct, frozen=True):
    cost: Cost | None  # None if no run has reported any
    budget: float | None  # its own, or else its project's
    runs: list[RunCost]
    activity: Activity | None
    pr: int | None

    def describe(self) -> Text:
        now, earlier = self.activity, len(self.runs) - _RUNS_LISTED
        budget = f"Budget: {money(self.budget)}." if self.budget else ""
        return lines(
            say("Pull request: #{}.", self.pr) if self.pr else "",
            say("Now, on {}: {}", who(now.agent), now.describe()) if now else "",
            f"Cost: {self.cost.describe()}. {budget}".strip() if self.cost else budget,
            f"• {count(earlier, 'earlier run')}" if earlier > 0 else "",
            *(it.describe() for it in self.runs[-_RUNS_LISTED:] if len(self.runs) > 1),
        )


async def of_chain(txn: Transaction, task: Task) -> ChainUsage:
    state, stages = txn.model[Allocator], await lookup.stages_of(txn, task)
    by_id, stage = {it.id: it for it in stages}, chains.current(stages)
    runs = [
        RunCost(run.id, of.key, of.terms.stage, run.agent, run.cost)
        for run in await usage.runs_of(txn, {task.chain or task.id})
        if run.cost and (of := by_id.get(run.task))
    ]
    lease = state.lease_of.get(stage.id)
    left = lease.evidence if lease else None
    return ChainUsage(
        cost=total(it.cost for it in runs) if runs else None,
        budget=budgets.budget_of(state, task),
        runs=runs,
        activity=activity(txn, state.meters.get(lease.id)) if lease else None,
        pr=(left.pr if left else None) or (stage.work.pr if stage.work else None),
    )


def activity(txn: Transaction, run: Meter | None) -> Activity | None:
    if run is None or run.activity is None or run.active_at is None:
        return None
    task = txn.model[Allocator].tasks[run.task]
    return Activity(task.chain_id, run.agent, run.activity, txn.now - run.active_at)


async def exported(txn: Transaction, tasks: Sequence[Task]) -> dict[int, dict[str, object]]:
    """Each stage has its own runs' figures, so that a column adds up."""
    costs = defaultdict[int, Cost](Cost)
    for run in await usage.runs_of(txn, {task.chain or task.id for task in tasks}):
        if run.cost:
            costs[run.task] += run.cost
    return {id: dict(zip(EXPORTED, _columns(cost), strict=True)) for id, cost in costs.items()}


def _columns(cost: Cost) -> tuple[object, ...]:
    dollars = cost.dollars if cost.is_known else "unknown"
    return dollars, cost.input_tokens, cost.cached_tokens, cost.output_tokens, cost.unpriced_runs
