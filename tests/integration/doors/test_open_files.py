"""A hub in a shell that allows few open files, with more callers than that."""

import asyncio
import subprocess
import sys

import aiohttp
import pytest
from yarl import URL

from onelane.sandbox import hubs
from onelane.worker.client import endpoint
from tests.support.world import SHA

CALLERS = 150


@pytest.mark.parametrize(
    ("ulimit", "expected"), [("-Sn 100", 500), ("-n 200; ulimit -Sn 100", 200), ("-Sn 600", 600)]
)
def test_the_soft_limit_is_raised_as_far_as_allowed_and_never_lowered(ulimit, expected):
    script = (
        "import resource; from onelane.common.open_files import raise_limit; "
        "print(raise_limit(500), resource.getrlimit(resource.RLIMIT_NOFILE)[0])"
    )
    shell = ["sh", "-c", f'ulimit {ulimit}; exec "$@"', "sh", sys.executable, "-c", script]
    assert subprocess.check_output(shell).split() == [b"%d" % min(expected, 500), b"%d" % expected]


def test_a_worker_refuses_more_slots_than_its_files_allow(tmp_path):
    work = [*hubs.ONELANE, "work", "--name", "w1", "--slots", "40", "--", "true"]
    hub = {"ONELANE_URL": f"127.0.0.1:{hubs.free_port()}", "ONELANE_TOKEN": "unused"}
    ran = subprocess.run(
        ["sh", "-c", 'ulimit -n 128; exec "$@"', "sh", *work],
        env=hubs.clean_environment() | hub | {"XDG_DATA_HOME": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 1
    assert "needs 512 open files, and the hard limit is 128" in ran.stderr


@pytest.mark.parametrize("crowd", ["polls", "idle connections"])
async def test_an_owner_renews_through_a_crowd(world, monkeypatch, tmp_path, crowd):
    monkeypatch.chdir(tmp_path)
    limited = ("sh", "-c", 'ulimit -n 128; exec "$@"', "sh", *hubs.ONELANE)
    monkeypatch.setattr(hubs, "ONELANE", limited)
    hub = await world.spawn()
    url, token = endpoint.find()
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.ClientSession(
        url, headers=headers, connector=aiohttp.TCPConnector(limit=0), raise_for_status=True
    ) as session:

        async def call(verb, **arguments):
            async with session.post(f"/v1/commands/redmain/{verb}", json=arguments) as response:
                return await response.json()

        async def poll():
            while True:
                assert (await call("wait", wait=3600))["verdict"] == "held"

        async def sit():
            reader, writer = await asyncio.open_connection("127.0.0.1", URL(url).port)
            try:
                await reader.read()
            finally:
                writer.close()

        assert (await call("report", sha=SHA, lane="owner", wait=20))["verdict"] == "yours"
        callers = [
            asyncio.create_task(poll() if crowd == "polls" else sit()) for _ in range(CALLERS)
        ]
        await asyncio.sleep(0.3)
        async with (
            aiohttp.ClientSession(url, headers=headers) as owner,
            owner.post("/v1/commands/redmain/renew", json={"lane": "owner"}) as response,
        ):
            assert (await response.json())["verdict"] == "yours"
        reply = await world.command(world.ada, "/redmain status")
        assert "already assigned to owner" in reply.texts[0]
        for caller in callers:
            caller.cancel()
        ends = await asyncio.gather(*callers, return_exceptions=True)
    assert not [end for end in ends if isinstance(end, Exception)]
    assert hub.log.read_text().count("event=connections_full") == 1
    assert "Too many open files" not in hub.log.read_text()
