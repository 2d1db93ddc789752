"""Taking a run's output from its worker, and showing it."""

from typing import Any, Literal

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import Text, count, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.logs import keeping, reading
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.spending import budgets
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import State
from onelane.bot.tasks.terms import Evidence, Stage
from onelane.handlers.commands.access.credentials import own_lease
from onelane.handlers.commands.agents.progress import read_news
from onelane.handlers.commands.base.results import Result

_CHUNKS_IN_SLACK = 32
_LONGEST_IN_SLACK = 2_000
_SHIPMENTS_PER_SECOND = 80  # from all runs together
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0


class Printed(Struct, frozen=True):
    """An unbroken stretch of one run's output."""

    task_id: str
    stage: Stage | None
    lease_id: int
    agent: str
    left_out: int  # bytes that were not kept, just before it
    text: str


class TaskOutput(Result, frozen=True, kw_only=True):
    task_id: str
    output: list[Printed]
    cursor: int  # where to go on from
    more: bool  # whether there is more already
    finished: bool  # whether there never will be, unless it is retried
    excerpt: Text | None = None  # for Slack, which has room only for the end

    def describe(self) -> Text:
        if not self.output:
            return say("There is no output of `{}` to show.", self.task_id)
        size = count(sum(len(it.text) for it in self.output), "character")
        return self.excerpt or say("{} of output.", size)


class Logged(Result, frozen=True):
    stop: Literal["budget"] | None
    dollars_left: float | None
    pause: float  # seconds to wait before sending more

    def describe(self) -> Text:
        return say("Logged.")


async def show(txn: Transaction, actor: Actor, id: str, cursor: int = 0) -> TaskOutput:
    task = await lookup.task_named(txn, actor.tenant, id)
    stages = await lookup.stages_of(txn, task)
    shown = {it.id: it for it in stages if task.id in (it.id, it.chain)}
    if in_slack := actor.address is not None:
        chunks, more = await reading.newest(txn, list(shown), _CHUNKS_IN_SLACK), False
    else:
        chunks, more = await reading.after(txn, list(shown), cursor)
    output = [
        Printed(of.key, of.terms.stage, first.lease, first.agent, left_out, "".join(texts))
        for first, left_out, texts in await reading.passages(txn, chunks)
        for of in [shown[first.task]]
    ]
    is_stranded = any(
        it.state in (State.FAILED, State.CANCELLED) for it in stages if it.id < task.id
    )
    return TaskOutput(
        task_id=task.key,
        output=output,
        cursor=chunks[-1].id if chunks else cursor,
        more=more,
        finished=not more and (task.finished_at is not None or is_stranded),
        excerpt=_excerpt(task.key, output[-1]) if in_slack and output else None,
    )


async def append(
    txn: Transaction,
    actor: Actor,
    lease_id: int,
    text: str | None = None,
    starts: int = 0,
    ends: int = 0,
    usage: dict[str, Any] | None = None,
    conversation: dict[str, Any] | None = None,
    activity: str | None = None,
    pr: int | None = None,
) -> Logged:
    """The lease may be over: a run that was stopped still has last words."""
    lease, agent = await own_lease(txn, actor, lease_id)
    if text is not None and ends <= starts:
        raise Invalid("--ends must be greater than --starts.")
    await read_news(usage, conversation, activity).record(txn, lease, agent.name)
    if text is not None:
        await keeping.append(txn, lease, agent.name, starts, ends, text)
    if pr:
        txn.ensure(lease, evidence=leases.merged(lease.evidence, Evidence(pr=pr)))
    left = budgets.review(txn, lease.id)
    pause = len(txn.model[Allocator].leases.rows) / _SHIPMENTS_PER_SECOND
    return Logged(
        stop="budget" if left == 0 else None,
        dollars_left=left,
        pause=min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE),
    )


def _excerpt(key: str, last: Printed) -> Text:
    fenced = last.text[-_LONGEST_IN_SLACK:].strip("\n").replace("`", "'")
    return say(
        "The latest from {}. For all of it, run `onelane task logs {}`.\n```\n{}\n```",
        *(last.agent, key, fenced),
    )
