"""From a verb's arguments to its function's parameters.

Each argument goes to the parameter of its name, or else to the parameter that is a group with such
a field. No function takes `**kwargs`, so mypy checks every use of an argument, and
`tests/unit/test_verb_signatures.py` checks that each declaration fits its function.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, ClassVar, get_type_hints

from msgspec import Struct


class Group(Struct, frozen=True, kw_only=True):
    """Arguments that several verbs share, which their functions take as one."""


class OpenGroup(dict[str, Any]):
    """A group whose names are worked out at run time. It holds only those that were given."""

    names: ClassVar[Collection[str]]


def bound(function: Callable[..., object], values: Mapping[str, Any]) -> Mapping[str, Any]:
    if not (groups := groups_of(function)):
        return values
    rest = dict(values)
    for parameter, (kind, names) in groups.items():
        rest[parameter] = kind(**{name: rest.pop(name) for name in values if name in names})
    return rest


@cache
def groups_of(function: Callable[..., object]) -> dict[str, tuple[type, frozenset[str]]]:
    return {
        parameter: (hint, frozenset(_names_in(hint)))
        for parameter, hint in get_type_hints(function).items()
        if isinstance(hint, type) and issubclass(hint, Group | OpenGroup)
    }


def _names_in(group: type[Group] | type[OpenGroup]) -> Collection[str]:
    return group.__struct_fields__ if issubclass(group, Group) else group.names
