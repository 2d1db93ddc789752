"""The databases in `fixtures/schema9`, put where a test's hub will find them."""

import gzip
import json
import re
from pathlib import Path

import msgspec

from onelane.bot.access.tokens import digest_of
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.http.calls import Call
from onelane.storage.database import is_postgres, sqlite_path
from tests.support.databases import execute

FOLDER = Path(__file__).parents[1] / "fixtures/schema9"


def unpack(name, path):
    path.write_bytes(gzip.decompress((FOLDER / f"{name}.db.gz").read_bytes()))
    return path


def facts_of(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


async def install(url):
    """As the release left it: nothing is migrated. Return what is known of it."""
    if not is_postgres(url):
        unpack("sqlite", sqlite_path(url))
        return facts_of("sqlite")
    dump = gzip.decompress((FOLDER / "postgres.sql.gz").read_bytes()).decode()
    # Without psql's own commands, and in the test's schema.
    await execute(url, re.sub(r"(?m)^\\.*|^SELECT pg_catalog.set_config.*|\bpublic\.", "", dump))
    return facts_of("postgres")


async def call(seat, verb, token="swarm", **arguments):
    """What the HTTP door would answer."""
    request = Call(digest_of(f"{token}-secret"), BY_SPELLING[verb], arguments)
    return json.loads(msgspec.json.encode(await seat.writer.run(request)))
