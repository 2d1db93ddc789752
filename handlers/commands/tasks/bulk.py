"""Hold, resume, approve, cancel and retry: by id, or by filter."""

from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import budgets, leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import approvals, graph, lifecycle, lookup, pushes
from onelane.bot.tasks.events import Cancelled, Held, Resumed, Retried, TaskEvent
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, State, Tally, Task
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.filters import Filter
from onelane.handlers.commands.tasks.views import Brief, brief

_TASKS_NAMED = 10
_NO_TALLY = Tally()
_UNFINISHED = (State.OPEN, State.LEASED)
_WHY_NONE = {
    "held": "any that match are finished or already held",
    "resumed": "none that match is on a hold that this ends",
    "approved": "none that match is waiting for approval",
    "cancelled": "any that match have already finished, or are landing now",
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


class _Selection(NamedTuple):
    chosen: list[Task]
    dry_run: bool

    @property
    def targets(self) -> Sequence[Task]:
        return () if self.dry_run else self.chosen

    def result(self, txn: Transaction, action: str, pushed: Sequence[Task] = ()) -> Changed:
        shown = [brief(txn, txn.latest(task)) for task in self.chosen[:_TASKS_NAMED]]
        return Changed(
            action=action,
            count=len(self.chosen),
            tasks=shown,
            dry_run=self.dry_run,
            may_land=[task.chain_id for task in pushed],
        )


async def hold(txn: Transaction, actor: Actor, choice: Choice, reason: str = "") -> Changed:
    """A task's own hold outlasts its group's, whichever came first."""
    is_own, reason = bool(choice.ids and reason), reason.rstrip(".") or "no reason was given"
    found = await _select(txn, actor, choice, Held, lambda it: it.hold in (None, HoldKind.MANUAL))
    twice = [it for it in found.targets if it.hold and it.hold_reason != reason]
    selection = found._replace(
        chosen=[it for it in found.chosen if not it.hold or (is_own and not _tally(it).own_hold)]
    )
    async for some in in_slices(selection.targets):
        for task in some:
            task = lifecycle.hold(txn, task, Held(task.id, actor.name, HoldKind.MANUAL, reason))
            if is_own:
                txn.update(task, tally=replace(_tally(task), own_hold=True))
    await _set_apart(txn, twice if is_own or not choice.ids else ())
    return selection.result(txn, "held", [*filter(pushes.unconfirmed, selection.chosen)])


async def resume(txn: Transaction, actor: Actor, choice: Choice, reason: str = "") -> Changed:
    """Approving by filter takes `approve`, so that it cannot happen by accident."""
    kinds = {*HoldKind} - {HoldKind.LANDING} if choice.ids else {HoldKind.MANUAL, HoldKind.STALLED}

    def applies(task: Task) -> bool:
        return task.hold in kinds and reason.casefold() in (task.hold_reason or "").casefold()

    choice = replace(choice, all=True) if reason else choice
    selection, kept = await _select(txn, actor, choice, Resumed, applies), list[Task]()
    if not (choice.ids or reason):
        has_group = not all(_tally(it).own_hold for it in selection.chosen)

        def stays(task: Task) -> bool:
            return _tally(task).held_apart or (has_group and _tally(task).own_hold)

        kept = [*filter(stays, selection.chosen)]
        selection = selection._replace(chosen=[*filterfalse(stays, selection.chosen)])
    await _set_apart(txn, () if choice.dry_run else kept)
    await _release(txn, actor, selection)
    named = [StillHeld(it.chain_id, it.hold_reason or "") for it in kept[:_TASKS_NAMED]]
    return replace(selection.result(txn, "resumed"), kept=len(kept), still_held=named)


async def approve(
    txn: Transaction, actor: Actor, choice: Choice, commit: str | None = None
) -> Changed:
    kinds = (HoldKind.LANDING,) if commit else (HoldKind.APPROVAL, HoldKind.LANDING)
    selection = await _select(txn, actor, choice, Resumed, lambda it: it.hold in kinds)
    if commit:
        for task in selection.chosen:
            approvals.check(task, commit)
    await _release(txn, actor, selection)
    return selection.result(txn, "approved")


async def cancel(txn: Transaction, actor: Actor, choice: Choice) -> Changed:
    state = txn.model[Allocator]
    selection = await _select(txn, actor, choice, Cancelled, lambda it: True)
    if choice.state and State.LEASED not in choice.state and not choice.stage:
        # A chain is leased while any stage is. Half a cancellation would leave that one running.
        running = {state.tasks[id].chain for id in state.lease_of} - {None}
        selection = selection._replace(
            chosen=[it for it in selection.chosen if it.chain not in running]
        )
    pushed = [*filter(pushes.unconfirmed, selection.chosen)]
    for task in pushed if choice.ids else ():
        pushes.refuse_if_under_way(txn, task)
    if late := {it.chain_id for it in pushed if pushes.is_under_way(txn, it)}:
        selection = selection._replace(
            chosen=[it for it in selection.chosen if it.chain_id not in late]
        )
    for task in selection.chosen if actor.role < Role.ADMIN else ():
        if actor.role < Role.MEMBER and not holders.is_creator(actor, task):
            raise Forbidden("{} is not yours, and only a member may cancel it.", label(task))
        if lease := state.lease_of.get(task.id):
            try:
                holders.require_right_to_stop(txn, actor, task, lease)
            except Forbidden as refusal:
                raise Forbidden("{} `--state open` leaves it out.", refusal.text) from None
    async for some in in_slices(selection.targets):
        for task in some:
            graph.stop_waiting(txn, task)  # or each would park others that are about to go too
    async for some in in_slices(selection.targets):
        for task in some:
            leases.cancel(txn, task, actor.name)
    return selection.result(txn, "cancelled", pushed)


async def retry(txn: Transaction, actor: Actor, choice: Choice) -> Changed:
    selection = await _select(txn, actor, choice, Retried, _gains_by_a_retry, (State.FAILED,))
    await lifecycle.retry(txn, selection.targets, actor.name)
    return selection.result(txn, "retried")


def _tally(task: Task) -> Tally:
    return task.tally or _NO_TALLY


async def _set_apart(txn: Transaction, tasks: Sequence[Task]) -> None:
    async for some in in_slices(tasks):
        for task in map(txn.latest, some):
            txn.ensure(task, tally=replace(_tally(task), held_apart=True))


def _gains_by_a_retry(task: Task) -> bool:
    is_delayed = task.not_before is not None or task.hold is HoldKind.STALLED
    return not task.resident or is_delayed or task.attempts >= task.max_attempts


async def _release(txn: Transaction, actor: Actor, selection: _Selection) -> None:
    async for some in in_slices(selection.targets):
        for task in some:
            if task.hold is HoldKind.LANDING:
                approvals.grant(txn, task)
            elif task.hold is HoldKind.BUDGET:
                await budgets.go_on(txn, task, actor.name)
            if task.hold is HoldKind.APPROVAL:
                await approvals.admit(txn, task, actor.name)
            else:
                lifecycle.release(txn, task, actor.name)


async def _select(
    txn: Transaction,
    actor: Actor,
    choice: Choice,
    event: type[TaskEvent],
    applies: Callable[[Task], bool],
    states: tuple[State, ...] = _UNFINISHED,
) -> _Selection:
    found, state_of = dict[int, Task](), txn.model[Allocator].state_of
    possible = [state for state in State if event in lifecycle.TRANSITIONS[state]]
    if choice.ids:
        for task in (await lookup.resolve(txn, actor.tenant, choice.ids)).values():
            for stage in await lookup.covered_by(txn, task):
                state = state_of(stage)
                if state in possible and state in choice.states(*State) and choice.admits(stage):
                    found[stage.id] = stage
    elif choice != Choice(dry_run=choice.dry_run):
        scanned = [state for state in choice.states(*states) if state in possible]
        async for page in lookup.scan(txn, actor.tenant, scanned):
            found.update((task.id, task) for task in page.tasks if choice.admits(task))
    else:
        raise Invalid("Say which tasks: give their ids, a filter such as `--project`, or `--all`.")
    return _Selection([task for task in found.values() if applies(task)], choice.dry_run)
