"""Buttons and the message shortcut. Only the person who clicked sees the answer."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import structlog
from msgspec.structs import replace
from slack_bolt.async_app import AsyncAck

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.errors import Forbidden, Refusal, Stale
from onelane.bot.core.text import Text, permalink, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button, SourceMessage
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import State
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.presses import OutOfDate, Press
from onelane.handlers.commands.tasks import actions
from onelane.handlers.commands.tasks.reading import Shown
from onelane.handlers.slack import acknowledging, kit, profiles
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.controls import forms
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.home.homes import Homes
from onelane.handlers.slack.kit import Json, Kit
from onelane.handlers.slack.markup import rendered, typed
from onelane.handlers.slack.people import interacting
from onelane.handlers.slack.postman import respond
from onelane.handlers.slack.tasks import requests

log = structlog.get_logger()


class _Answer(NamedTuple):
    text: Text
    buttons: Sequence[Button] = ()
    refusal: Refusal | None = None


class Clicks:
    def __init__(self, door: SlackDoor, homes: Homes) -> None:
        self._door = door
        self._homes = homes
        self._kit = Kit(door.voice)

    async def pressed(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await acknowledging.in_time(self._press(body, kit.unpacked(body["actions"][0]["value"])))
        await ack()

    async def shortcut(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await acknowledging.in_time(self._make_a_task(body))
        await ack()

    async def _make_a_task(self, body: Json) -> None:
        message, channel = body["message"], body["channel"]["id"]
        url = permalink(self._door.workspace.url, channel, message["ts"])
        if thread := message.get("thread_ts"):
            url += f"?thread_ts={thread}"
        origin = SourceMessage(Address(None, channel, thread or message["ts"]), message["ts"])
        text = await profiles.with_names(self._door, typed(message.get("text", "")))
        await self._ask(body, forms.from_message(text, url, origin))

    async def _press(self, body: Json, button: Button) -> None:
        writer, actor = self._door.writer, self._actor(body)
        try:
            with crash_as_refusal("press_failed", verb=button.verb):
                verb = BY_SPELLING[button.verb]
                actor = await self._door.colleagues.vetted(writer.policy, actor, verb)
                if button.form:
                    form = await writer.run(partial(forms.draw, self._kit, button, actor))
                    await self._ask(body, form)
                    return
                if button.offer:
                    await requests.by_offer(self._door, button, actor, body["message"]["ts"])
                    return
                result = await writer.run(Press(button, actor))
                answer = _Answer(rendered(result))
                if isinstance(result, Shown):
                    steps = await writer.run(partial(_next_steps, shown=result, actor=actor))
                    answer = answer._replace(buttons=steps)
        except Refusal as refusal:
            answer = _Answer(refusal.text, _overrule(button, actor, refusal), refusal)
        await self._answer(body, button, answer)

    async def _answer(self, body: Json, button: Button, answer: _Answer) -> None:
        user, view = body["user"]["id"], body.get("view", {})
        is_done = answer.refusal is None and not button.reads
        if view and not button.reads and self._actor(body).role > Role.READER:
            self._homes.show(user, answer.text if is_done else None)
        if is_done and button.task and "message" in body:
            return  # the message is about to say so itself
        try:
            if url := body.get("response_url"):
                settles = button.once and (is_done or isinstance(answer.refusal, OutOfDate))
                address = self._actor(body).address
                thread_ts = address.thread_ts if address and not settles else None
                words = Kit(self._door.voice, in_thread=thread_ts is not None)
                message = words.message(answer.text, answer.buttons)
                message |= {"thread_ts": thread_ts} if thread_ts else {}
                if settles:
                    message["blocks"] = self._settled(body.get("message", {}), answer.text)
                await respond(self._door.session, url, message, replacing=settles)
            elif view.get("type") == "modal" or not is_done:
                blocks = [*self._kit.paragraphs(answer.text), *kit.actions(answer.buttons)]
                title = "Nothing changed" if answer.refusal else button.label
                await self._open(body, kit.modal(title, blocks))
        except CallFailed as failure:
            await self._tell(body, answer.text, failure)

    def _settled(self, question: Json, outcome: Text) -> list[Json]:
        kept = [block for block in question.get("blocks", ()) if block["type"] == "section"]
        return [*kept, self._kit.context(outcome)]

    async def _ask(self, body: Json, form: Json) -> None:
        try:
            await self._open(body, form)
        except CallFailed as failure:
            await self._tell(body, say("The form did not open in time. Try again."), failure)

    async def _open(self, body: Json, modal: Json) -> None:
        web, view = self._door.web, body.get("view", {})
        if view.get("type") == "modal":
            await checked(web.views_update(view_id=view["id"], view=modal))
        else:
            await checked(web.views_open(trigger_id=body["trigger_id"], view=modal))

    async def _tell(self, body: Json, text: Text, failure: CallFailed) -> None:
        log.warning("click_not_answered", error=failure.error)
        await self._door.writer.decide(notices.answer, self._actor(body).address, text)

    def _actor(self, body: Json) -> Actor:
        return interacting(self._door.writer.policy, self._door.workspace, body)


def _overrule(button: Button, actor: Actor, refusal: Refusal) -> list[Button]:
    """An admin who may not release somebody else's blocker is offered `--force`."""
    is_not_theirs = type(refusal) in (Forbidden, Stale) and button.fence is not None
    if not (button.verb.endswith(" release") and is_not_theirs and actor.role >= Role.ADMIN):
        return []
    forced = button.arguments | {"force": True}
    label, confirm = "Take it from them", "Its owner is told to stop."
    return [
        replace(button, label=label, arguments=forced, style="danger", confirm=confirm, once=True)
    ]


async def _next_steps(txn: Transaction, shown: Shown, actor: Actor) -> list[Button]:
    """Only what this person may do, so that nobody fills in a form in order to be refused."""
    if shown.state is State.DONE:
        return []
    task = await lookup.task_named(txn, actor.tenant, shown.id)
    why = Button("Why?", "allocate why", {"id": shown.id}, reads=True)
    return [*actions.allowed(txn, actor, await lookup.covered_by(txn, task)), why]
