"""A verb's arguments as JSON Schema, for OpenAPI and MCP."""

from collections.abc import Iterable
from typing import Any

from onelane.handlers.commands.agents.declarations import RESULT
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.values import (
    LONGEST_LINE,
    LONGEST_TEXT,
    LONGEST_WORD,
    MOST_WORDS,
)
from onelane.handlers.commands.tasks.declarations import ADD

Schema = dict[str, Any]

_WORD: Schema = {"type": "string", "minLength": 1, "maxLength": LONGEST_WORD}
_BY_KIND: dict[Kind, Schema] = {
    Kind.FLAG: {"type": "boolean"},
    Kind.DOLLARS: {"type": "number", "examples": [2.5]},
    Kind.WORD: _WORD,
    Kind.NAME: _WORD,
    Kind.LINE: {"type": "string", "minLength": 1, "maxLength": LONGEST_LINE},
    Kind.TEXT: {"type": "string", "maxLength": LONGEST_TEXT},
    Kind.PAIRS: {"type": "object"},
    Kind.DATA: {},
    Kind.SHA: {"type": "string", "examples": ["cc7f32224"]},
    Kind.PULL: {"type": ["integer", "string"], "examples": [42]},
    Kind.URL: {"type": "string", "format": "uri"},
    Kind.TIME: {"type": "string", "examples": ["2h"]},
    Kind.WHEN: _WORD | {"examples": ["2h"]},
    Kind.SPAN: {"type": "string", "examples": ["30m"]},
    Kind.TS: {"type": "string", "examples": ["1800000000.000100"]},
}


def object_of(args: Iterable[Arg]) -> Schema:
    args = list(args)
    return {
        "type": "object",
        "properties": {arg.name: value_of(arg) | {"description": arg.help} for arg in args},
        "required": [arg.name for arg in args if arg.required],
        "additionalProperties": False,
    }


def value_of(arg: Arg) -> Schema:
    if arg.kind is Kind.INTEGER:
        return {"type": "integer", "minimum": arg.bounds[0], "maximum": arg.bounds[1]}
    if arg.kind is Kind.DATA and arg.name in _ITEMS:
        return {"type": "array", "items": _ITEMS[arg.name]}
    choice = {"type": "string", "enum": list(arg.choices)} if arg.choices else None
    if arg.kind is Kind.WORDS:
        return {"type": "array", "items": choice or _WORD, "maxItems": MOST_WORDS}
    return choice or _BY_KIND[arg.kind]


_ITEMS: dict[str, Schema] = {
    "tasks": object_of(ADD),
    "records": {"type": "object"},
    "results": object_of(RESULT),
    "known": {"type": "integer"},
    "active": {"type": "integer"},
}
