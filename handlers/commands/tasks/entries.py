"""From the records of a backlog, as people and other trackers write them, to entries to import."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import shortened
from onelane.bot.tasks import chains
from onelane.bot.tasks import fields as declared
from onelane.bot.tasks.adding import AWAITING_APPROVAL
from onelane.bot.tasks.imports import tracked
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.values import LONGEST_LINE, read_value
from onelane.handlers.commands.tasks import fields, spending
from onelane.handlers.commands.tasks.backlog_files import LEFT_OUT, LINE
from onelane.handlers.commands.tasks.declarations import FIELDS, HELD, PIPELINE, TITLE

_RECORDS_PER_SLICE = 500
_MARKS = (LINE, LEFT_OUT)
_AWAITING = (AWAITING_APPROVAL, tracked.BY_AN_OUTSIDER)
_OWN = (
    *(Arg(name, Kind.WORD, "") for name in ("id", "last_stage")),
    *(Arg(name, Kind.LINE, "") for name in ("state", "hold", "starts_at")),
)
# Positional, so that an error names the column and not an option.
_ARGS = {arg.name: arg._replace(positional=True) for arg in (TITLE, *FIELDS, PIPELINE, HELD, *_OWN)}
_ALIASES = {
    **{column: name for name, field in declared.FIELDS.items() for column in field.given.columns},
    **dict.fromkeys(("depends_on", "dependencies", "deps", "blocked_by"), "after"),
    "status": "state",
    "task_id": "id",
}
# A record with no id is known by these. Any other column counts as the metadata that it was before
# it had a meaning, so that a new field does not turn a file that was imported into new tasks.
_IDENTIFYING = ("title", "terms", "body", "metadata", "priority", "join_policy", "max_attempts")
_OTHERS = {"stages", "starts_at"} | {
    name
    for name, it in declared.FIELDS.items()
    if it.owner is Task and it.attribute not in _IDENTIFYING
}
_STATES = {
    **dict.fromkeys(("open", "leased", "todo", "to do", "ready", "pending"), State.OPEN),
    **dict.fromkeys(("new", "backlog", "blocked", "in progress"), State.OPEN),
    **dict.fromkeys(("done", "closed", "completed", "resolved"), State.DONE),
    "failed": State.FAILED,
    "cancelled": State.CANCELLED,
    "canceled": State.CANCELLED,
}


class Reader:
    def __init__(self, actor: Actor, held: bool, prefix: str, project: str | None = None) -> None:
        self.extra_columns: dict[str, None] = {}
        self._blanks = {
            it: fields.with_values(fields.blank(actor, held=held or it), {"project": project})
            for it in (False, True)
        }
        self._prefix = prefix
        self._twins = Counter[str]()

    async def read(self, records: Sequence[object]) -> list[Entry]:
        entries: list[Entry] = []
        async for some in in_slices(records, _RECORDS_PER_SLICE):
            for record in some:
                place = _place(record) or f"record {len(entries) + 1}"
                try:
                    entries.append(self._entry(place, record))
                except Invalid as refusal:
                    raise nested.placed(place, refusal) from None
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
        values = nested.read_object(_ARGS, known, "title")
        if extra:
            values["metadata"] = extra | values.get("metadata", {})
        self.extra_columns.update(dict.fromkeys(extra))
        id, after, last_stage = (
            values.pop("id", None),
            values.pop("after", ()),
            values.pop("last_stage", None),
        )
        stages = chains.checked(values.pop("stages")) if "stages" in values else ()
        draft = self._blanks[values.pop("held", False)]
        if state := values.pop("state", None):
            draft = replace(draft, state=_state(state))
        if reason := values.pop("hold", None):
            kind = HoldKind.APPROVAL if reason in _AWAITING else HoldKind.MANUAL
            draft = replace(draft, hold=kind, hold_reason=reason)
        if start := values.pop("starts_at", None):
            at = _start(start)
            draft = replace(draft, starts_at=at, not_before=at)
        draft = fields.with_values(draft, values)
        name = id or self._name(draft, after, _others(record, known), "project" in values)
        return Entry(place, name, draft, after, last_stage, stages)

    def _name(
        self, draft: Task, after: tuple[str, ...], others: dict[str, Any], names_project: bool
    ) -> str:
        """A record with no id is known by what it says. Identical ones are each a task."""
        given = {attribute: getattr(draft, attribute) for attribute in _IDENTIFYING}
        if others:
            given["metadata"] = others | (draft.metadata or {})
        given["terms"] = terms = msgspec.to_builtins(draft.terms)
        terms["demand"].pop("stage", None)  # the terms have it already
        # msgspec omits a default only if it is the very same object, which a cache may decide.
        terms["project"] = draft.terms.project
        if draft.terms.project == DEFAULT_PROJECT and not names_project:
            del terms["project"]
        content = msgspec.json.encode([given, sorted(after)], order="sorted")
        digest = hashlib.blake2b(content, digest_size=10).hexdigest()
        self._twins[digest] += 1
        return f"row-{digest}-{self._twins[digest]}"


class TrackerRecords(Reader):
    """For what `handlers.trackers` has made of another tool's backlog."""

    def __init__(self, actor: Actor, held: bool, project: str | None) -> None:
        super().__init__(actor, held, "", project)
        self.left_out = Counter[str]()

    def _entry(self, place: str, record: object) -> Entry:
        noun = record.get(LEFT_OUT) if isinstance(record, dict) else None
        entry = super()._entry(place, record)
        if noun:
            self.left_out[str(read_value(_ARGS["hold"], noun, 0))] += 1
            entry.left_out = True
        draft, usual = entry.draft, self._blanks[False]
        hold = draft.hold_reason if draft.hold_reason != usual.hold_reason else None
        if draft.state is not State.OPEN:
            entry.draft = replace(draft, hold=None, hold_reason=None)
        elif tracked.is_outsiders(draft):
            entry.draft = replace(draft, hold=HoldKind.APPROVAL, hold_reason=tracked.BY_AN_OUTSIDER)
        elif hold and usual.hold:  # so that it is not released along with the tracker's
            entry.draft = replace(draft, hold_reason=f"{usual.hold_reason}, and {hold}")
        tracked.stamp(entry, hold)
        return entry


def _place(record: object) -> str | None:
    line = record.get(LINE) if isinstance(record, dict) else None
    if isinstance(line, str):
        return shortened(line, LONGEST_LINE) if line.isprintable() else None
    return f"line {line}" if isinstance(line, int) else None


def _state(word: str) -> State:
    if (state := _STATES.get(re.sub("[_-]", " ", word.lower()))) is None:
        raise Invalid("STATE must be open, done, failed or cancelled, not “{}”.", word)
    return state


def _start(text: str) -> float:
    """It may be past, in which case the task is simply ready."""
    with suppress(ValueError):
        if (at := datetime.fromisoformat(text.upper())).tzinfo and 1970 < at.year < 9000:
            return at.timestamp()
    raise Invalid(
        "STARTS_AT must be a time with its offset, like 2030-01-31T17:00Z, not “{}”.", text
    )


def _columns(record: dict[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    known: dict[str, Any] = {}
    extra = {}
    for (heading, name), value in zip(_headings(tuple(record)), record.values(), strict=True):
        if value is None or heading in _MARKS or (isinstance(value, str) and not value.strip()):
            continue
        if name is None:
            if heading not in spending.EXPORTED:
                extra[heading] = value
        elif isinstance(value, float) and value.is_integer():
            known[name] = int(value)
        elif isinstance(value, str) and _ARGS[name].kind is Kind.WORDS:
            known[name] = value.replace(";", ",")
        else:
            known[name] = value
    return known, extra


def _others(record: dict[Any, Any], known: dict[str, Any]) -> dict[str, Any]:
    headings = _headings(tuple(record))
    return {it: record[it] for it, name in headings if name in _OTHERS and name in known}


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
