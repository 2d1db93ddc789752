"""Running a hub as an operator does."""

import asyncio
import json
import plistlib
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

from onelane.sandbox.hubs import ONELANE, clean_environment, free_port
from tests.support.databases import query
from tests.support.watching import get

PROCFILE = Path(__file__).parents[2] / "Procfile"
HONCHO = (sys.executable, "-m", "honcho", "--procfile", str(PROCFILE), "start")


async def launch(folder, command, settings):
    here = {"HOME": str(folder), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    environment = clean_environment() | here | settings
    return await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdout=PIPE, stderr=PIPE
    )


async def run(folder, *command, **settings):
    process = await launch(folder, command, settings)
    output, _ = await process.communicate()
    return process.returncode, output.decode()


async def test_sigterm_lets_a_message_in_flight_finish_and_exits_cleanly(world):
    hub = await world.spawn()
    await world.command(world.ada, "/blocker report npm")
    await world.command(world.bob, "/blocker report npm")
    with world.slack.faults.slow("chat.postMessage"):
        await world.command(world.ada, "/blocker clear npm")
        await world.slack.until(lambda: world.slack.messages(world.slack.dm(world.bob, hub.app)))
        stopping = asyncio.create_task(hub.stop())
        await world.slack.until(lambda: not world.slack.connections(hub.app))
    assert await stopping == 0
    unsent = f"SELECT id FROM notices WHERE address LIKE '%{world.bob.user_id}%'"
    assert await query(hub.environment["DATABASE_URL"], unsent) == []
    assert "event=hub_stopped" in hub.log.read_text()
    assert "level=error" not in hub.log.read_text()


async def test_the_procfile_refuses_sqlite_on_a_throwaway_disk(world):
    code, output = await run(world.folder, *HONCHO, **world.environment(DYNO="web.1"))
    assert code == 1
    assert "Set DATABASE_URL to a PostgreSQL database" in output
    assert not (world.folder / "smith.db").exists()


@pytest.mark.postgres
async def test_the_procfile_serves_on_port(world):
    settings = world.environment(PORT=str(port := free_port()), ONELANE_LISTEN="")
    honcho = await launch(world.folder, HONCHO, settings)
    try:
        await world.slack.until(lambda: world.slack.connections(world.app()), 60)
        assert (await get(f"http://127.0.0.1:{port}/healthz"))[0] == 200
    finally:
        honcho.terminate()
        output, _ = await honcho.communicate()
    assert b"event=hub_stopped" in output


@pytest.mark.postgres
async def test_a_hub_is_backed_up_restored_and_moved_with_its_work(world):
    old, new = (f"sqlite:///{world.folder}/{name}.db" for name in ("old", "new"))
    hub = await world.spawn(DATABASE_URL=old)
    await world.command(world.ada, "/allocate join")
    task = (await world.command(world.ada, "/allocate add Ship it")).text.split("`")[1]
    _, output = await run(world.folder, *ONELANE, "backup", "backups/", "--json", DATABASE_URL=old)
    await hub.stop()

    for command in (("restore", json.loads(output)["path"]), ("move-to-postgres", world.postgres)):
        code, output = await run(world.folder, *ONELANE, *command, "--json", DATABASE_URL=new)
        assert (code, json.loads(output)["rows"]["leases"]) == (0, 1)
    await world.spawn()
    assert task in (await world.command(world.ada, "/allocate mine")).text


async def test_a_service_unit_names_the_folder_and_holds_no_secret(tmp_path):
    (folder := tmp_path / "R&D 100%").mkdir()
    (folder / ".env").write_text("ONELANE_SEAT=Smith\nSLACK_BOT_TOKEN=xoxb-1\n")
    _, plist = await run(folder, *ONELANE, "service", "launchd")
    _, unit = await run(folder, *ONELANE, "service", "systemd")
    job = plistlib.loads(plist.encode())
    assert (job["Label"], job["WorkingDirectory"]) == ("onelane-smith", str(folder))
    assert f"WorkingDirectory={folder}%\n" in unit
    assert "xoxb" not in plist + unit
    code, usage = await run(folder, *job["ProgramArguments"][2:], "--help")
    assert (code, "Run this seat's hub" in usage) == (0, True)
