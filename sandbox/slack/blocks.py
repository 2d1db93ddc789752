"""Block Kit's limits. Each check returns what Slack would object to, and nothing if all is well."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from onelane.sandbox.slack.model import Json, SlackError, objects

MESSAGE_BLOCKS = 50
VIEW_BLOCKS = 100
VIEW_BYTES = 250_000


@dataclass(frozen=True)
class Shape:
    """The fields that an object needs, and the greatest length of each that has one."""

    required: str = ""
    limits: dict[str, int] = field(default_factory=dict)
    plain: str = ""
    """Fields that must be plain_text objects."""


_BLOCKS = {
    "actions": Shape("elements", {"elements": 25}),
    "context": Shape("elements", {"elements": 10}),
    "divider": Shape(),
    "header": Shape("text", {"text": 150}, plain="text"),
    "image": Shape("alt_text", {"alt_text": 2000, "image_url": 3000}),
    "input": Shape("label element", {"label": 2000, "hint": 2000}, plain="label hint"),
    "markdown": Shape("text", {"text": 12_000}),
    "rich_text": Shape("elements"),
    "section": Shape(limits={"text": 3000, "fields": 10}),
}
_SELECTS = {
    f"{multi}{source}_select": Shape(limits={"options": 100, "option_groups": 100})
    for multi in ("", "multi_")
    for source in ("static", "external", "users", "conversations", "channels")
}
_INPUTS = "datepicker datetimepicker timepicker number_input url_text_input email_text_input"
_ELEMENTS = {
    **_SELECTS,
    **dict.fromkeys(_INPUTS.split(), Shape()),
    "button": Shape("text", {"text": 75, "value": 2000, "url": 3000}, plain="text"),
    "checkboxes": Shape("options", {"options": 10}),
    "image": _BLOCKS["image"],
    "mrkdwn": Shape("text", {"text": 3000}),
    "overflow": Shape("options", {"options": 5}),
    "plain_text": Shape("text", {"text": 3000}),
    "plain_text_input": Shape(limits={"initial_value": 3000}),
    "radio_buttons": Shape("options", {"options": 10}),
}
_EVERYWHERE = {"block_id": 255, "action_id": 255, "placeholder": 150}
_OPTION = Shape("text value", {"text": 75, "value": 150, "description": 75})
_CONFIRM = Shape("title text confirm deny", {"title": 100, "text": 300, "confirm": 30, "deny": 30})
_VIEW_LIMITS = {"private_metadata": 3000, "callback_id": 255, "external_id": 255}
_VIEWS = {
    "home": Shape(limits=_VIEW_LIMITS),
    "modal": Shape(
        "title", _VIEW_LIMITS | {"title": 24, "submit": 24, "close": 24}, "title submit close"
    ),
}


def block_problems(blocks: object, limit: int = MESSAGE_BLOCKS) -> list[str]:
    if not isinstance(blocks, list):
        return ["blocks: must be a list"]
    problems = [f"blocks: {len(blocks)} is over {limit}"] if len(blocks) > limit else []
    for index, block in enumerate(blocks):
        problems += _block(block, f"blocks/{index}")
    return [*problems, *_repeats(blocks, "block_id", "blocks")]


def view_problems(view: Json) -> list[str]:
    problems = [*_typed(view, _VIEWS, "view"), *block_problems(view.get("blocks"), VIEW_BLOCKS)]
    has_input = any(node.get("type") == "input" for node in objects(view))
    if has_input and view.get("type") == "modal" and "submit" not in view:
        problems.append("view/submit: a modal with inputs needs one")
    if too_large(view):
        problems.append(f"view: over {VIEW_BYTES} bytes")
    return problems


def option_problems(answer: Json) -> list[str]:
    """Check an app's answer to `block_suggestion`."""
    return list(_element(answer | {"type": "external_select"}, "answer"))


def too_large(view: Json) -> bool:
    return len(json.dumps(view, ensure_ascii=False).encode()) > VIEW_BYTES


def refuse(problems: list[str], error: str) -> None:
    if problems:
        raise SlackError(error, {"response_metadata": {"messages": problems}})


def with_ids(blocks: list[Json]) -> list[Json]:
    """Slack names each block that came without a name."""
    return [{"block_id": f"auto{index}"} | block for index, block in enumerate(blocks)]


def _block(block: Any, path: str) -> Iterator[str]:
    if problems := list(_typed(block, _BLOCKS, path)):
        yield from problems
        return
    if block["type"] in ("rich_text", "markdown"):
        return
    if block["type"] == "section" and not (block.get("text") or block.get("fields")):
        yield f"{path}: needs text or fields"
    for key in ("text", "accessory", "element", "label", "hint"):
        if key in block:
            yield from _element(block[key], f"{path}/{key}")
    for key in ("elements", "fields"):
        for index, element in enumerate(block.get(key, [])):
            yield from _element(element, f"{path}/{key}/{index}")
            if key == "fields" and _length(element) > 2000:
                yield f"{path}/fields/{index}: {_length(element)} is over 2000"
    yield from _repeats(block, "action_id", path)


def _element(element: Any, path: str) -> Iterator[str]:
    if problems := list(_typed(element, _ELEMENTS, path)):
        yield from problems
        return
    if element.get("style", "primary") not in ("primary", "danger"):
        yield f"{path}/style: must be primary or danger"
    if "confirm" in element:
        yield from _shaped(element["confirm"], _CONFIRM, f"{path}/confirm")
    for group in (element, *element.get("option_groups", [])):
        for key in ("options", "initial_options"):
            for index, option in enumerate(group.get(key, [])):
                yield from _shaped(option, _OPTION, f"{path}/{key}/{index}")


def _typed(node: object, shapes: dict[str, Shape], path: str) -> Iterator[str]:
    if isinstance(node, dict) and node.get("type") in shapes:
        yield from _shaped(node, shapes[node["type"]], path)
    else:
        yield f"{path}: unsupported type"


def _shaped(node: Json, shape: Shape, path: str) -> Iterator[str]:
    yield from (f"{path}/{key}: missing" for key in shape.required.split() if key not in node)
    yield from (f"{path}/{key}: null" for key, value in node.items() if value is None)
    for key, limit in (_EVERYWHERE | shape.limits).items():
        if key not in node:
            continue
        if (length := _length(node[key])) > limit:
            yield f"{path}/{key}: {length} is over {limit}"
        elif not length and key not in (*_VIEW_LIMITS, "initial_value", "options"):
            yield f"{path}/{key}: empty, or of the wrong type"
    for key in (*shape.plain.split(), "placeholder"):
        value = node.get(key, {"type": "plain_text"})
        if not isinstance(value, dict) or value.get("type") != "plain_text":
            yield f"{path}/{key}: must be plain_text"


def _length(value: object) -> int:
    if isinstance(value, dict):
        return _length(value.get("text"))
    return len(value) if isinstance(value, str | list) else 0


def _repeats(tree: object, key: str, path: str) -> Iterator[str]:
    counts = Counter(node[key] for node in objects(tree) if key in node)
    yield from (f"{path}: {key} {name!r} is repeated" for name, n in counts.items() if n > 1)
