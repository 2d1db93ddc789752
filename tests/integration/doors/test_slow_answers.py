"""Answers that take longer than a router lets a request stay silent."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest

from onelane.bot.core.errors import Invalid, Unavailable
from onelane.handlers.http import padding
from onelane.handlers.http.calls import Call
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import HubClient, HubRefused, HubUnreachable
from tests.support.network import relay

SILENCE = 0.6


@pytest.fixture(autouse=True)
def quick_padding(monkeypatch):
    monkeypatch.setattr(padding, "_SILENT_SECONDS", 0.05)


@asynccontextmanager
async def behind_a_router(api):
    async with relay(api.url, silence=SILENCE) as url:
        client = HubClient(Endpoint(url, api.token), retries=0)
        yield lambda verb, **arguments: asyncio.to_thread(client.call, verb, **arguments)


def delay_calls(api, monkeypatch, seconds, error=None):
    run = api.hub.writer.run

    async def late(operation):
        if isinstance(operation, Call):
            await asyncio.sleep(seconds)
            if error:
                raise error
        return await run(operation)

    monkeypatch.setattr(api.hub.writer, "run", lambda it: asyncio.create_task(late(it)))


async def test_a_wait_outlasts_the_router_and_still_ends_on_news(api):
    await api.do("agent heartbeat", agent="w1")
    async with behind_a_router(api) as call:
        fetch = asyncio.create_task(call("agent fetch", agent="w1", wait=60))
        await asyncio.sleep(2 * SILENCE)
        added = await api.do("task add", title="new")
        assert [it["task_id"] for it in (await fetch)["assignments"]] == [added["id"]]


async def test_slow_work_outlasts_the_router(api, monkeypatch):
    delay_calls(api, monkeypatch, 2 * SILENCE)
    async with behind_a_router(api) as call:
        assert len((await call("task batch", tasks=[{"title": "new"}]))["tasks"]) == 1


@pytest.mark.parametrize(
    ("error", "raised"), [(Invalid("No."), HubRefused), (Unavailable("Down."), HubUnreachable)]
)
async def test_a_late_failure_keeps_its_meaning(api, monkeypatch, error, raised):
    delay_calls(api, monkeypatch, 0.2, error)
    async with behind_a_router(api) as call:
        with pytest.raises(raised):
            await call("task list")


async def test_spaces_do_not_keep_a_client_waiting_on_a_stuck_hub(api, monkeypatch):
    delay_calls(api, monkeypatch, 3600)
    with pytest.raises(aiohttp.SocketTimeoutError):
        await api.request(
            "GET", "/v1/redmain/wait?wait=0", timeout=aiohttp.ClientTimeout(sock_read=0.3)
        )
