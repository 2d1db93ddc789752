"""From arguments to a task's fields, the same for `add`, `edit`, a batch and an import."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from onelane.bot.core.errors import Invalid, Refusal, TooLarge
from onelane.bot.core.text import shortened
from onelane.bot.tasks.lifecycle import serialised
from onelane.bot.tasks.rows import Join
from onelane.bot.tasks.terms import Amounts, Demand, Evidence, Stage, Terms
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.values import LONGEST_TEXT, read_value
from onelane.handlers.commands.tasks.declarations import EVIDENCE

Values = Mapping[str, Any]

_MOST_NAMES = 200
_DEEPEST_JSON = 32
_AMOUNT = Arg("resources", Kind.INTEGER, "", bounds=(0, 2**53))
_RESOURCE = Arg("resources", Kind.WORD, "")
_DEMAND = {
    **{name: name for name in ("needs", "platform", "arch", "hardware", "resources")},
    "trust": "trust",
    "confinement": "confinement",
    "to": "target",
}
_TERMS = ("project", "stage", "branch", "exclusive", "strength")
_TASK = {"title": "title", "body": "body", "priority": "priority", "attempts": "max_attempts"}
_EVIDENCE = frozenset(arg.name for arg in EVIDENCE)
_SCHEDULING = frozenset((*_DEMAND, *_TERMS))


def task_fields(values: Values, base: Terms) -> dict[str, Any]:
    """Only the fields that were given, and always the terms."""
    fields = {field: values[name] for name, field in _TASK.items() if name in values}
    if "join" in values:
        fields["join_policy"] = Join(values["join"])
    if "metadata" in values:
        fields["metadata"] = storable("metadata", values["metadata"])
    given = tuple(
        (name, amounts(value) if name == "resources" else value)
        for name, value in values.items()
        if name in _SCHEDULING
    )
    fields["terms"] = _terms(base, given)
    return fields


def plain_terms(tenant: str) -> Terms:
    return Terms(Demand(tenant))


@lru_cache(4_096)
def _terms(base: Terms, given: tuple[tuple[str, Any], ...]) -> Terms:
    """Cached, so that like tasks share one object."""
    values = {name: names(name, it) if isinstance(it, tuple) else it for name, it in given}
    if values.get("stage"):
        values["stage"] = Stage(str(values["stage"]))
    demand = {field: values[name] for name, field in _DEMAND.items() if name in values}
    terms = {name: values[name] for name in _TERMS if name in values}
    return serialised(replace(base, demand=replace(base.demand, **demand), **terms), base)


def names(field: str, given: Sequence[Any]) -> tuple[Any, ...]:
    if len(given) > _MOST_NAMES:
        raise TooLarge("{} has {} items; the limit is {}.", field, len(given), _MOST_NAMES)
    return tuple(sorted(given))


def amounts(pairs: Values) -> Amounts:
    read = {read_value(_RESOURCE, k, 0): read_value(_AMOUNT, v, 0) for k, v in pairs.items()}
    return names("resources", list(read.items()))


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


def evidence_of(values: Values) -> Evidence | None:
    if _EVIDENCE.isdisjoint(values):
        return None
    data = storable("evidence", values.get("evidence"))
    parts = values.get("branch"), values.get("pr"), values.get("notes"), data
    return Evidence(*parts) if any(parts) else None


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
    values = {}
    for name, value in raw.items():
        if (arg := args.get(name)) is None:
            raise Invalid("There is no field {}.", shortened(ascii(name), 80))
        if value is not None:
            values[name] = read_value(arg, value, 0)
    for name in required:
        if name not in values:
            raise Invalid("It has no {}.", name)
    return values


def placed(place: str, refusal: Refusal) -> Refusal:
    return type(refusal)("{}: {} Nothing was changed.", place.capitalize(), refusal.text)
