"""Buttons for a person who holds a lease."""

from typing import Literal

from onelane.bot.messaging.buttons import Button
from onelane.bot.tasks.rows import Lease, Task


def on_lease(task: Task, lease: Lease, *, once: bool = False) -> list[Button]:
    def button(label: str, verb: str, style: Literal["primary"] | None = None) -> Button:
        return Button(
            label, f"allocate {verb}", {"id": task.key}, lease=lease.id, once=once, style=style
        )

    finishing = [button("Done", "done", "primary"), button("Give back", "giveback")]
    return [button("Still on it", "renew"), *finishing] if lease.asked else finishing
