"""Import, from records. `backlog_files` and `handlers.trackers` turn files into those."""

from collections.abc import Iterable
from itertools import filterfalse

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.operations import InTurns, Runner
from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import importing
from onelane.bot.tasks.imports.import_plan import Entry, Plan
from onelane.bot.tasks.source import BacklogSource
from onelane.bot.tasks.terms import DEFAULT_PROJECT
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders, scheduled_records
from onelane.handlers.commands.tasks.entries import Reader, TrackerRecords
from onelane.handlers.commands.tasks.import_summary import TrackerSummary, summarised

MOST_RECORDS = 250_000

_MOST_LISTED = 20
_SCHEDULES_PER_TURN = 200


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
    running: int  # they differ from their records, and are left so
    first_running: list[str]
    recognised: TrackerSummary | None = None
    schedules: int = 0  # that it added
    schedules_kept: int = 0  # as they are, since their ids were already here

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
        running = say(
            "Running, so left unchanged: {} ({}). Import again later, or `/allocate cancel ID`.",
            *(self.running, joined(self.first_running)),
        )
        return lines(
            self.recognised.heading() if self.recognised else "",
            totals,
            say("Schedules: {} added, {} already here.", self.schedules, self.schedules_kept)
            if self.schedules or self.schedules_kept
            else "",
            self.recognised.describe() if self.recognised else "",
            running if self.running else "",
            skipped if self.skipped else "",
            *findings,
            rest if self.findings > len(self.first_findings) else "",
            expanded and say("Read {}.", expanded),
            say("Kept as metadata: {}.", joined(self.kept_as_metadata))
            if self.kept_as_metadata
            else "",
        )


async def import_records(
    txn: Transaction,
    actor: Actor,
    records: object,
    dry_run: bool = False,
    held: bool = False,
    update: bool = False,
    prefix: str = "",
    project: str | None = None,
    source: object = None,
) -> InTurns[Imported]:
    if update and actor.is_run:
        raise Forbidden("A command that Onelane runs may add tasks, but not `--update` them.")
    clearance, now = holders.clearance(txn, actor), txn.now
    origin = None if source is None else _source(txn, actor, source, prefix, project)

    async def work(writer: Runner) -> Imported:
        reader = (
            TrackerRecords(actor, held, project) if origin else Reader(actor, held, prefix, project)
        )
        items = nested.items_of("records", records, MOST_RECORDS)
        repeating = [] if origin else list(filter(scheduled_records.is_one, items))
        if repeating:
            items = list(filterfalse(scheduled_records.is_one, items))
        entries = await reader.read(items)
        schedules = await scheduled_records.read(reader, repeating, now)
        schedules = schedules and await writer.decide(scheduled_records.missing, actor, schedules)
        plan = await importing.run(
            writer,
            actor.tenant,
            entries,
            clearance,
            update=update,
            dry_run=dry_run,
            lease=actor.lease,
            source=origin,
        )
        async for some in in_slices(() if dry_run else schedules, _SCHEDULES_PER_TURN):
            await writer.decide(scheduled_records.add, actor, some)
        imported = _imported(plan, dry_run, list(reader.extra_columns))
        imported = replace(
            imported, schedules=len(schedules), schedules_kept=len(repeating) - len(schedules)
        )
        if not (origin and isinstance(reader, TrackerRecords)):
            return imported
        summary = await summarised(origin.tracker, entries, plan, reader.left_out)
        return replace(imported, recognised=summary)

    return InTurns(work, only_reads=dry_run)


def _source(
    txn: Transaction, actor: Actor, given: object, prefix: str, project: str | None
) -> BacklogSource:
    try:
        source = msgspec.convert(given, BacklogSource)
    except msgspec.ValidationError as error:
        raise Invalid("source is malformed: {}.", error) from None
    if prefix:
        return replace(source, prefix=prefix, is_prefix_chosen=True)
    home = txn.model[Backlog].project(actor.tenant, project or DEFAULT_PROJECT)
    if source.joint == "#" and home and home.repository and not source.repository:
        return replace(source, repository=home.repository)
    return source


def _records(entries: Iterable[Entry]) -> list[str]:
    """A record counts once, however many stages its pipeline gives it."""
    return list(dict.fromkeys(entry.record for entry in entries))


def _imported(plan: Plan, dry_run: bool, extra_columns: list[str]) -> Imported:
    made = [it for it in plan.updates if not it.is_spared]
    added = sum(not it.is_implied for it in plan.new)
    updated, skipped = _records(made), [] if plan.updates else _records(plan.changed)
    running = _records(it for it in plan.updates if it.is_running)
    findings = [entry for entry in plan.new + made if entry.draft.unresolved]
    return Imported(
        dry_run=dry_run,
        added=added,
        updated=len(updated),
        unchanged=plan.records - added - len(updated) - len(skipped) - len(running),
        skipped=len(skipped),
        first_skipped=skipped[:_MOST_LISTED],
        running=len(running),
        first_running=running[:_MOST_LISTED],
        findings=len(findings),
        first_findings=[
            Finding(it.record, it.place, it.draft.unresolved or ())
            for it in findings[:_MOST_LISTED]
        ],
        expanded=dict(sorted(plan.expanded.items())[:_MOST_LISTED]),
        kept_as_metadata=[shortened(name, 80) for name in extra_columns[:_MOST_LISTED]],
    )
