"""A dump of each schema version, which every later Onelane must open.

`python -m tests.support.schemas` writes those that are missing. With `--all` it rewrites every
one, which is right only for versions that were never released.
"""

import asyncio
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from onelane.bot.access import tokens
from onelane.bot.core import receipts
from onelane.bot.core.actors import Role
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.ownership import registry
from onelane.storage import migrate
from onelane.storage.sql import MIGRATIONS
from onelane.storage.sqlite import SqliteDriver
from onelane.storage.transfer import tables_in
from tests.support import work
from tests.support.seat import Clock, Seat, person

FOLDER = Path(__file__).parents[1] / "fixtures/schemas"


def dump_of(version):
    return FOLDER / f"{version:04}.sql"


async def populate(seat):
    """Some of everything: work in each state, a blocker with an owner, an alarm and a token."""
    decide = seat.writer.decide
    await decide(registry.register, [registry.BoardSpec("C1", "https://example.slack.com/")])
    await decide(alarms.sound, "kept", "", say("since the first schema"))
    await decide(receipts.keep, "token:swarm", "key")
    await decide(tokens.issue, "swarm", tokens.digest_of("secret"), tokens.Grant(Role.MEMBER))
    await work.join(seat, "lane-1")
    await work.add(seat, "Finished")
    await work.report(seat, "lane-1")
    leased = await work.add(seat, "Zoë's task; leased", exclusive="staging")
    await work.add(seat, "Waiting", after=leased)
    await seat.do("blocker report", person("UADA"), key="npm")


async def _write(version, today, scratch):
    """Today's rows, cut down to the tables and columns that the version had."""
    versions = {it for it in MIGRATIONS if it <= version}
    driver = await SqliteDriver.connect(scratch)
    await driver.execute("ATTACH $1 AS today", [str(today)])
    await driver.lock_schema()
    await migrate.apply(driver, versions)
    for table in tables_in(versions):
        names = ", ".join(await driver.columns(table))
        await driver.execute(f"REPLACE INTO main.{table} SELECT {names} FROM today.{table}")
    await driver.commit()
    await driver.close()
    with closing(sqlite3.connect(scratch)) as database:
        dump_of(version).write_text("\n".join(database.iterdump()) + "\n", encoding="utf-8")


async def _main(folder):
    seat = await Seat.open(folder / "today.db", Clock())
    try:
        await populate(seat)
    finally:
        await seat.close()
    for version in MIGRATIONS:
        if "--all" in sys.argv or not dump_of(version).exists():
            await _write(version, folder / "today.db", folder / f"{version}.db")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_main(Path(scratch)))
