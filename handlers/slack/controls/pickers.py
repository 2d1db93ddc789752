"""What a form's pickers offer as somebody types."""

import asyncio
from typing import Any

from slack_bolt.async_app import AsyncAck

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Task
from onelane.handlers.slack import kit
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.controls import forms
from onelane.handlers.slack.kit import Json
from onelane.handlers.slack.people import interacting

_OFFERED = 30
_TASKS_PER_SLICE = 10_000


class Pickers:
    def __init__(self, door: SlackDoor) -> None:
        self._door = door

    async def suggest(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        writer = self._door.writer
        actor = interacting(writer.policy, self._door.workspace, body)
        button = kit.unpacked(body["view"]["private_metadata"])
        words = body["value"].casefold().replace("`", " ").split()
        actor = await self._door.colleagues.vetted(writer.policy, actor)
        if actor.role is Role.READER:
            options = []
        elif body["action_id"] == "after":
            # Rows never change, so the search need not hold up the writer.
            tasks, hidden = await writer.decide(_unfinished, actor)
            options = await _tasks(tasks, hidden, actor, button, words)
        else:
            options = _lanes(await writer.decide(_known_lanes, actor, button), words)
        await ack(options=options)


def _unfinished(txn: Transaction, actor: Actor) -> tuple[list[Task], range]:
    state = txn.model[Allocator]
    return list(state.tasks.rows.values()), state.backlog.hidden(actor.tenant)


async def _tasks(
    tasks: list[Task], hidden: range, actor: Actor, button: Button, words: list[str]
) -> list[Json]:
    """Unfinished tasks with every word in their title or at the start of their id, newest first."""
    found: list[Task] = []
    while tasks and len(found) < _OFFERED:
        some = tasks[-_TASKS_PER_SLICE:][::-1]
        del tasks[-_TASKS_PER_SLICE:]
        for word in words:
            some = [t for t in some if word in t.title.casefold() or t.key.startswith(word)]
        visible = (t for t in some if t.tenant == actor.tenant and t.id not in hidden)
        found += (t for t in visible if t.key != button.arguments.get("id"))
        await asyncio.sleep(0)
    return [*map(forms.task_option, found[:_OFFERED])]


def _known_lanes(txn: Transaction, actor: Actor, button: Button) -> list[str]:
    holding = (lane.lane for lane in txn.model[Blockers].reporters_of[button.episode or 0])
    return list(dict.fromkeys([*holding, *txn.model[Allocator].pools[actor.tenant].fleet.named]))


def _lanes(known: list[str], words: list[str]) -> list[Json]:
    """A lane need not have spoken yet, so a name that was typed is offered too."""
    names = [name for name in known if all(word in name for word in words)][:_OFFERED]
    return [
        kit.option(name, name)
        for name in dict.fromkeys(names + (words if len(words) == 1 else []))
        if not name.startswith("@") and len(name) <= kit.LONGEST_OPTION
    ]
