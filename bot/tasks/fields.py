"""The fields of a task that users give, found from their `Given` annotations.

Adding, editing, clearing, importing, exporting and showing all go through this list, on every door.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args

from msgspec import NODEFAULT, Struct
from msgspec.structs import replace

from onelane.bot.tasks.given import Given
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms, serialised


class Field(NamedTuple):
    name: str  # as users spell it
    given: Given
    owner: type[Struct]
    attribute: str
    type: Any  # less None
    default: Any
    of: Callable[[Task], Any]


def _declared_in(owner: type[Struct], path: str) -> Iterator[Field]:
    defaults = dict(
        zip(owner.__struct_fields__[::-1], owner.__struct_defaults__[::-1], strict=False)
    )
    for attribute, hint in owner.__annotations__.items():
        match get_args(hint):
            case (stored, Given() as given):
                if isinstance(stored, UnionType):
                    [stored] = set(get_args(stored)) - {NoneType}
                default, of = defaults.get(attribute, NODEFAULT), attrgetter(path + attribute)
                yield Field(given.name or attribute, given, owner, attribute, stored, default, of)


_PATHS: dict[type[Struct], str] = {Task: "", Terms: "terms.", Demand: "terms.demand."}
FIELDS = {it.name: it for owner, path in _PATHS.items() for it in _declared_in(owner, path)}
OF_THE_ROW = {name: it.attribute for name, it in FIELDS.items() if it.owner is Task}


def applied(task: Task, values: Mapping[str, Any]) -> Task:
    """The task, with these values for the fields of these names."""
    own: dict[str, Any] = {}
    scheduling = []
    for name, value in values.items():
        if attribute := OF_THE_ROW.get(name):
            own[attribute] = value
        else:
            scheduling.append((name, value))
    return replace(task, terms=_terms(task.terms, tuple(scheduling)), **own)


def differing(task: Task, other: Task) -> list[str]:
    names = OF_THE_ROW if task.terms == other.terms else FIELDS
    return [name for name in names if FIELDS[name].of(task) != FIELDS[name].of(other)]


@lru_cache(4_096)
def _terms(base: Terms, values: tuple[tuple[str, Any], ...]) -> Terms:
    """Cached, so that like tasks share one object."""
    of: dict[type[Struct], dict[str, Any]] = {Terms: {}, Demand: {}}
    for name, value in values:
        of[FIELDS[name].owner][FIELDS[name].attribute] = value
    return serialised(replace(base, demand=replace(base.demand, **of[Demand]), **of[Terms]), base)
