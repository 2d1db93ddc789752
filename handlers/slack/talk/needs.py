"""What waits for the person who is speaking: saying so, and offering their words as an answer."""

from itertools import islice
from typing import Literal

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import Text, count, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.asking import decisions, inbox
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task
from onelane.handlers.commands.tasks.inbox import OpenDecisionList
from onelane.handlers.slack.home import blockers
from onelane.handlers.slack.markup import rendered
from onelane.handlers.slack.talk.answers import Response
from onelane.handlers.slack.talk.heard import Heard

_LONGEST_IN_A_BUTTON = 1_500  # bytes, of Slack's 2,000 characters
_MOST_NAMED = 5
_VERB_TAKING = {"text": "allocate answer", "notes": "allocate changes"}


def answer(txn: Transaction, actor: Actor, waiting: OpenDecisionList) -> Response:
    """All that Home puts first, with a button to open each of the first few."""
    state = txn.model[Allocator]
    me = state.pools[actor.tenant].fleet.named.get(actor.name)
    leases = state.held_by(me) if me else ()
    held = [state.tasks[it.task] for it in islice(leases, _MOST_NAMED)]
    others = [
        *(say("You hold {}.", label(it)) for it in held),
        *([say("`/allocate mine` lists the rest.")] if len(leases) > len(held) else []),
        *(say("`{}` is yours to fix.", it.title) for it in blockers.theirs(txn, actor)),
        *_alarms(txn, actor),
    ]
    opened = [(it.chain_id, it.task.title) for it in waiting.decisions]
    opened += [(it.key, it.title) for it in held]
    buttons = [
        *(it for project in waiting.projects[:1] for it in project.actions),
        *(
            Button(f"Open {shortened(title, 40)}", "allocate show", {"id": key}, reads=True)
            for key, title in opened[:_MOST_NAMED]
        ),
    ]
    words = lines(*others, rendered(waiting) if waiting.total else "")
    return Response(words or say("Nothing needs you."), buttons, shows_tasks=True)


def or_an_answer(txn: Transaction, heard: Heard, otherwise: Response) -> Response:
    """In a direct message, people answer a question under it rather than in its thread."""
    actor = heard.actor
    if not (heard.channel.startswith("D") and actor.is_person and actor.role >= Role.MEMBER):
        return otherwise
    asking = filter(decisions.takes_an_answer, inbox.held_for(txn, actor.tenant, actor.account))
    if (task := max(asking, key=lambda it: it.ready_at, default=None)) is None:
        return otherwise
    send = sending(task, "Send it as the answer", "text", heard.text)
    new = [replace(it, style=None) for it in otherwise.buttons if it.offer]
    opening = say("Is that your answer about {}? I have changed nothing yet.", label(task))
    return Response(lines(opening, decisions.reason(task)), [send, *new])


def sending(task: Task, words: str, argument: Literal["text", "notes"], text: str) -> Button:
    """The decision's own button that takes this argument, with its form filled in if that fits."""
    [button] = [it for it in decisions.buttons(task) if it.verb == _VERB_TAKING[argument]]
    if not fits(text):
        return button
    return replace(button, label=words, arguments=button.arguments | {argument: text}, form=None)


def fits(text: str) -> bool:
    return len(ascii(text)) <= _LONGEST_IN_A_BUTTON


def _alarms(txn: Transaction, actor: Actor) -> list[Text]:
    is_admin = actor.role is Role.ADMIN
    ours = txn.model[Outbox].alarms_for(None if is_admin else actor.tenant)
    is_told = ours and actor.role >= Role.MEMBER
    return [say("{} open: Home has them.", count(len(ours), "alarm"))] if is_told else []
