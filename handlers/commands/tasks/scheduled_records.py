"""Schedules as records of a backlog, so that an export has them and an import brings them back."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules import registry, standing
from onelane.bot.schedules.recurrence import Recurrence
from onelane.bot.schedules.rows import Schedule, Schedules
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.imports.tracker_words import plainly
from onelane.bot.tasks.rows import HoldKind
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.schedules import timing
from onelane.handlers.commands.schedules.declarations import EVERY, ZONE
from onelane.handlers.commands.tasks import fields
from onelane.handlers.commands.tasks.entries import Reader

_RUNNING, _PAUSED = "scheduled", "paused"
_OWN_COLUMNS = ("state", EVERY.name, ZONE.name)


class ScheduleEntry(NamedTuple):
    entry: Entry
    recurrence: Recurrence
    is_paused: bool


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


async def exported(txn: Transaction, tenant: str) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    async for some in in_slices(list(txn.model[Schedules].of_tenant[tenant])):
        records += (_record(txn, it) for it in some)
    return records


def _record(txn: Transaction, schedule: Schedule) -> dict[str, Any]:
    draft, recurrence = schedule.draft, schedule.recurrence
    # Its importer owns it, so one that needed approval must not go on by itself.
    is_on = schedule.next_at is not None and not standing.needs_approval(txn, schedule)
    record = {
        "id": schedule.key,
        "state": _RUNNING if is_on else _PAUSED,
        "every": recurrence.every,
        "zone": recurrence.zone,
        "starts_at": timestamp(recurrence.start),
        "project": draft.terms.project,
        "stages": list(schedule.stages),
        "hold": draft.hold_reason if draft.hold is HoldKind.MANUAL else None,
    }
    return {name: value for name, value in record.items() if value} | fields.values_of(draft)


def is_one(record: object) -> bool:
    if not isinstance(record, dict) or EVERY.name not in (own := _own_headings(tuple(record))):
        return False
    return bool(record[own[EVERY.name]]) and _state_of(record) in (_RUNNING, _PAUSED)


@lru_cache(256)
def _own_headings(headings: tuple[str, ...]) -> dict[str, str]:
    """Each of a schedule's own columns, as this file spells it."""
    return {name: it for it in headings if (name := plainly(str(it))) in _OWN_COLUMNS}


def _cell(record: dict[str, Any], name: str) -> Any:
    return record.get(_own_headings(tuple(record)).get(name, name))


def _state_of(record: dict[str, Any]) -> str:
    return plainly(str(_cell(record, "state")))


async def read(reader: Reader, records: Sequence[Any], now: float) -> list[ScheduleEntry]:
    as_tasks = [
        {k: v for k, v in it.items() if plainly(str(k)) not in _OWN_COLUMNS} for it in records
    ]
    found: dict[str, ScheduleEntry] = {}
    async for pairs in in_slices(zip(records, await reader.read(as_tasks), strict=True)):
        for record, entry in pairs:
            try:
                if entry.name in found:
                    raise Invalid("Its id is used twice. Give each schedule its own.")
                recurrence = _recurrence(record, entry, now)
            except Invalid as refusal:
                raise nested.placed(f"schedule {entry.name}", refusal) from None
            entry.draft = replace(entry.draft, starts_at=None, not_before=None)
            found[entry.name] = ScheduleEntry(entry, recurrence, _state_of(record) == _PAUSED)
    return list(found.values())


def _recurrence(record: dict[str, Any], entry: Entry, now: float) -> Recurrence:
    if entry.after:
        raise Invalid("A schedule cannot wait for other tasks. Empty its `after`.")
    every, zone = (
        str(read_value(it, _cell(record, it.name) or "UTC", now)) for it in (EVERY, ZONE)
    )
    recurrence = timing.read(timing.When(every=every, zone=zone), "UTC", now).recurrence
    assert recurrence is not None
    start = entry.draft.starts_at
    return recurrence if start is None else replace(recurrence, start=int(start))


def missing(txn: Transaction, actor: Actor, found: list[ScheduleEntry]) -> list[ScheduleEntry]:
    """Those that the hub lacks. It refuses if the actor may not add them."""
    known = txn.model[Schedules].named
    new = {it.entry.name: it for it in found if (actor.tenant, it.entry.name) not in known}
    if new:
        registry.require_room(txn, actor, len(new))
    clearance = txn.model[Allocator].clearance(actor)
    for it in new.values():
        clearance.require_for(it.entry.draft)
    return list(new.values())


def add(txn: Transaction, actor: Actor, found: list[ScheduleEntry]) -> None:
    for entry, recurrence, is_paused in missing(txn, actor, found):
        schedule = registry.add(txn, actor, entry.draft, entry.stages, recurrence, entry.name)
        if is_paused:
            registry.pause(txn, schedule, say("It was imported paused."))
