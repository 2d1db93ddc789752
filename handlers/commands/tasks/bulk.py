"""Hold, resume, approve, cancel and retry: by id, or by filter."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core import bulk
from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.core.operations import InTurns, Runner
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules import occurrences
from onelane.bot.scheduling import orders
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import approvals, lifecycle, lookup, portions, pushes
from onelane.bot.tasks.events import Cancelled, Held, Resumed, Retried, TaskEvent
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, State, Tally, Task
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.filters import Filter
from onelane.handlers.commands.tasks.views import Brief, brief

_TASKS_NAMED = 10
_MOST_READ_AT_ONCE = 5_000  # from the database
_NO_TALLY = Tally()
_UNHELD = (None, HoldKind.ISSUE)  # that one ends by itself
_MAY_BE_HELD = (*_UNHELD, HoldKind.MANUAL)
_UNFINISHED = (State.OPEN, State.LEASED)
_WHY_NONE = {
    "held": "any that match are finished or already held",
    "resumed": "none that match is on a hold that this ends",
    "approved": "none that match is waiting for approval",
    "cancelled": "any that match are finished, landing now, or in a chain that is running",
    "retried": "none that match has failed or is waiting to be tried again",
}


class StillHeld(Struct, frozen=True):
    id: str
    reason: str


class Changed(Result, frozen=True):
    action: str
    count: int
    tasks: list[Brief]  # the first few
    dry_run: bool
    may_land: list[str]  # chains for which it may have come too late: a lander was pushing them
    kept: int = 0  # held for reasons of their own, and so not resumed
    still_held: Sequence[StillHeld] = ()  # the first few of those

    def describe(self) -> Text:
        if self.kept:
            named = joined(
                dict.fromkeys(say("`{}` ({})", it.id, it.reason) for it in self.still_held)
            )
            kept = say(
                "Still held, for another reason: {}{}. Resume those by id, or with `--reason`.",
                *(named, ", and more" * (self.kept > len(self.still_held))),
            )
            return lines(self._summary(), kept)
        if not self.may_land:
            return self._summary()
        late = say(
            "It may be too late for {}, which a lander had begun to push. See `/allocate why {}`.",
            *(joined(say("`{}`", id) for id in self.may_land[:_TASKS_NAMED]), self.may_land[0]),
        )
        return lines(self._summary(), late)

    def _summary(self) -> Text:
        if not self.count:
            return say("No task was {}: {}.", self.action, _WHY_NONE[self.action])
        named = joined((task.describe() for task in self.tasks), "; ")
        rest = f"; and {self.count - len(self.tasks):,} more" * (self.count > len(self.tasks))
        action = f"Would have {self.action}" if self.dry_run else self.action.title()
        return say("{} {}: {}{}.", action, count(self.count, "task"), named, rest)

    def outcome(self) -> Outcome:
        return Outcome.OK if self.count else Outcome.NOTHING_TO_DO


class Choice(Filter, frozen=True, kw_only=True):
    ids: tuple[str, ...] = ()
    all: bool = False
    dry_run: bool = False


class _Plan(NamedTuple):
    action: str
    chosen: Sequence[Task]
    orders: Sequence[bulk.BulkOrder]
    pushed: Sequence[Task] = ()
    kept: Sequence[Task] = ()

    async def answer(self, txn: Transaction, *, dry_run: bool) -> Changed:
        shown = await lookup.by_id(txn, Task, _ids(self.chosen[:_TASKS_NAMED]))
        kept = self.kept[:_TASKS_NAMED]
        return Changed(
            action=self.action,
            count=len(self.chosen),
            tasks=[brief(txn, task) for task in shown.values()],
            dry_run=dry_run,
            may_land=[task.chain_id for task in self.pushed],
            kept=len(self.kept),
            still_held=tuple(StillHeld(it.chain_id, it.hold_reason or "") for it in kept),
        )


async def hold(
    txn: Transaction, actor: Actor, choice: Choice, reason: str = ""
) -> Changed | InTurns[Changed]:
    return await _make(txn, choice, partial(_plan_hold, actor, choice, reason))


async def resume(
    txn: Transaction, actor: Actor, choice: Choice, reason: str = ""
) -> Changed | InTurns[Changed]:
    return await _make(txn, choice, partial(_plan_resume, actor, choice, reason))


async def approve(
    txn: Transaction, actor: Actor, choice: Choice, commit: str | None = None
) -> Changed | InTurns[Changed]:
    return await _make(txn, choice, partial(_plan_approve, actor, choice, commit))


async def cancel(txn: Transaction, actor: Actor, choice: Choice) -> Changed | InTurns[Changed]:
    return await _make(txn, choice, partial(_plan_cancel, actor, choice))


async def retry(txn: Transaction, actor: Actor, choice: Choice) -> Changed | InTurns[Changed]:
    return await _make(txn, choice, partial(_plan_retry, actor, choice))


async def _make(
    txn: Transaction, choice: Choice, planner: Callable[[Transaction], Awaitable[_Plan]]
) -> Changed | InTurns[Changed]:
    async def plan(txn: Transaction) -> tuple[Sequence[bulk.BulkOrder], _Plan]:
        made = await planner(txn)
        return () if choice.dry_run else made.orders, made

    outcome = await bulk.make(txn, plan)
    if not isinstance(outcome, InTurns):
        return await outcome.answer(txn, dry_run=choice.dry_run)

    async def work(writer: Runner) -> Changed:
        made = await outcome.work(writer)
        return await writer.run(partial(made.answer, dry_run=choice.dry_run))

    return InTurns(work, only_reads=choice.dry_run)


async def _plan_hold(actor: Actor, choice: Choice, reason: str, txn: Transaction) -> _Plan:
    """A task's own hold outlasts its group's, whichever came first."""
    is_own, reason = bool(choice.ids and reason), reason.rstrip(".") or "no reason was given"
    found = await _select(txn, actor, choice, Held, lambda it: it.hold in _MAY_BE_HELD)
    chosen = [it for it in found if it.hold in _UNHELD or (is_own and not _tally(it).own_hold)]
    twice = [it for it in found if it.hold not in _UNHELD and it.hold_reason != reason]
    to_do = (
        orders.HoldTasks(_ids(chosen), actor.name, reason, is_own),
        orders.SetApart(_ids(twice if is_own or not choice.ids else ())),
    )
    return _Plan("held", chosen, to_do, pushed=[*filter(pushes.unconfirmed, chosen)])


async def _plan_resume(actor: Actor, choice: Choice, reason: str, txn: Transaction) -> _Plan:
    """Approving by filter takes `approve`, so that it cannot happen by accident."""
    kinds = {*HoldKind} - {HoldKind.LANDING} if choice.ids else {HoldKind.MANUAL, HoldKind.STALLED}

    def applies(task: Task) -> bool:
        return task.hold in kinds and reason.casefold() in (task.hold_reason or "").casefold()

    choice = replace(choice, all=True) if reason else choice
    chosen, kept = await _select(txn, actor, choice, Resumed, applies), list[Task]()
    if not (choice.ids or reason):
        has_group = not all(_tally(it).own_hold for it in chosen)

        def stays(task: Task) -> bool:
            return _tally(task).held_apart or (has_group and _tally(task).own_hold)

        if kept := [*filter(stays, chosen)]:
            chosen = [*filterfalse(stays, chosen)]
    to_do = orders.SetApart(_ids(kept)), orders.ReleaseTasks(_ids(chosen), actor.name)
    return _Plan("resumed", chosen, to_do, kept=kept)


async def _plan_approve(
    actor: Actor, choice: Choice, commit: str | None, txn: Transaction
) -> _Plan:
    kinds = (HoldKind.LANDING,) if commit else (HoldKind.APPROVAL, HoldKind.LANDING)
    chosen = await _select(txn, actor, choice, Resumed, lambda it: it.hold in kinds)
    if commit:
        for task in chosen:
            approvals.check(task, commit)
    return _Plan("approved", chosen, [orders.ReleaseTasks(_ids(chosen), actor.name)])


async def _plan_cancel(actor: Actor, choice: Choice, txn: Transaction) -> _Plan:
    state = txn.model[Allocator]
    chosen = await _select(txn, actor, choice, Cancelled, lambda it: True)
    if choice.state and State.LEASED not in choice.state and not choice.stage:
        # A chain is leased while any stage is. Half a cancellation would leave that one running.
        running = {state.tasks[id].chain for id in state.lease_of} - {None}
        chosen = [it for it in chosen if it.chain not in running]
    pushed = [*filter(pushes.unconfirmed, chosen)]
    for task in pushed if choice.ids else ():
        pushes.refuse_if_under_way(txn, task)
    if late := {it.chain_id for it in pushed if pushes.is_under_way(txn, it)}:
        chosen = [it for it in chosen if it.chain_id not in late]
    for task in chosen if actor.role < Role.ADMIN else ():
        if actor.role < Role.MEMBER and not holders.is_creator(actor, task):
            raise Forbidden("{} is not yours, and only a member may cancel it.", label(task))
        if lease := state.lease_of.get(task.id):
            try:
                holders.require_right_to_stop(txn, actor, task, lease)
            except Forbidden as refusal:
                raise Forbidden("{} `--state open` leaves it out.", refusal.text) from None
    ids = _ids(chosen)
    to_do = orders.StopWaiting(ids), orders.CancelTasks(ids, actor.name)
    return _Plan("cancelled", chosen, to_do, pushed=pushed)


async def _plan_retry(actor: Actor, choice: Choice, txn: Transaction) -> _Plan:
    chosen = await _select(txn, actor, choice, Retried, _gains_by_a_retry, (State.FAILED,))
    if later := await occurrences.superseded(txn, chosen):  # or two would be under way at once
        if choice.ids:
            old = next(it for it in chosen if it.id in later)
            raise Refusal(
                "{} is an earlier run of a schedule, and only the latest can be retried. "
                "See `/allocate show {}`.",
                *(label(old), later[old.id].task_id),
            )
        chosen = [it for it in chosen if it.id not in later]
    return _Plan("retried", chosen, [orders.RetryTasks(_ids(chosen), actor.name)])


def _ids(tasks: Sequence[Task]) -> list[int]:
    return [task.id for task in tasks]


def _tally(task: Task) -> Tally:
    return task.tally or _NO_TALLY


def _gains_by_a_retry(task: Task) -> bool:
    is_delayed = task.not_before is not None or task.hold is HoldKind.STALLED
    return not task.resident or is_delayed or task.attempts >= task.max_attempts


async def _select(
    txn: Transaction,
    actor: Actor,
    choice: Choice,
    event: type[TaskEvent],
    applies: Callable[[Task], bool],
    states: tuple[State, ...] = _UNFINISHED,
) -> list[Task]:
    found, state_of = dict[int, Task](), txn.model[Allocator].state_of
    possible = [state for state in State if event in lifecycle.TRANSITIONS[state]]

    def keep(tasks: Iterable[Task]) -> None:
        found.update((it.id, it) for it in tasks if choice.admits(it) and applies(it))
        if len(found) > portions.TASKS_PER_TURN and not choice.dry_run:
            bulk.require_turns(txn)

    if choice.ids:
        wanted = [state for state in choice.states(*State) if state in possible]
        for task in (await lookup.resolve(txn, actor.tenant, choice.ids)).values():
            keep(it for it in await lookup.covered_by(txn, task) if state_of(it) in wanted)
    elif choice != Choice(dry_run=choice.dry_run):
        scanned, read = [state for state in choice.states(*states) if state in possible], 0
        async for page in lookup.scan(txn, actor.tenant, scanned):
            keep(page.tasks)
            read += len(page.tasks)
            if read > _MOST_READ_AT_ONCE and not lookup.are_in_memory(scanned):
                bulk.require_turns(txn)
    else:
        raise Invalid("Say which tasks: give their ids, a filter such as `--project`, or `--all`.")
    return list(found.values())
