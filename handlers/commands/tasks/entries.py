"""From the records of a backlog, as people and other trackers write them, to entries to import."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.tasks.importing import Entry
from onelane.bot.tasks.rows import DEFAULT_ATTEMPTS, Join, State
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.tasks import fields
from onelane.handlers.commands.tasks.adding import initial_hold
from onelane.handlers.commands.tasks.backlog_files import LINE
from onelane.handlers.commands.tasks.declarations import FIELDS, HELD, TITLE

_RECORDS_PER_SLICE = 500
_OWN = (
    *(Arg(name, Kind.WORD, "") for name in ("id", "last_stage")),
    *(Arg(name, Kind.LINE, "") for name in ("state", "hold")),
)
# Positional, so that an error names the column and not an option.
_ARGS = {arg.name: arg._replace(positional=True) for arg in (TITLE, *FIELDS, HELD, *_OWN)}
_ALIASES = {
    **dict.fromkeys(("name", "summary"), "title"),
    **dict.fromkeys(("depends_on", "dependencies", "deps", "blocked_by"), "after"),
    "description": "body",
    "capabilities": "needs",
    "status": "state",
    "task_id": "id",
    "max_attempts": "attempts",
}
_STATES = {
    **dict.fromkeys(("open", "leased", "todo", "to do", "ready", "pending"), State.OPEN),
    **dict.fromkeys(("new", "backlog", "blocked", "in progress"), State.OPEN),
    **dict.fromkeys(("done", "closed", "completed", "resolved"), State.DONE),
    "failed": State.FAILED,
    "cancelled": State.CANCELLED,
    "canceled": State.CANCELLED,
}
_DEFAULTS = {
    "body": "",
    "metadata": None,
    "priority": 0,
    "join_policy": Join.ALL_SUCCESS,
    "max_attempts": DEFAULT_ATTEMPTS,
}


class Reader:
    def __init__(self, actor: Actor, held: bool, prefix: str) -> None:
        self.extra_columns: dict[str, None] = {}
        self._actor = actor
        self._held = held
        self._prefix = prefix
        self._terms = fields.plain_terms(actor.tenant)
        self._twins = Counter[str]()

    async def read(self, records: Sequence[object]) -> list[Entry]:
        entries: list[Entry] = []
        async for some in in_slices(records, _RECORDS_PER_SLICE):
            for record in some:
                line = record.get(LINE) if isinstance(record, dict) else None
                place = f"line {line}" if isinstance(line, int) else f"record {len(entries) + 1}"
                try:
                    entries.append(self._entry(place, record))
                except Invalid as refusal:
                    raise fields.placed(place, refusal) from None
        if self._prefix:
            own = {entry.name for entry in entries}
            for entry in entries:
                entry.name = self._prefix + entry.name
                entry.after = tuple(self._prefix * (name in own) + name for name in entry.after)
                entry.last_stage = entry.last_stage and self._prefix + entry.last_stage
        return entries

    def _entry(self, place: str, record: object) -> Entry:
        if not isinstance(record, dict):
            raise Invalid("It must be an object, with a title.")
        known, extra = _columns(record)
        values = fields.read_object(_ARGS, known, "title")
        if extra:
            values["metadata"] = extra | values.get("metadata", {})
        given = _DEFAULTS | fields.task_fields(values, self._terms)
        self.extra_columns.update(dict.fromkeys(extra))
        state = _state(values["state"]) if "state" in values else State.OPEN
        is_held = self._held or values.get("held", False)
        hold = values.get("hold") or initial_hold(self._actor, is_held)
        after = values.get("after", ())
        name = values.get("id") or self._name(given, after)
        return Entry(place, name, given, after, hold, state, values.get("last_stage"))

    def _name(self, given: dict[str, Any], after: tuple[str, ...]) -> str:
        """A record with no id is known by what it says. Identical ones are each a task."""
        content = msgspec.json.encode([given, sorted(after)], order="sorted")
        digest = hashlib.blake2b(content, digest_size=10).hexdigest()
        self._twins[digest] += 1
        return f"row-{digest}-{self._twins[digest]}"


def _state(word: str) -> State:
    if (state := _STATES.get(re.sub("[_-]", " ", word.lower()))) is None:
        raise Invalid("STATE must be open, done, failed or cancelled, not “{}”.", word)
    return state


def _columns(record: dict[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    known: dict[str, Any] = {}
    extra = {}
    for (heading, name), value in zip(_headings(tuple(record)), record.values(), strict=True):
        if value is None or heading == LINE or (isinstance(value, str) and not value.strip()):
            continue
        if name is None:
            extra[heading] = value
        elif isinstance(value, float) and value.is_integer():
            known[name] = int(value)
        elif isinstance(value, str) and _ARGS[name].kind is Kind.WORDS:
            known[name] = value.replace(";", ",")
        else:
            known[name] = value
    return known, extra


@lru_cache(256)
def _headings(headings: tuple[str, ...]) -> list[tuple[str, str | None]]:
    """Each with the field that it fills. A field's own name wins over another word for it."""
    names = ["_".join(str(heading).lower().replace("-", " ").split()) for heading in headings]
    taken, filled = set(names), list[str | None]()
    for name in names:
        if name in _ALIASES and _ALIASES[name] not in taken:
            taken.add(name := _ALIASES[name])
        elif _ALIASES.get(name) == "after" or (name in _ARGS and name in filled):
            raise Invalid("Two columns give its {}. Keep one.", _ALIASES.get(name, name))
        filled.append(name if name in _ARGS else None)
    return list(zip(headings, filled, strict=True))
