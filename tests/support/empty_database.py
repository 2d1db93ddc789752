"""An empty SQLite database at today's schema. Migrating would be most of a test's cost."""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from onelane.storage.migrate import migrate
from onelane.storage.sqlite import SqliteDriver


def unless_there(path):
    """Put one at `path`, if nothing is there yet."""
    if not (path := Path(path)).exists():
        path.write_bytes(_contents())
    return path


@cache
def _contents():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as outside_any_loop:
        path = Path(folder, "empty.db")
        outside_any_loop.submit(asyncio.run, _make(path)).result()
        return path.read_bytes()


async def _make(path):
    driver = await SqliteDriver.connect(path)
    await migrate(driver)
    await driver.close()
