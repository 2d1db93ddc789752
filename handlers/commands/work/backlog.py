"""Import and export, as records. `handlers.backlog_files` turns files into records and back."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from bot.actors import Actor
from bot.allocator import importing, lookup
from bot.allocator.importing import Entry, Plan
from bot.allocator.rows import DEFAULT_ATTEMPTS, HIGHEST_PRIORITY, Join, State, Task
from bot.allocator.slices import in_slices
from bot.errors import Invalid
from bot.text import Text, count, joined, lines, say, shortened
from bot.transaction import Transaction
from bot.writer import InTurns, Writer
from handlers.backlog_files import LINE
from handlers.commands.catalog.tasks import FIELDS, HELD, TITLE
from handlers.commands.declare import Arg, Kind
from handlers.commands.results import Result
from handlers.commands.work import fields, views
from handlers.commands.work.adding import initial_hold

MOST_RECORDS = 250_000

_MOST_LISTED = 20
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


class Finding(Struct, frozen=True):
    id: str
    place: str
    unresolved: tuple[str, ...]


class Imported(Result, frozen=True):
    dry_run: bool
    added: int
    updated: int
    unchanged: int
    skipped: int  # they differ from the tasks with their ids, and there was no --update
    first_skipped: list[str]
    findings: int
    first_findings: list[Finding]
    expanded: dict[str, str]  # the first abbreviations that were resolved
    kept_as_metadata: list[str]

    def describe(self) -> Text:
        totals = say(
            "{}: {} added, {} updated, {} unchanged.",
            *("Dry run" if self.dry_run else "Imported", self.added, self.updated, self.unchanged),
        )
        skipped = say(
            "Skipped {} whose id belongs to a different task here ({}). `--update` changes those "
            "tasks to match; `--prefix NAME` adds them as new ones.",
            *(count(self.skipped, "record"), joined(self.first_skipped)),
        )
        findings = (
            say(
                "`{}` ({}) is held: {} is missing or ambiguous. Mend it with "
                "`/allocate repair {} --after ID`, or `--drop`.",
                *(it.id, it.place, joined(it.unresolved[:_MOST_LISTED]), it.id),
            )
            for it in self.first_findings
        )
        rest = say("{} in all: see `/allocate list --held`.", count(self.findings, "finding"))
        expanded = joined(f"{short} as {full}" for short, full in self.expanded.items())
        return lines(
            totals,
            skipped if self.skipped else "",
            *findings,
            rest if self.findings > len(self.first_findings) else "",
            expanded and say("Read {}.", expanded),
            say("Kept as metadata: {}.", joined(self.kept_as_metadata))
            if self.kept_as_metadata
            else "",
        )


class Exported(Result, frozen=True):
    records: list[dict[str, Any]]
    cursor: int | None

    def describe(self) -> Text:
        return lines(say("Exported {}.", count(len(self.records), "task")), views.more(self.cursor))


class _Reader:
    def __init__(self, actor: Actor, held: bool, prefix: str) -> None:
        self.extra_columns: dict[str, None] = {}
        self._actor = actor
        self._held = held
        self._prefix = prefix
        self._terms = fields.plain_terms(actor.tenant)
        self._twins = Counter[str]()

    async def read(self, records: Sequence[object]) -> list[Entry]:
        entries: list[Entry] = []
        async for some in in_slices(records):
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


async def import_records(
    txn: Transaction,
    actor: Actor,
    records: object,
    dry_run: bool = False,
    held: bool = False,
    update: bool = False,
    prefix: str = "",
) -> InTurns[Imported]:
    async def work(writer: Writer) -> Imported:
        reader = _Reader(actor, held, prefix)
        entries = await reader.read(fields.items_of("records", records, MOST_RECORDS))
        plan = await importing.run(
            writer, actor.tenant, entries, actor.name, update=update, dry_run=dry_run
        )
        return _imported(plan, dry_run, update, list(reader.extra_columns))

    return InTurns(work)


async def export_records(
    txn: Transaction, actor: Actor, limit: int = 1_000, cursor: int = 0
) -> Exported:
    found: list[Task] = []
    async for some in lookup.scan(txn, actor.tenant, tuple(State), cursor):
        if len(found := found + some) > limit:
            break
    page, onward = views.page_of(found, limit)
    edges = await lookup.edges_of(txn, [task.id for task in page])
    prerequisites = await lookup.by_id(txn, Task, (edge.prerequisite for edge in edges))
    after: dict[int, list[str]] = {task.id: [] for task in page}
    for edge in edges:
        after[edge.task].append(_exported_id(prerequisites[edge.prerequisite]))
    last_stages = await lookup.by_id(txn, Task, {task.chain for task in page if task.chain})
    records = [_record(task, after[task.id], last_stages.get(task.chain or 0)) for task in page]
    return Exported(records=records, cursor=onward)


def _exported_id(task: Task) -> str:
    return task.source or task.key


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


def _imported(plan: Plan, dry_run: bool, update: bool, extra_columns: list[str]) -> Imported:
    updated, skipped = (plan.changed, []) if update else ([], plan.changed)
    findings = [entry for entry in plan.new + updated if entry.fields["unresolved"]]
    return Imported(
        dry_run=dry_run,
        added=len(plan.new),
        updated=len(updated),
        unchanged=plan.unchanged,
        skipped=len(skipped),
        first_skipped=[entry.name for entry in skipped[:_MOST_LISTED]],
        findings=len(findings),
        first_findings=[
            Finding(it.name, it.place, it.fields["unresolved"]) for it in findings[:_MOST_LISTED]
        ],
        expanded=dict(sorted(plan.expanded.items())[:_MOST_LISTED]),
        kept_as_metadata=[shortened(name, 80) for name in extra_columns[:_MOST_LISTED]],
    )


def _record(task: Task, after: list[str], last_stage: Task | None) -> dict[str, Any]:
    terms, demand = task.terms, task.terms.demand
    record = {
        "id": _exported_id(task),
        "title": task.title,
        "state": task.state.value,
        "after": after + list(task.unresolved or ()),
        "priority": min(task.priority, HIGHEST_PRIORITY),
        "project": terms.project,
        "needs": list(demand.needs),
        "to": demand.target,
        "join": task.join_policy is not Join.ALL_SUCCESS and task.join_policy.value,
        "attempts": task.max_attempts != DEFAULT_ATTEMPTS and task.max_attempts,
        "stage": terms.stage and terms.stage.value,
        "last_stage": last_stage and _exported_id(last_stage),
        "branch": terms.branch,
        "exclusive": list(terms.exclusive),
        "platform": demand.platform,
        "arch": demand.arch,
        "hardware": list(demand.hardware),
        "resources": dict(demand.resources),
        "trust": demand.trust,
        "confinement": demand.confinement,
        "strength": terms.strength,
        "hold": task.hold,
        "metadata": task.metadata,
        "body": task.body,
    }
    return {name: value for name, value in record.items() if value}
