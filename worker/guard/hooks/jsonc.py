"""Reading and changing JSON that people keep: its comments, order and layout stay as they are."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*[\s\S]*?\*/|\A\ufeff")
_BEFORE_ITEM = re.compile(rf"[\s,]*(?P<item>(?:(?P<name>{_STRING})\s*:\s*)?)")


class _Item(NamedTuple):
    start: int  # of its name, if it has one
    value: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_blanked(text))


def comments(text: str) -> list[str]:
    return [it[0] for it in _STRING_OR_COMMENT.finditer(text) if it[0].startswith("/")]


def add(text: str, place: Place, value: object, name: str | None = None) -> str:
    """Append to the array at `place`, or with a `name` to the object there."""
    plain = _blanked(text)
    container = _find(plain, place)
    items = list(_items(plain, container).values())
    newline, step = _layout(text)
    outer = newline + step * len(place)
    label = "" if name is None else f"{json.dumps(name)}: "
    item = f"\n{label}{json.dumps(value, indent=step, ensure_ascii=False)}"
    item = item.replace("\n", outer + step)
    end = len(text[: container.end - 1].rstrip())  # past any comment on the last item
    if not items:
        closing = "" if "\n" in text[end : container.end] else outer
        return text[:end] + item + closing + text[end:]
    return f"{text[: items[-1].end]},{text[items[-1].end : end]}{item}{text[end:]}"


def replace(text: str, place: Place, value: object) -> str:
    item, (newline, step) = _find(_blanked(text), place), _layout(text)
    new = json.dumps(value, indent=step, ensure_ascii=False)
    return text[: item.value] + new.replace("\n", newline + step * len(place)) + text[item.end :]


def remove(text: str, place: Place) -> str:
    plain = _blanked(text)
    container, item = _find(plain, place[:-1]), _find(plain, place)
    start = len(text[: item.start].rstrip())
    is_after_a_comment = plain[start - 1] == " "
    if is_after_a_comment and text[item.end :].lstrip(" \t,")[:1] not in "\r\n":
        start = item.start  # the line break ends a comment, and must stay
    comma = plain.find(",", item.end, container.end)
    if comma >= 0:
        return text[:start] + text[item.end : comma] + text[comma + 1 :]
    comma = plain.rfind(",", container.value, item.start)
    before = text[:start] if comma < 0 else text[:comma] + text[comma + 1 : start]
    return before + text[item.end :]


def _layout(text: str) -> tuple[str, str]:
    """Its line ending, and one step of its indentation."""
    indented = re.search(r'\n([ \t]+)"', text)
    return "\r\n" if "\r\n" in text else "\n", indented[1] if indented else "  "


def _blanked(text: str) -> str:
    """With spaces for comments, so that positions are unchanged."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)


def _find(plain: str, place: Place) -> _Item:
    start = len(plain) - len(plain.lstrip())
    item = _Item(start, start, len(plain.rstrip()))
    for step in place:
        item = _items(plain, item)[step]
    return item


def _items(plain: str, container: _Item) -> dict[str | int, _Item]:
    items: dict[str | int, _Item] = {}
    end = container.value + 1
    while (found := _BEFORE_ITEM.match(plain, end)) and found.end() < container.end - 1:
        end = json.JSONDecoder().raw_decode(plain, found.end())[1]
        name = json.loads(found["name"]) if found["name"] else len(items)
        items.pop(name, None)  # of a repeated name, the last counts
        items[name] = _Item(found.start("item"), found.end(), end)
    return items
