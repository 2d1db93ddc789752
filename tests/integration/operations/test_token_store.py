"""The `token` commands, which work on the database beside whatever hub is using it."""

import asyncio
import time
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from onelane.bot.core.store import StoreError
from onelane.handlers.cli.main import cli
from onelane.storage.database import beside_the_hub, sole_hub, sqlite_path
from onelane.storage.sql import MIGRATIONS
from tests.support import released, work
from tests.support.databases import execute, query
from tests.support.seat import agent


async def test_a_database_is_never_migrated_under_an_older_hub(database_url, postgres, monkeypatch):
    await released.install(database_url)
    monkeypatch.setitem(MIGRATIONS, 9999, ["CREATE TABLE newer (id BIGINT)"])
    if postgres:
        pulse = f"INSERT INTO replicas VALUES (1, 'old', 'smith', {time.time()}, NULL, '[]')"
        await execute(postgres, pulse)
    with (
        nullcontext() if postgres else sole_hub(sqlite_path(database_url)),
        pytest.raises(StoreError, match="older Onelane is running on it"),
    ):
        async with beside_the_hub(database_url):
            pass
    assert await query(database_url, "SELECT max(version) FROM migrations") == [(9,)]

    if postgres:
        await execute(postgres, "UPDATE replicas SET seen_at = seen_at - 60")
    async with beside_the_hub(database_url):
        assert await query(database_url, "SELECT max(version) FROM migrations") == [(9999,)]


async def test_a_replacement_token_with_less_trust_loses_the_work_that_needs_more(
    world, seat, database_url, monkeypatch
):
    async def token(*arguments):
        ran = await asyncio.to_thread(runner.invoke, cli, ["token", *arguments])
        assert ran.exit_code == 0, ran.output

    monkeypatch.chdir(world.folder)
    runner = CliRunner(env=world.environment(DATABASE_URL=database_url))
    seat.clock.now = time.time()
    await token("create", "swarm", "--trust", "2")
    await work.join(seat, "lane", agent("lane", trust=2), slots=2)
    for title, trust in (("Secret", 2), ("Plain", 0)):
        await work.add(seat, title, trust=trust)
    await token("revoke", "swarm")
    assert await work.titles(seat, "lane") == ["Plain", "Secret"]
    await token("create", "swarm")
    assert await work.titles(seat, "lane") == ["Plain"]
