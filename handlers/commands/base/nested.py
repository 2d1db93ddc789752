"""Reading the lists and objects inside an argument, within limits."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from onelane.bot.core.errors import Invalid, Refusal, TooLarge
from onelane.bot.core.text import shortened
from onelane.bot.tasks.terms import Amounts
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.values import LONGEST_TEXT, read_value

_MOST_NAMES = 200
_DEEPEST_JSON = 32
_INTEGER, _WORD = Kind.INTEGER, Kind.WORD
_AMOUNT = Arg("resources", Kind.INTEGER, "", bounds=(0, 2**53))
_RESOURCE = Arg("resources", Kind.WORD, "")


def sorted_names(field: str, given: Sequence[Any]) -> tuple[Any, ...]:
    if len(given) > _MOST_NAMES:
        raise TooLarge("{} has {} items; the limit is {}.", field, len(given), _MOST_NAMES)
    return tuple(sorted(given))


def amounts(pairs: Mapping[str, Any]) -> Amounts:
    read = {read_value(_RESOURCE, k, 0): read_value(_AMOUNT, v, 0) for k, v in pairs.items()}
    return sorted_names("resources", list(read.items()))


def storable(field: str, data: dict[str, Any] | None) -> dict[str, Any] | None:
    if not data:
        return None
    level: list[Any] = [data]
    for _ in range(_DEEPEST_JSON):
        nested = (it.values() if isinstance(it, dict) else it for it in level)
        if not (level := [it for items in nested for it in items if isinstance(it, dict | list)]):
            break
    else:
        raise TooLarge("{} is nested more than {} deep.", field, _DEEPEST_JSON)
    try:
        encoded = msgspec.json.encode(data)
        decoded: dict[str, Any] = msgspec.json.decode(encoded)
    except (TypeError, ValueError, OverflowError, msgspec.DecodeError) as error:
        raise Invalid("{} cannot be stored as JSON: {}.", field, ascii(str(error))) from error
    if len(encoded) > LONGEST_TEXT:
        raise TooLarge("{} has {} bytes; the limit is {}.", field, len(encoded), LONGEST_TEXT)
    return decoded


def items_of(field: str, raw: object, most: int) -> Sequence[Any]:
    if not isinstance(raw, list | tuple):
        raise Invalid("{} must be a list.", field)
    if len(raw) > most:
        raise TooLarge("{} has {} items; the limit is {}.", field, len(raw), most)
    return raw


def read_object(args: Mapping[str, Arg], raw: object, *required: str) -> dict[str, Any]:
    """One item of a list, read just as a verb's arguments are."""
    if not isinstance(raw, dict):
        raise Invalid("It must be an object, with {}.", ", ".join(required))
    values: dict[str, Any] = {}
    for name, value in raw.items():
        if (arg := args.get(name)) is None:
            raise Invalid("There is no field {}.", shortened(ascii(name), 80))
        if type(value) is int and arg.kind is _INTEGER and arg.bounds[0] <= value <= arg.bounds[1]:
            values[name] = value  # as programs send them, and as `read_value` would leave them
        elif type(value) is str and value in arg.choices and arg.kind is _WORD:
            values[name] = value
        elif value is not None:
            values[name] = read_value(arg, value, 0)
    for name in required:
        if name not in values:
            raise Invalid("It has no {}.", name)
    return values


def placed(place: str, refusal: Refusal) -> Refusal:
    return type(refusal)("{}: {} Nothing was changed.", place[:1].upper() + place[1:], refusal.text)
