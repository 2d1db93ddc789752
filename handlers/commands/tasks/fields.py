"""Between a task's fields and their values as users give them: to `add`, `edit`, or in a file."""

from collections.abc import Callable, Mapping
from enum import Enum, EnumType
from functools import partial
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.tasks import adding, fields, lifecycle
from onelane.bot.tasks.fields import FIELDS, Field
from onelane.bot.tasks.rows import HoldKind, Task
from onelane.bot.tasks.terms import Amounts, Demand, Terms
from onelane.handlers.commands.base.binding import OpenGroup
from onelane.handlers.commands.base.declare import Kind
from onelane.handlers.commands.base.nested import amounts, sorted_names, storable
from onelane.handlers.commands.tasks.field_args import FIELD_ARGS


class FieldValues(OpenGroup):
    names = FIELDS.keys()


def blank(actor: Actor, *, held: bool) -> Task:
    """A task is a prompt that an agent will run, so a non-member's arrives held."""
    task = lifecycle.draft(
        actor.name, "", Terms(Demand(actor.tenant, confinement=actor.confinement))
    )
    if actor.role < Role.MEMBER:
        return adding.awaiting_approval(task)
    return replace(task, hold=HoldKind.MANUAL, hold_reason="it was added held") if held else task


def with_values(task: Task, values: Mapping[str, Any]) -> Task:
    """None empties a field."""
    stored = {
        name: FIELDS[name].default if value is None else _TO_STORED[name](value)
        for name, value in values.items()
    }
    return fields.applied(task, stored)


def values_of(task: Task) -> dict[str, Any]:
    """The fields that differ from their defaults, as `with_values` takes them."""
    stored = ((field, field.of(task)) for field in FIELDS.values())
    return {field.name: _as_given(field, it) for field, it in stored if it != field.default}


def _to_stored(field: Field) -> Callable[[Any], Any]:
    if isinstance(field.type, EnumType):
        return field.type
    if field.type == Amounts:
        return amounts
    match FIELD_ARGS[field.name].kind:
        case Kind.WORDS:
            return partial(sorted_names, field.name)
        case Kind.PAIRS:
            return partial(storable, field.name)
    return lambda value: value


_TO_STORED = {name: _to_stored(field) for name, field in FIELDS.items()}


def _as_given(field: Field, value: object) -> object:
    if isinstance(value, tuple):
        return dict(value) if field.type == Amounts else list(value)
    if type(value) is int:
        return min(value, field.given.bounds[1])  # the hub's own tasks outrank what users may give
    return value.value if isinstance(value, Enum) else value
