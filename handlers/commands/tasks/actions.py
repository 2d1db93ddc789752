"""What can be done to a chain as it stands, and which of that one person may do."""

from collections.abc import Sequence

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.tasks import chains, decisions, pushes
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.handlers.commands.tasks import holders

_REWRITE_THE_PROMPT = {"allocate answer", "allocate changes", "allocate edit", "allocate note"}


def offered(txn: Transaction, stages: Sequence[Task]) -> list[Button]:
    """For a surface that many people share. `stages` is a whole chain, or one task."""
    stage, whole = chains.current(stages), {"ids": stages[-1].key}
    if stage.state is State.DONE or pushes.is_under_way(txn, stage):
        return []
    if settling := decisions.buttons(stage):
        return settling
    if not stage.resident:
        return [Button("Retry", "allocate retry", whole, task=stage.key)]
    if stage.hold is HoldKind.MANUAL:
        resume = Button("Resume", "allocate resume", whole, style="primary", task=stage.key)
        return [resume, decisions.cancel_button(stage)]
    return [decisions.cancel_button(stage, "Stop")]


def allowed(txn: Transaction, actor: Actor, stages: Sequence[Task]) -> list[Button]:
    """What `offered` gives, with the lesser actions, less whatever this person would be refused."""
    stage, this = chains.current(stages), {"id": stages[-1].key}
    buttons = offered(txn, stages)
    if stage.resident and buttons:
        if stage.hold is None:
            buttons.append(Button("Hold", "allocate hold", {"ids": stages[-1].key}, task=stage.key))
        buttons.append(Button("Add a note", "allocate note", this, form="note", task=stage.key))
    if stage.state is not State.DONE:
        buttons.append(Button("Edit", "allocate edit", this, form="task"))
    return [it for it in buttons if may_press(txn, actor, stage, it)]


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
