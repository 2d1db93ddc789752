"""Bringing a model up to date with what other replicas committed, and saying what changed."""

import asyncio
from collections import defaultdict
from typing import Any

from onelane.bot.core.model import Model
from onelane.bot.core.store import Changes, Store, TableChanges
from onelane.bot.core.tables import Row, Table

_ROWS_PER_SLICE = 5_000


async def catch_up(model: Model, store: Store) -> Changes | None:
    """None means that only a reload will do."""
    commits = await store.commits_since(model.revision)
    if not commits or commits[0].revision != model.revision + 1:
        return None
    touched: defaultdict[str, set[int]] = defaultdict(set)
    for commit in commits:
        if commit.touched is None:
            return None
        for name, ids in commit.touched.items():
            touched[name].update(ids)
    changes = Changes()
    for kind, table in model.tables.items():
        if touched[kind.table]:
            changes[kind] = await _refresh(store, kind, table, touched[kind.table])
    model.revision, model.last_ids = commits[-1].revision, commits[-1].last_ids
    return changes


def everything(model: Model) -> Changes:
    """After a reload anything may have changed, so every row counts as new."""
    changes = Changes()
    for kind, table in model.tables.items():
        changes[kind].after.update(table.rows)
    return changes


async def _refresh(store: Store, kind: type[Row], table: Table[Any], ids: set[int]) -> TableChanges:
    changes = TableChanges()
    changes.before = {id: table[id] for id in ids if id in table.rows}
    changes.after = {row.id: row for row in await store.rows(kind, list(ids))}
    for deleted in ids - changes.after.keys():
        table.drop(deleted)
    for count, row in enumerate(changes.after.values(), start=1):
        table.put(row)
        if count % _ROWS_PER_SLICE == 0:
            await asyncio.sleep(0)
    return changes
