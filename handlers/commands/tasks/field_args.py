"""Each field of a task as an argument, which its type and its `Given` annotation decide."""

from enum import EnumType
from typing import get_origin

from onelane.bot.tasks.fields import FIELDS, Field
from onelane.bot.tasks.terms import Amounts
from onelane.handlers.commands.base.declare import Arg, Kind

_KINDS = {
    bool: Kind.FLAG,
    int: Kind.INTEGER,
    float: Kind.DOLLARS,
    tuple: Kind.WORDS,
    dict: Kind.PAIRS,
}


def _arg(field: Field) -> Arg:
    given, stored = field.given, field.type
    kind = _KINDS.get(dict if stored == Amounts else get_origin(stored) or stored)
    choices = tuple(map(str, stored)) if isinstance(stored, EnumType) else ()
    return Arg(
        field.name, kind or Kind(given.text), given.help, choices=choices, bounds=given.bounds
    )


FIELD_ARGS = {name: _arg(field) for name, field in FIELDS.items()}
CLEARABLE = tuple(name for name, field in FIELDS.items() if field.default in (None, ()))
