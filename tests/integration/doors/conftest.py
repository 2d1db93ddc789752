import asyncio
import os
from typing import NamedTuple

import aiohttp
import pytest

from onelane.bot.access import tokens
from onelane.bot.core.actors import Role
from onelane.sandbox.hubs import ONELANE
from onelane.worker.client import endpoint


class Response(NamedTuple):
    status: int
    body: dict

    @property
    def refusal(self):
        return self.status, self.body["error"]["code"]


class Caller:
    """Someone with a token, calling a running hub over HTTP."""

    def __init__(self, hub, session, url, token):
        self.hub, self.session, self.url, self.token = hub, session, url, token

    def using(self, token):
        return Caller(self.hub, self.session, self.url, token)

    async def with_new_token(self, name, **grant):
        secret = tokens.new_secret()
        grant = tokens.Grant(**grant)
        await self.hub.writer.decide(tokens.issue, name, tokens.digest_of(secret), grant)
        return self.using(secret)

    async def request(self, method, path, key=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers |= {"Idempotency-Key": key} if key else {}
        async with self.session.request(method, self.url + path, headers=headers, **options) as it:
            return Response(it.status, await it.json())

    async def get(self, path):
        return await self.request("GET", path)

    async def post(self, path, key=None, **body):
        return await self.request("POST", path, key, json=body)

    async def do(self, verb, /, **arguments):
        status, body = await self.post(f"/v1/commands/{verb.replace(' ', '/')}", **arguments)
        assert status == 200, body
        return body

    async def lease(self, agent="w1"):
        await self.do("task add", title=f"for {agent}", to=agent)
        await self.do("agent heartbeat", agent=agent)
        return (await self.do("agent fetch", agent=agent))["assignments"][0]


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
async def api(world, monkeypatch, tmp_path):
    """The local token's view of a hub."""
    monkeypatch.chdir(tmp_path)
    hub = await world.start()
    async with aiohttp.ClientSession() as session:
        yield Caller(hub, session, *endpoint.find())


@pytest.fixture
async def admin(api):
    return await api.with_new_token("boss", role=Role.ADMIN)


@pytest.fixture
def onelane(world, tmp_path):
    """Runs the real command."""

    async def run(*args, stdin=b"", **environment):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *ONELANE,
            *map(str, args),
            env=os.environ | environment,
            cwd=tmp_path,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        out, err = await process.communicate(stdin)
        return Ran(process.returncode, out.decode(), err.decode())

    return run
