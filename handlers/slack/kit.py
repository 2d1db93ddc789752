"""Block Kit, built so that it is always within Slack's limits and users' text stays text."""

from collections.abc import Sequence
from typing import Any

import msgspec

from onelane.bot.core.text import Text, shortened
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks
from onelane.handlers.slack.markup import LONGEST_POST, Voice

Json = dict[str, Any]

PRESS = "press:"  # the start of every button's action id
LONGEST_TEXT = 3_000
LONGEST_OPTION = 150

_LONGEST_FIELD = 2_000
_MOST_PARAGRAPHS = 10


class Kit:
    def __init__(self, voice: Voice, *, in_thread: bool = False) -> None:
        self._voice = voice
        self._in_thread = in_thread

    def message(
        self, text: Text, buttons: Sequence[Button] = (), limit: int = LONGEST_POST
    ) -> Json:
        spoken = {"text": self._voice.speak(text, in_thread=self._in_thread, limit=limit)}
        return spoken | ({"blocks": [*self.paragraphs(text), *actions(buttons)]} if buttons else {})

    def section(self, text: Text, beside: Button | None = None) -> Json:
        accessory = {"accessory": _button(beside)} if beside else {}
        return {"type": "section", "text": self._mrkdwn(text)} | accessory

    def paragraphs(self, text: Text) -> Blocks:
        """Sections for text of any length, divided between lines."""
        parts: list[str] = []
        for line in text.split("\n"):
            # Half, which leaves room for commands to be respelled.
            is_full = not parts or len(parts[-1]) + len(line) > LONGEST_TEXT // 2
            if line and is_full and len(parts) < _MOST_PARAGRAPHS:
                parts.append(line)
            elif parts:
                parts[-1] += f"\n{line}"
        return [self.section(Text(part)) for part in parts]

    def fields(self, *texts: Text) -> Json:
        return {"type": "section", "fields": [self._mrkdwn(text, _LONGEST_FIELD) for text in texts]}

    def context(self, text: Text) -> Json:
        return {"type": "context", "elements": [self._mrkdwn(text)]}

    def _mrkdwn(self, text: Text, limit: int = LONGEST_TEXT) -> Json:
        spoken = self._voice.speak(text, in_thread=self._in_thread, limit=limit)
        # Without `verbatim`, Slack would turn a typed "@here" into a ping.
        return {"type": "mrkdwn", "text": spoken, "verbatim": True}


def label(text: str, limit: int = 75) -> Json:
    return {"type": "plain_text", "text": shortened(text, limit), "emoji": False}


def header(text: str) -> Json:
    return {"type": "header", "text": label(text, 150)}


def option(text: str, value: str) -> Json:
    return {"text": label(text), "value": value}


def actions(buttons: Sequence[Button]) -> Blocks:
    return [{"type": "actions", "elements": [*map(_button, buttons)]}] if buttons else []


def field(name: str, title: str, element: Json, hint: str = "", *, optional: bool = True) -> Json:
    """An input, named for the argument that it fills."""
    block = {"type": "input", "block_id": name, "label": label(title), "optional": optional}
    hinted = {"hint": label(hint, _LONGEST_FIELD)} if hint else {}
    return block | hinted | {"element": element | {"action_id": name}}


def text_box(initial: str = "", *, max_length: int | None = None, multiline: bool = False) -> Json:
    given = {"initial_value": initial, "max_length": max_length, "multiline": multiline}
    return {"type": "plain_text_input"} | {name: it for name, it in given.items() if it}


def modal(title: str, blocks: Blocks) -> Json:
    return {"type": "modal", "title": label(title, 24), "close": label("Close"), "blocks": blocks}


def packed(button: Button) -> str:
    return msgspec.json.encode(button).decode()


def unpacked(value: str) -> Button:
    return msgspec.json.decode(value, type=Button)


def _button(button: Button) -> Json:
    element = {"type": "button", "text": label(button.label), "value": packed(button)}
    element["action_id"] = PRESS + button.label
    if button.confirm:
        element["confirm"] = {
            "title": label(f"{button.label}?"),
            "text": label(button.confirm, 300),
            "confirm": label(button.label, 30),
            "deny": label("Cancel"),
        }
    return element | ({"style": button.style} if button.style else {})
