import sqlite3
from contextlib import closing

import pytest

from onelane.bot.messaging.outbox import Outbox
from onelane.storage import transfer
from onelane.storage.sql import MIGRATIONS
from tests.support import work
from tests.support.schemas import dump_of

ALLOCATOR = 3


@pytest.mark.parametrize("version", MIGRATIONS)
async def test_a_backup_from_each_schema_version_opens(version, tmp_path, database_url, open_seat):
    assert dump_of(version).exists(), "run: python -m tests.support.schemas"
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump_of(version).read_text(encoding="utf-8"))
    await transfer.restore(tmp_path / "old.db", database_url)

    seat = await open_seat()
    assert "kept" in await seat.look(lambda model: [it.name for it in model[Outbox].alarms])
    assert await work.state(seat, await work.add(seat, "New", needs="nobody")) == "open"
    if version >= ALLOCATOR:
        assert await work.titles(seat, "lane-1") == ["Zoë's task; leased"]
