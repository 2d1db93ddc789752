"""From a transaction's changes to few writes."""

from collections.abc import Iterator, Mapping
from itertools import filterfalse, islice
from operator import attrgetter, is_not

from msgspec.structs import astuple

from onelane.bot.core.store import Changes, Commit, TableChanges
from onelane.bot.core.tables import Row
from onelane.storage.codec import codec_for
from onelane.storage.driver import MOST_ROWS, Insert, Statement, Update, Values, Write
from onelane.storage.sql import QUERIES

_COMMITS_KEPT = 256


def writes_for(commit: Commit, changes: Changes) -> Iterator[Write]:
    # Old rows leave a unique index before new ones enter it. Foreign keys wait for the commit.
    for kind, table in changes.items():
        if table.before:
            yield from _deletes(kind, table)
            yield from _updates(kind, table)
        yield from _inserts(kind, table)
    yield Statement("seat", 1, QUERIES["next_revision"], [commit.revision])
    codec = codec_for(Commit)
    values, _ = codec.encode(codec.columns, zip(astuple(commit)))
    slot = commit.revision % _COMMITS_KEPT
    yield Statement("commits", 1, QUERIES["record_commit"], [slot, *values.values()])


def _deletes(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    if ids := list(table.before.keys() - table.after.keys()):
        sql = f"DELETE FROM {kind.table} WHERE id = ANY($1)"
        yield Statement(kind.table, len(ids), sql, [ids])


def _updates(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    """Only the columns that changed are written, so that other columns' indexes are left alone."""
    before, after = table.before, table.after
    for ids in _slices(filter(after.__contains__, before)):
        old, new = list(map(before.get, ids)), list(map(after.get, ids))
        changed = {}
        for name in sorted(table.fields):
            column = list(map(value := attrgetter(name), new))
            if any(map(is_not, column, map(value, old))):
                changed[name] = column
        if changed:
            yield _update(kind, ids, changed)


def _update(kind: type[Row], ids: list[int], columns: Mapping[str, Values]) -> Write:
    shared, own = codec_for(kind).encode(columns, columns.values())
    if own:
        spread = {name: [value] * len(ids) for name, value in shared.items()}
        return Update(kind.table, len(ids), ids, own | spread)
    assignments = ", ".join(f"{name} = ${n}" for n, name in enumerate(shared, start=2))
    sql = f"UPDATE {kind.table} SET {assignments} WHERE id = ANY($1)"
    return Statement(kind.table, len(ids), sql, [ids, *shared.values()])


def _inserts(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    codec, after = codec_for(kind), table.after
    for ids in _slices(filterfalse(table.before.__contains__, after)):
        columns = zip(*map(astuple, map(after.__getitem__, ids)), strict=True)
        shared, own = codec.encode(codec.columns, columns)
        own = own or {"id": [shared.pop("id")]}
        yield Insert(kind.table, len(ids), shared, own)


def _slices(ids: Iterator[int]) -> Iterator[list[int]]:
    while some := list(islice(ids, MOST_ROWS)):
        yield some
