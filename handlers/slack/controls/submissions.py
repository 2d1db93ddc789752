"""A submitted form runs its button's verb. What is wrong is shown on the field at fault."""

import re
import time
from collections.abc import Awaitable, Mapping
from typing import Any

from slack_bolt.async_app import AsyncAck

from onelane.bot.core import receipts
from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import Text, plain, say, shortened
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.presses import OutOfDate, Press
from onelane.handlers.slack import acknowledging, kit
from onelane.handlers.slack.blockers import heirs
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.controls import forms
from onelane.handlers.slack.crashes import crash_as_refusal
from onelane.handlers.slack.home.homes import Homes
from onelane.handlers.slack.kit import Json, Kit
from onelane.handlers.slack.markup import rendered
from onelane.handlers.slack.people import interacting
from onelane.handlers.slack.tasks import requests

_LONGEST_ERROR = 500
_WARNING = "warning"
_PROSE = ("title", "body", "notes", "text")
_PARTS_OF_A_FORM = ("type", "title", "submit", "close", "callback_id", "private_metadata")

_SENT_TWICE = say("That was already done: the form was sent twice.")


class Submissions:
    def __init__(self, door: SlackDoor, homes: Homes) -> None:
        self._door = door
        self._homes = homes

    async def handle(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        view = body["view"]
        actor = interacting(self._door.writer.policy, self._door.workspace, body)
        button, filled = kit.unpacked(view["private_metadata"]), _filled(view)
        if errors := _mistakes(button, filled):
            await self._refuse(ack, errors)
            return
        answers = _as_arguments(filled)
        if button.verb == "allocate edit":
            answers = forms.as_edit(answers, _as_arguments(_initial(view)))
            if not answers:
                await ack()
                return
        outcome = await acknowledging.in_time(self._run(Press(button, actor, answers), view["id"]))
        if not outcome.done():
            await self._conclude(ack, view, acknowledging.NOT_YET)
            acknowledging.start(self._follow_up(actor, outcome))
        elif isinstance(answer := outcome.result(), Refusal):
            if name := _at_fault(filled, answer):
                await self._refuse(ack, {name: answer.text})
            else:
                await self._refuse_whole(ack, view, answer.text)
        else:
            await self._conclude(ack, view, answer)

    async def _run(self, press: Press, view_id: str) -> Text | Refusal:
        account, key = press.actor.account, f"form {view_id}"
        try:
            with crash_as_refusal("form_failed", verb=press.button.verb):
                policy, verb = self._door.writer.policy, BY_SPELLING[press.button.verb]
                actor = await self._door.colleagues.vetted(policy, press.actor, verb)
                press = Press(press.button, actor, press.answers)
                await heirs.require_able(self._door, verb, press.answers)
                if press.button.verb == "allocate add":
                    press = await requests.by_form(self._door, press)
                once = receipts.once(account, key, press, lambda txn, result: rendered(result))
                answer = await self._door.writer.run(once) or _SENT_TWICE
        except Refusal as refusal:
            return refusal
        self._homes.refresh_now(account.removeprefix("@"))
        return answer

    async def _follow_up(self, actor: Actor, outcome: Awaitable[Text | Refusal]) -> None:
        answer = await outcome
        text = answer.text if isinstance(answer, Refusal) else answer
        await self._door.writer.decide(notices.answer, actor.address, text)

    async def _refuse(self, ack: AsyncAck, errors: Mapping[str, Text]) -> None:
        spoken = {
            name: shortened(plain(Text(self._door.voice.speak(text))), _LONGEST_ERROR)
            for name, text in errors.items()
        }
        await ack(response_action="errors", errors=spoken)

    async def _refuse_whole(self, ack: AsyncAck, view: Json, text: Text) -> None:
        """No field is at fault. Slack keeps what was typed, since the fields keep their ids."""
        warning = Kit(self._door.voice).section(say(":warning: {}", text)) | {"block_id": _WARNING}
        blocks = [warning, *(it for it in view["blocks"] if it.get("block_id") != _WARNING)]
        form = {name: view[name] for name in _PARTS_OF_A_FORM}
        await ack(response_action="update", view=form | {"blocks": blocks})

    async def _conclude(self, ack: AsyncAck, view: Json, text: Text) -> None:
        answer = kit.modal(view["title"]["text"], Kit(self._door.voice).paragraphs(text))
        await ack(response_action="update", view=answer)


def _filled(view: Json) -> dict[str, object]:
    """Every field, in order. An empty one is None."""
    state = view["state"]["values"]
    return {name: _content(state[name][name], "value", "selected") for name in _fields(view)}


def _initial(view: Json) -> dict[str, object]:
    return {name: _content(e, "initial_value", "initial") for name, e in _fields(view).items()}


def _fields(view: Json) -> dict[str, Json]:
    return {b["block_id"]: b["element"] for b in view["blocks"] if b["type"] == "input"}


def _content(element: Json, text_key: str, prefix: str) -> object:
    if user := element.get(f"{prefix}_user"):
        return f"@{user}"
    if option := element.get(f"{prefix}_option"):
        return option["value"]
    if options := element.get(f"{prefix}_options"):
        return True if element["type"] == "checkboxes" else [each["value"] for each in options]
    return (element.get(text_key) or "").strip() or None


def _as_arguments(fields: Mapping[str, object]) -> dict[str, object]:
    given = {name: value for name, value in fields.items() if value is not None}
    return {name.removesuffix(forms.OR_PERSON): value for name, value in given.items()}


def _mistakes(button: Button, filled: Mapping[str, object]) -> dict[str, Text]:
    """Each field is read as its verb will read it, so that all of their errors show together."""
    errors = {}
    for arg in (arg for arg in BY_SPELLING[button.verb].args if arg.name in filled):
        value, person = filled[arg.name], filled.get(arg.name + forms.OR_PERSON)
        if value and person:
            errors[arg.name] = say("Choose this or a person, not both.")
        elif value is None and not person and (arg.required or arg.name in ("title", "sha")):
            errors[arg.name] = say("This is needed. {}", arg.help)
        elif value is not None:
            try:
                read_value(arg._replace(positional=False), value, time.time())
            except Refusal as refusal:
                errors[arg.name] = Text(refusal.text.replace(arg.option, "This", 1))
    return errors


def _at_fault(filled: Mapping[str, object], refusal: Refusal) -> str | None:
    """The field that the refusal names, or one of whose values it quotes."""
    if isinstance(refusal, OutOfDate):
        return None
    said = plain(refusal.text)
    for name, value in filled.items():
        if name in _PROSE or value is None:
            continue  # a refusal quotes a title to say which task it means
        parts = value if isinstance(value, list) else re.split(r"[,\s]+", str(value))
        words = "|".join(map(re.escape, filter(None, parts)))
        if re.search(rf"^{name} |[`“](?:{words})[`”]|\bfor (?:{words}) with", said, re.IGNORECASE):
            return name
    return None
