"""The importer, from bytes to committed rows: a file is refused whole, or imported exactly once."""

import asyncio
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from onelane.bot.core.errors import Invalid
from onelane.handlers.commands.tasks.backlog_files import FORMATS, LINE, read_records, write_records
from tests.support.seat import Clock, Seat

SEEDS = [
    'ID,Title,Depends on,Priority,Owner\na,"One, two",,1.200E+03,Gera\nb,\'=Two,a;zz,-3,\n',
    "\ufeffsep=;\r\ntitle;status;needs;resources;held\r\nÉ;done;linux gpu;cpu=2;yes\r\n",
    '{"tasks": [{"id": 1, "title": "A", "metadata": {"k": [1.5]}},\n{"name": "B", "deps": [1]}]}',
    '[{"title": "A", "stage": "review", "to": "@U1", "attempts": 2.0, "hold": "later"}]',
    '{"id": "a", "title": "A", "body": "x\\ny"}\n{"title": "B", "after": "a", "exclusive": "db"}\n',
]
WORDS = [
    *("title", "after", "metadata", "resources", "project", "branch", "state", "_line", "join"),
    *('"tasks":[', "{},", "[", "]", '"', ",", ";", "\t", "\r", "\n", "'", " ", "null", "true"),
    *("\\ud800", "\\u0000", "1e999", "NaN", "99999999999999999999", '"x":1,', "a\n"),
]


@contextmanager
def checker():
    tenants = (f"t{number}" for number in count())
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as loop:
        seat = loop.run(Seat.open(Path(folder, "seat.db"), Clock()))
        try:
            yield lambda data: loop.run(check(seat, tenants, data))
        finally:
            loop.run(seat.close())


async def check(seat, tenants, data):
    for format in FORMATS:
        records = []
        with suppress(Invalid):
            records = read_records(data, format)
        if records:
            lines = [record[LINE] for record in records]
            assert lines == sorted(lines)
            assert 1 <= lines[0] <= lines[-1] <= len(data.splitlines())
            await is_imported_once_or_not_at_all(seat, next(tenants), records)


async def is_imported_once_or_not_at_all(seat, tenant, records):
    try:
        first = await seat.do("task import", records=records, tenant=tenant)
    except Invalid:
        assert (await seat.do("task export", tenant=tenant)).records == []
        return
    first.describe().encode()
    again = await seat.do("task import", records=records, tenant=tenant)
    assert first.added == again.unchanged == len(records)
    exported = (await seat.do("task export", tenant=tenant)).records
    for format in FORMATS:
        reread = read_records(write_records(exported, format), format)
        back = await seat.do("task import", records=reread, tenant=tenant)
        assert back.unchanged == len(records), format
