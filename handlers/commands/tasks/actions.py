"""What can be done to a chain as it stands, and which of that one person may do."""

from collections.abc import Sequence

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.tasks import chains, pushes
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.handlers.commands.tasks import holders

_REWRITE_THE_PROMPT = {"allocate answer", "allocate changes", "allocate edit", "allocate note"}


def offered(txn: Transaction, stages: Sequence[Task]) -> list[Button]:
    """For a surface that many people share. `stages` is a whole chain, or one task."""
    stage, whole = chains.current(stages), {"ids": stages[-1].key}
    if stage.state is State.DONE or pushes.is_under_way(txn, stage):
        return []
    if not stage.resident:
        usual = [Button("Retry", "allocate retry", whole)]
    elif stage.hold is HoldKind.MANUAL:
        resume = Button("Resume", "allocate resume", whole, style="primary")
        usual = [resume, decisions.cancel_button(stage)]
    else:
        usual = [decisions.cancel_button(stage, "Stop")]
    return decisions.buttons(stage) or [decisions.bound(it, stage) for it in usual]


def allowed(txn: Transaction, actor: Actor, stages: Sequence[Task]) -> list[Button]:
    """What `offered` gives, with the lesser actions, less whatever this person would be refused."""
    stage = chains.current(stages)
    return [it for it in _possible(txn, stages) if may_press(txn, actor, stage, it)]


def is_current(txn: Transaction, stages: Sequence[Task], button: Button) -> bool:
    """Whether a button that was drawn for one of these stages still means what it did."""
    if button.decision is not None:
        return any(
            (it.key, decisions.mark_of(it)) == (button.task, button.decision) for it in stages
        )
    if button.verb == "allocate cancel":
        return any(it.resident for it in stages)
    is_retry = button.verb == "allocate retry"  # anything else could settle a decision unseen
    return any(
        it.verb == button.verb and (is_retry or not it.decision) for it in _possible(txn, stages)
    )


def _possible(txn: Transaction, stages: Sequence[Task]) -> list[Button]:
    stage, key, lesser = chains.current(stages), stages[-1].key, []
    if stage.resident and stage.hold is None:
        lesser.append(Button("Hold", "allocate hold", {"ids": key}))
    if stage.resident:
        lesser.append(Button("Add a note", "allocate note", {"id": key}, form="note"))
    if stage.state is not State.DONE:
        lesser.append(Button("Edit", "allocate edit", {"id": key}, form="task"))
    return [*offered(txn, stages), *(decisions.bound(it, stage) for it in lesser)]


def may_press(txn: Transaction, actor: Actor, stage: Task, button: Button) -> bool:
    try:
        require_right(txn, actor, stage, button)
    except Forbidden:
        return False
    return True


def require_right(txn: Transaction, actor: Actor, stage: Task, button: Button) -> None:
    """The verb has the last word. This spares a person a button or a form that it would refuse."""
    is_cancelling = button.verb == "allocate cancel"
    least = Role.REPORTER if is_cancelling and holders.is_creator(actor, stage) else Role.MEMBER
    if actor.role < least or (actor.tenant != stage.tenant and actor.role < Role.ADMIN):
        raise Forbidden("That is for members. Ask an admin to add you to ONELANE_MEMBERS.")
    if button.verb in _REWRITE_THE_PROMPT:
        holders.clearance(txn, actor).require_for(stage)
    if is_cancelling and (lease := txn.model[Backlog].lease_of.get(stage.id)):
        holders.require_right_to_stop(txn, actor, stage, lease)
