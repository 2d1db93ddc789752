"""Adding, finding, pausing and resuming schedules."""

import secrets

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound, TooLarge
from onelane.bot.core.text import Text
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules import standing
from onelane.bot.schedules.recurrence import Recurrence
from onelane.bot.schedules.rows import Schedule, Schedules
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.lookup import SCHEDULE_PREFIX
from onelane.bot.tasks.rows import HoldKind, Task

MOST_IN_A_TENANT = 20_000
MOST_FOR_A_NON_MEMBER = 5


def require_room(txn: Transaction, actor: Actor, more: int = 1) -> None:
    state = txn.model[Schedules]
    if actor.is_run:
        raise Forbidden(
            "A command that Onelane runs may not add a schedule, which would outlast the bound on "
            "its follow-ups. Add one task with `--at`, or ask a person."
        )
    if len(state.of_tenant[actor.tenant]) + more > MOST_IN_A_TENANT:
        raise TooLarge("The limit is {} schedules. Remove some first.", f"{MOST_IN_A_TENANT:,}")
    own = len(state.of_owner[actor.tenant, actor.account])
    if actor.role < Role.MEMBER and own + more > MOST_FOR_A_NON_MEMBER:
        raise Forbidden("Only members may have more than {} schedules.", MOST_FOR_A_NON_MEMBER)


def add(
    txn: Transaction,
    actor: Actor,
    draft: Task,
    stages: tuple[str, ...],
    recurrence: Recurrence,
    key: str | None = None,
) -> Schedule:
    require_room(txn, actor)
    while key is None or (actor.tenant, key) in txn.model[Schedules].named:
        key = SCHEDULE_PREFIX + secrets.token_hex(4)
    if draft.hold is HoldKind.APPROVAL:  # which is judged afresh for each occurrence
        draft = replace(draft, hold=None, hold_reason=None)
    id, first = txn.next_id(Schedule), recurrence.after(txn.now - 1)
    owner = _lasting(actor)
    return txn.insert(
        Schedule(id, key, actor.tenant, owner, draft, stages, recurrence, txn.now, first)
    )


def find(txn: Transaction, tenant: str, name: str) -> Schedule:
    """By its id, or by enough of the start of that."""
    state = txn.model[Schedules]
    if exact := state.named.get((tenant, name)):
        return exact
    start = SCHEDULE_PREFIX + name.removeprefix(SCHEDULE_PREFIX)
    found = [it for it in state.of_tenant[tenant] if it.key.startswith(start)]
    if not found or start == SCHEDULE_PREFIX:
        raise NotFound("No schedule has the id `{}`. `/allocate schedule list` shows them.", name)
    if len(found) > 1:
        raise Invalid("`{}` is ambiguous. Type more of the id.", name)
    return found[0]


def plan(txn: Transaction, schedule: Schedule) -> Schedule:
    """Whatever was missed is passed over, and no time comes twice, even if the clock goes back."""
    since = max(txn.now, schedule.last.due_at if schedule.last else 0)
    next_at = schedule.recurrence.after(since)
    return txn.update(schedule, planned_at=txn.now, next_at=next_at, pause_reason=None)


def pause(txn: Transaction, schedule: Schedule, reason: Text) -> Schedule:
    return txn.update(schedule, next_at=None, pause_reason=str(reason))


def resume(txn: Transaction, schedule: Schedule, actor: Actor) -> Schedule:
    """Whoever resumes one that its owner may no longer run becomes its owner."""
    txn.model[Allocator].clearance(actor).require_for(schedule.draft)
    try:
        standing.owner_of(txn, schedule)
    except Forbidden:
        draft = replace(schedule.draft, creator=actor.name)
        schedule = txn.update(schedule, owner=_lasting(actor), draft=draft)
    if schedule.next_at is not None:
        return schedule
    last = schedule.last and replace(schedule.last, is_excused=True)
    return plan(txn, txn.update(schedule, last=last))


def _lasting(actor: Actor) -> Actor:
    """Each occurrence has a thread of its own, in the channel where it was asked for."""
    address = actor.address and Address(actor.address.user, actor.address.channel)
    return replace(actor, address=address)
