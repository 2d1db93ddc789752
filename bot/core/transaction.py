"""What a decision works with: the model, the time, and a record of the rows that it changes."""

import asyncio
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import Any

from msgspec.structs import replace

from onelane.bot.core.errors import Postponed, StepIsAside
from onelane.bot.core.events import NEIGHBOURS, Event, EventRun, Numbered, UnsavedRun, as_row
from onelane.bot.core.model import Model
from onelane.bot.core.policy import Policy
from onelane.bot.core.store import Changes, Commit, Store
from onelane.bot.core.tables import R, Row

_MOST_ROWS_LISTED = 20_000
_MOST_LISTED_FOR_NOBODY = 200  # a file has one hub, and other programs visit only briefly


class Transaction:
    """Changes reach the model at once, and the database when the writer commits."""

    def __init__(self, model: Model, policy: Policy, store: Store, now: float) -> None:
        self.model = model
        self.policy = policy
        self.store = store
        self.now = now
        self.is_barred = model.barred_until is not None  # by a bulk change, which may be half made
        self.changes = Changes()
        self.writes = 0
        self.unsaved = Changes()  # of an earlier transaction, which the database did not take
        self.wake_at = math.inf
        self.unfinished: list[Iterator[object]] = []
        self.faults: Mapping[str, str] = {}  # why each step that is set aside failed
        self.new_faults: Collection[str] = ()  # those that nobody has been told of
        self.last_step_to_write: str | None = None
        self._event_runs: list[UnsavedRun] = []

    def next_id(self, kind: type[Row], many: int = 1) -> int:
        """The first of `many` keys that are greater than any that this table has had."""
        last_ids = self.model.last_ids
        last = last_ids.get(kind.table, 0)
        last_ids[kind.table] = last + many
        return last + 1

    def insert(self, row: R) -> R:
        kind = type(row)
        self.changes[kind].after[row.id] = row
        self.writes += 1
        if (table := self.model.tables.get(kind)) is not None:
            table.put(row)
        return row

    def update(self, row: R, **fields: object) -> R:
        """Change fields of the row's latest version, even if `row` is an older copy.

        mypy checks the fields' names and types, through `.ci/mypy_fields.py`.
        """
        kind, id = type(row), row.id
        changes, table = self.changes[kind], self.model.tables.get(kind)
        if (current := changes.after.get(id)) is None:
            current = changes.before[id] = row if table is None else table.rows.get(id, row)
        changes.fields.update(fields)
        updated = changes.after[id] = replace(current, **fields)
        self.writes += 1
        if table is not None:
            table.put(updated)
        return updated  # type: ignore[return-value]

    def finish_all(self, rows: Sequence[R], **fields: object) -> None:
        """A quicker `update`, for the latest versions of like rows that it takes out of memory."""
        kind = type(rows[0])
        changes, table = self.changes[kind], self.model.tables[kind]
        before, after = changes.before, changes.after
        changes.fields.update(fields)
        self.writes += len(rows)
        for row in rows:
            if (id := row.id) not in after:
                before[id] = row
            after[id] = replace(row, **fields)
            table.drop(id)

    def ensure(self, row: R, **fields: object) -> R:
        """Like `update`, but write nothing if the fields already have these values."""
        current = self.latest(row)
        if all(getattr(current, name) == value for name, value in fields.items()):
            return current
        return self.update(current, **fields)

    def delete(self, row: Row) -> None:
        kind = type(row)
        changes = self.changes[kind]
        if changes.after.pop(row.id, None) is None:
            changes.before[row.id] = row
        changes.fields.update(kind.__struct_fields__)  # in case its id is used again
        self.writes += 1
        if (table := self.model.tables.get(kind)) is not None:
            table.drop(row.id)

    def record(self, tenant: str, event: Event) -> None:
        runs, neighbourhood = self._event_runs, event.subject // NEIGHBOURS
        if runs and (run := runs[-1]).neighbourhood == neighbourhood and run.tenant == tenant:
            run.events.append(event)
        else:
            runs.append(UnsavedRun(tenant, neighbourhood, [event]))
        self.writes += 1

    def record_all(self, tenant: str, events: Sequence[Event]) -> None:
        for _, (first, *rest) in groupby(events, lambda event: event.subject // NEIGHBOURS):
            self.record(tenant, first)
            self._event_runs[-1].events.extend(rest)
            self.writes += len(rest)

    def unsaved_events(self, tenant: str) -> Iterator[Numbered[Any]]:
        """Those recorded so far, with the numbers that the commit will give them."""
        numbers = count(self.model.last_ids.get(EventRun.table, 0) + 1)
        for run in self._event_runs:
            for event, number in zip(run.events, numbers, strict=False):
                if run.tenant == tenant:
                    yield Numbered(number, self.now, event)

    def latest(self, row: R) -> R:
        kind = type(row)
        found: Row | None = None
        if (table := self.model.tables.get(kind)) is not None:
            found = table.rows.get(row.id)
        if found is None and (changes := self.changes.get(kind)) is not None:
            found = changes.after.get(row.id)
        return row if found is None else found  # type: ignore[return-value]

    def pending(self, kind: type[R], matches: Callable[[R], bool]) -> list[R]:
        """Rows written in this transaction, which `store.select` cannot see yet."""
        return [row for row in self.changes.after(kind).values() if matches(row)]

    async def current(
        self, kind: type[R], matches: Callable[[R], bool], query: str, *parameters: object
    ) -> list[R]:
        """A query's rows as this transaction has left them. `matches` is the query's condition."""
        stored, changed = (
            await self.store.select(kind, query, *parameters),
            self.changes.before(kind),
        )
        return [row for row in stored if row.id not in changed] + self.pending(kind, matches)

    async def execute(self, query: str, *parameters: object) -> int:
        """Run a named statement on rows that are not resident, as part of this transaction."""
        changed = await self.store.execute(query, *parameters)
        self.writes += changed
        return changed

    def begin(self, work: Iterator[object]) -> None:
        """For work that may be long, and yields between slices. The first slice is done now."""
        for _ in work:
            self.unfinished.append(work)
            break

    async def finish(self) -> None:
        """Do the other slices. The writer calls this after each operation and each step."""
        while self.unfinished:
            for _ in self.unfinished.pop(0):
                await asyncio.sleep(0)

    def require_unbarred(self) -> None:
        """For an operation that overtakes, and finds before it writes that it must not."""
        if self.is_barred:
            step = self.model.barred_until
            raise StepIsAside(step) if step and step in self.faults else Postponed()

    def due(self, deadline: float) -> bool:
        """Whether the deadline has come. If not, the writer wakes when it does."""
        if deadline <= self.now:
            return True
        self.wake_at = min(self.wake_at, deadline)
        return False

    def as_commit(self) -> Commit:
        """Call this once, when all is decided."""
        rows = self.writes
        for run in self._event_runs:
            row = as_row(run, self.next_id(EventRun, len(run.events)), self.now)
            self.changes[EventRun].after[row.id] = row
            rows -= len(run.events)
        touched = None
        if rows <= (_MOST_ROWS_LISTED if self.store.is_shared else _MOST_LISTED_FOR_NOBODY):
            touched = {
                kind.table: list(changes.before | changes.after)
                for kind, changes in self.changes.items()
                if kind in self.model.tables
            }
        return Commit(self.model.revision + 1, self.model.last_ids, touched)
