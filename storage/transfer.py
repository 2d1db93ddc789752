"""Copying a seat whole, between any two databases. A backup is a copy in a SQLite file."""

import os
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from onelane.bot.core.events import EventRun
from onelane.bot.core.store import Changes, Commit, StoreError
from onelane.bot.ownership.blockers.rows import Tenure
from onelane.bot.tasks.rows import Lease
from onelane.storage import migrate
from onelane.storage.database import COPY_IDLE_SECONDS, connected, reading, sole_hub, sqlite_path
from onelane.storage.driver import MOST_ROWS, Driver, Insert, Values
from onelane.storage.restored_grants import RestoredGrants, review_grants
from onelane.storage.sql import MIGRATIONS, QUERIES
from onelane.storage.sqlite import SqliteDriver
from onelane.storage.store import SqlStore

Counts = dict[str, int]  # rows copied, by table

NOT_COPIED = ("replicas",)  # no replica of the original serves the copy

_ROWS_PER_PAGE = MOST_ROWS
_IDS_PER_SECOND = {Lease.table: 100_000, Tenure.table: 0.1, EventRun.table: 1_000_000}


class Restored(NamedTuple):
    rows: Counts
    grants: RestoredGrants


async def back_up(url: str, path: Path) -> Counts:
    """Safe while hubs run. The file appears whole or not at all."""
    async with reading(url) as source, _new_file(path) as target:
        counts = await _copy(source, target)
        await target.commit()
    return counts


async def restore(path: Path, url: str, keep_tokens: Collection[str] | None = ()) -> Restored:
    """Tokens are revoked, but for those named. None keeps them all."""
    async with reading(f"sqlite:///{path}") as source, connected(url, COPY_IDLE_SECONDS) as target:
        counts = await _copy(source, target)
        await migrate.upgrade(target)
        grants = await review_grants(store := SqlStore(target), keep_tokens)
        await _commit_with_fresh_fences(store)
    return Restored(counts, grants)


async def move(source_url: str, target_url: str) -> Counts:
    """The SQLite hub must be stopped, so that nothing it acknowledges is left behind."""
    path = sqlite_path(source_url)
    async with connected(target_url, COPY_IDLE_SECONDS) as target, reading(source_url) as source:
        with sole_hub(path):  # the snapshot is taken at the first read, which comes after this
            counts = await _copy(source, target)
            await target.commit()
    return counts


async def _copy(source: Driver, target: Driver) -> Counts:
    """Leaves the target's transaction open. Its schema is the source's, however old."""
    if not (versions := await migrate.versions_of(source)):
        raise StoreError("there is no Onelane data to copy")
    await target.lock_schema()
    if await migrate.versions_of(target):
        raise StoreError(
            "the destination is already a Onelane database, and is never overwritten. "
            "Name an empty database, or move the old SQLite file aside"
        )
    tables = [it for it in await migrate.apply(target, versions) if it not in NOT_COPIED]
    return {table: await _copy_table(source, target, table) for table in tables}


async def _copy_table(source: Driver, target: Driver, table: str) -> int:
    types = await target.columns(table)
    key, names = next(iter(types)), ", ".join(types)
    await target.execute(f"DELETE FROM {table}")  # a migration may have seeded it
    page = f"SELECT {names} FROM {table} WHERE {key} > $1 ORDER BY {key} LIMIT {_ROWS_PER_PAGE}"
    copied, last = 0, -1
    while rows := await source.fetch(page, [last]):
        await target.write([Insert(table, len(rows), {}, _columns(rows, types))])
        copied, last = copied + len(rows), rows[-1][0]
    return copied


def _columns(rows: Sequence[Values], types: Mapping[str, str]) -> dict[str, Values]:
    columns: dict[str, Values] = dict(zip(types, zip(*rows, strict=True), strict=True))
    for name, kind in types.items():
        if kind == "boolean":  # which SQLite gives back as a number
            columns[name] = [None if it is None else bool(it) for it in columns[name]]
    return columns


async def _commit_with_fresh_fences(store: SqlStore) -> None:
    """Agents may still hold fences from after the backup, so those must never be issued again.

    A fence is a row's id. Counting on from the clock, faster than fences are ever issued, passes
    all of them, and does so again if the same backup is restored twice. The same goes for the
    numbers of events, which readers keep as cursors.
    """
    [(revision,)] = await store.driver.fetch(QUERIES["lock_seat"], [max(MIGRATIONS)])
    last_ids: dict[str, int] = {}
    for commit in await store.commits_since(revision - 1):
        last_ids = commit.last_ids
    for table, rate in _IDS_PER_SECOND.items():
        last_ids[table] = max(last_ids.get(table, 0), int(time.time() * rate))
    await store.commit(Commit(revision + 1, last_ids, None), Changes())


@asynccontextmanager
async def _new_file(path: Path) -> AsyncIterator[Driver]:
    draft = _draft_of(path)
    try:
        driver = await SqliteDriver.connect(draft)
        try:
            await driver.fetch("PRAGMA journal_mode = DELETE")  # one file, readable from any disk
            yield driver
        finally:
            await driver.close()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    if path.exists():
        raise StoreError(f"{path} already exists. Give a new name, or a folder")
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    draft.touch(mode=0o600, exist_ok=False)
    return draft
