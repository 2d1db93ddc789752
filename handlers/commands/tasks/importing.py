"""Import, from records. `handlers.backlog_files` turns files into records and back."""

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.operations import InTurns, Runner
from onelane.bot.core.text import Text, count, joined, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import importing
from onelane.bot.tasks.import_plan import Plan
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.entries import Reader

MOST_RECORDS = 250_000

_MOST_LISTED = 20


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


async def import_records(
    txn: Transaction,
    actor: Actor,
    records: object,
    dry_run: bool = False,
    held: bool = False,
    update: bool = False,
    prefix: str = "",
    project: str | None = None,
) -> InTurns[Imported]:
    if update and actor.is_run:
        raise Forbidden("A command that Onelane runs may add tasks, but not `--update` them.")
    clearance = holders.clearance(txn, actor)

    async def work(writer: Runner) -> Imported:
        reader = Reader(actor, held, prefix, project)
        entries = await reader.read(nested.items_of("records", records, MOST_RECORDS))
        plan = await importing.run(
            writer,
            actor.tenant,
            entries,
            clearance,
            update=update,
            dry_run=dry_run,
            lease=actor.lease,
        )
        return _imported(plan, dry_run, update, list(reader.extra_columns))

    return InTurns(work, only_reads=dry_run)


def _imported(plan: Plan, dry_run: bool, update: bool, extra_columns: list[str]) -> Imported:
    updated, skipped = (plan.changed, []) if update else ([], plan.changed)
    findings = [entry for entry in plan.new + updated if entry.draft.unresolved]
    return Imported(
        dry_run=dry_run,
        added=len(plan.new),
        updated=len(updated),
        unchanged=plan.unchanged,
        skipped=len(skipped),
        first_skipped=[entry.name for entry in skipped[:_MOST_LISTED]],
        findings=len(findings),
        first_findings=[
            Finding(it.name, it.place, it.draft.unresolved or ()) for it in findings[:_MOST_LISTED]
        ],
        expanded=dict(sorted(plan.expanded.items())[:_MOST_LISTED]),
        kept_as_metadata=[shortened(name, 80) for name in extra_columns[:_MOST_LISTED]],
    )
