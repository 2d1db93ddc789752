"""Hold, resume, approve, cancel and retry: by id, or by filter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import graph, lifecycle, lookup
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import UNAPPROVED, State, Task
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.filters import Filter
from onelane.handlers.commands.tasks.views import Brief, brief

_TASKS_NAMED = 10
_UNFINISHED = (State.OPEN, State.LEASED)


class Changed(Result, frozen=True):
    action: str
    count: int
    tasks: list[Brief]  # the first few
    dry_run: bool

    def describe(self) -> Text:
        if not self.count:
            return say("No task was {}: none that it applies to was chosen.", self.action)
        named = joined((task.describe() for task in self.tasks), "; ")
        rest = f"; and {self.count - len(self.tasks):,} more" * (self.count > len(self.tasks))
        action = f"Would have {self.action}" if self.dry_run else self.action.title()
        return say("{} {}: {}{}.", action, count(self.count, "task"), named, rest)

    def outcome(self) -> Outcome:
        return Outcome.OK if self.count else Outcome.NOTHING_TO_DO


class _Selection(NamedTuple):
    chosen: list[Task]
    dry_run: bool

    @property
    def targets(self) -> Sequence[Task]:
        return () if self.dry_run else self.chosen

    def result(self, txn: Transaction, action: str) -> Changed:
        shown = [brief(txn, txn.latest(task)) for task in self.chosen[:_TASKS_NAMED]]
        return Changed(action=action, count=len(self.chosen), tasks=shown, dry_run=self.dry_run)


async def hold(txn: Transaction, actor: Actor, reason: str = "", **choice: Any) -> Changed:
    """A live lease runs on; the hold stops the next."""
    selection = await _select(txn, actor, lambda it: it.resident and it.hold is None, **choice)
    await _update(txn, selection, hold=reason.rstrip(".") or "no reason was given")
    return selection.result(txn, "held")


async def resume(txn: Transaction, actor: Actor, **choice: Any) -> Changed:
    """Approving by filter takes `approve`, so that it cannot happen by accident."""
    passed_over = (None,) if choice.get("ids") else (None, UNAPPROVED)
    selection = await _select(txn, actor, lambda it: it.hold not in passed_over, **choice)
    await _update(txn, selection, hold=None, ready_at=txn.now)
    return selection.result(txn, "resumed")


async def approve(txn: Transaction, actor: Actor, **choice: Any) -> Changed:
    selection = await _select(txn, actor, lambda it: it.hold == UNAPPROVED, **choice)
    await _update(txn, selection, hold=None, ready_at=txn.now)
    return selection.result(txn, "approved")


async def cancel(txn: Transaction, actor: Actor, **choice: Any) -> Changed:
    state = txn.model[Allocator]
    selection = await _select(txn, actor, lambda it: it.resident, **choice)
    for task in selection.chosen if actor.role < Role.ADMIN else ():
        lease = state.lease_of.get(task.id)
        if lease and not holders.is_holder(actor, holder := state.agents[lease.agent]):
            raise Forbidden(
                "{} is leased to {}, and only an admin may take it. `--state open` leaves it out.",
                *(label(task), who(holder.name)),
            )
    async for some in in_slices(selection.targets):
        for task in some:
            graph.stop_waiting(txn, task)  # or each would park others that are about to go too
    async for some in in_slices(selection.targets):
        for task in some:
            leases.cancel(txn, task, actor.name)
    return selection.result(txn, "cancelled")


async def retry(txn: Transaction, actor: Actor, **choice: Any) -> Changed:
    selection = await _select(txn, actor, partial(_can_retry, txn), (State.FAILED,), **choice)
    fresh = {"attempts": 0, "refusals": 0, "refunds": 0, "not_before": None}
    await lifecycle.reopen(txn, selection.targets, **fresh)
    return selection.result(txn, "retried")


def _can_retry(txn: Transaction, task: Task) -> bool:
    if txn.model[Allocator].state_of(task) is State.OPEN:
        return task.not_before is not None or task.attempts >= task.max_attempts
    return task.state in (State.FAILED, State.CANCELLED)


async def _select(
    txn: Transaction,
    actor: Actor,
    applies: Callable[[Task], bool],
    states: tuple[State, ...] = _UNFINISHED,
    *,
    ids: tuple[str, ...] = (),
    all: bool = False,
    dry_run: bool = False,
    **criteria: Any,
) -> _Selection:
    wanted, found = Filter(**criteria), dict[int, Task]()
    state_of = txn.model[Allocator].state_of
    if ids:
        for task in (await lookup.resolve(txn, actor.tenant, ids)).values():
            for stage in await lookup.covered_by(txn, task):
                if state_of(stage) in wanted.states(*State) and wanted.admits(stage):
                    found[stage.id] = stage
    elif all or wanted != Filter():
        # No verb applies to a done task, and there can be millions of those.
        scanned = [it for it in wanted.states(*states) if it is not State.DONE]
        async for page in lookup.scan(txn, actor.tenant, scanned):
            found.update((task.id, task) for task in page.tasks if wanted.admits(task))
    else:
        raise Invalid("Say which tasks: give their ids, a filter such as `--project`, or `--all`.")
    return _Selection([task for task in found.values() if applies(task)], dry_run)


async def _update(txn: Transaction, selection: _Selection, **fields: object) -> None:
    async for some in in_slices(selection.targets):
        for task in some:
            txn.update(task, **fields)
