"""Buttons for a person who holds a lease."""

from msgspec.structs import replace

from onelane.bot.messaging.buttons import Button
from onelane.bot.tasks.rows import Lease, Task
from onelane.bot.tasks.terms import Stage


def on_lease(task: Task, lease: Lease, *, once: bool = False) -> list[Button]:
    def button(label: str, verb: str, form: str | None = None) -> Button:
        arguments = {"id": task.key}
        return Button(label, f"allocate {verb}", arguments, lease=lease.id, once=once, form=form)

    if task.terms.stage is Stage.REVIEW:
        finishing = [button("Approve", "done"), button("Request changes", "changes", "changes")]
    elif task.chain and task.terms.stage is Stage.AUTHOR:  # the next stage needs to find the work
        finishing = [button("Done", "done", "finish")]
    else:
        finishing = [button("Done", "done"), button("Done, with a PR or notes", "done", "finish")]
    finishing[0] = replace(finishing[0], style="primary")
    asked = [button("Still on it", "renew")] if lease.asked else []
    return [*asked, *finishing, button("Give back", "giveback")]
