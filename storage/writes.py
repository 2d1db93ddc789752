"""From a transaction's changes to few writes."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import filterfalse, islice
from operator import attrgetter, is_not

from msgspec.structs import astuple

from onelane.bot.core.store import Changes, Commit, TableChanges
from onelane.bot.core.tables import Row
from onelane.storage.codec import codec_for
from onelane.storage.driver import MOST_ROWS, Insert, Statement, Update, Values, Write
from onelane.storage.sql import QUERIES

_COMMITS_KEPT = 256


def writes_for(changes: Changes) -> Iterator[Write]:
    # Old rows leave a unique index before new ones enter it. Foreign keys wait for the commit.
    for kind, table in changes.items():
        if table.before:
            yield from _deletes(kind, table)
            yield from _updates(kind, table)
        yield from _inserts(kind, table)


def records_of(commit: Commit) -> Iterator[Write]:
    yield Statement("seat", 1, QUERIES["next_revision"], [commit.revision])
    slot, values = commit.revision % _COMMITS_KEPT, codec_for(Commit).encode_one(commit)
    yield Statement("commits", 1, QUERIES["record_commit"], [slot, *values])


def _deletes(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    if ids := list(filterfalse(table.after.__contains__, table.before)):
        sql = f"DELETE FROM {kind.table} WHERE id = ANY($1)"
        yield Statement(kind.table, len(ids), sql, [ids])


def _updates(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    """Only the columns that changed are written, so that other columns' indexes are left alone."""
    before, after = table.before, table.after
    for ids in _slices(filter(after.__contains__, before)):
        new = list(map(after.get, ids))
        changed = {}
        for name in sorted(table.fields):
            column = list(map(value := attrgetter(name), new))
            if any(map(is_not, column, map(value, map(before.get, ids)))):
                changed[name] = column
        if changed:
            yield _update(kind, ids, changed)


def _update(kind: type[Row], ids: list[int], columns: Mapping[str, Values]) -> Write:
    shared, own = codec_for(kind).encode(columns, columns.values())
    if own:
        spread = {name: [value] * len(ids) for name, value in shared.items()}
        return Update(kind.table, len(ids), ids, own | spread)
    is_one = len(ids) == 1
    sql = _update_sql(kind.table, tuple(shared), "$1" if is_one else "ANY($1)")
    return Statement(kind.table, len(ids), sql, [ids[0] if is_one else ids, *shared.values()])


@cache
def _update_sql(table: str, names: tuple[str, ...], ids: str) -> str:
    assignments = ", ".join(f"{name} = ${n}" for n, name in enumerate(names, start=2))
    return f"UPDATE {table} SET {assignments} WHERE id = {ids}"


def _inserts(kind: type[Row], table: TableChanges) -> Iterator[Write]:
    codec, after = codec_for(kind), table.after
    for ids in _slices(filterfalse(table.before.__contains__, after)):
        if len(ids) == 1:
            sql = _insert_sql(kind.table, codec.columns)
            yield Statement(kind.table, 1, sql, codec.encode_one(after[ids[0]]))
        else:
            columns = zip(*map(astuple, map(after.__getitem__, ids)), strict=True)
            yield Insert(kind.table, len(ids), *codec.encode(codec.columns, columns))


@cache
def _insert_sql(table: str, names: tuple[str, ...]) -> str:
    marks = ", ".join(f"${n}" for n in range(1, len(names) + 1))
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})"


def _slices(ids: Iterator[int]) -> Iterator[list[int]]:
    while some := list(islice(ids, MOST_ROWS)):
        yield some
