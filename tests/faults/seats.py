"""Hubs that are restarted as a service manager would, and clients that record all they hear."""

import asyncio
import sys
import time
from contextlib import suppress
from pathlib import Path

import aiohttp

from onelane.sandbox.hubs import HubProcess
from onelane.worker.client import endpoint
from tests.faults.history import Call
from tests.support.machine import until
from tests.support.watching import get

_ROOT = Path(__file__).parents[2]
_PATIENCE_SECONDS = 2.5
_START_SECONDS = 120


class Hub(HubProcess):
    def __init__(self, world, seat, clock, patches, **settings):
        settings = world.environment(seat, PYTHONPATH=str(_ROOT), **settings)
        super().__init__(world.slack, world.app(seat), world.folder, settings)
        self.name = self.log.stem
        self.clock = clock
        self._command = (sys.executable, "-m", "tests.faults.launcher", clock.path, *patches)

    @property
    def pid(self):
        return self._process.pid

    @property
    def is_running(self):
        return self._process is not None and self._process.returncode is None

    async def start(self):
        """Return once it serves HTTP, which may be well before it has a link to Slack."""
        deadline = time.monotonic() + _START_SECONDS
        while not await self._serves():
            if time.monotonic() > deadline:
                raise RuntimeError(f"The hub did not start:\n{self.log.read_text()[-2000:]}")
            if not self.is_running:
                await self._launch()
            await asyncio.sleep(0.1)

    async def _launch(self):
        with self.log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *self._command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )

    async def _serves(self):
        with suppress(aiohttp.ClientError):
            return self.is_running and (await get(f"{self.url}/healthz"))[0] == 200
        return False


class Seat:
    def __init__(self, name, hubs, clock, session, history):
        """`clock` is the one that its deadlines are kept on."""
        self.name = name
        self.hubs = hubs
        self.clock = clock
        self.session = session
        self.history = history
        self.token = None

    async def start(self):
        first, *others = self.hubs
        await first.start()  # it makes the token that the others keep
        [path] = await until(lambda: list(first.folder.rglob(f"{self.name}.hub")))
        self.token = endpoint.read(path).token
        await asyncio.gather(*(hub.start() for hub in others))


class Client:
    """It stays with one replica until that fails it, or for about twenty calls."""

    def __init__(self, seat, name, rng):
        self.name = name
        self._seat = seat
        self._rng = rng
        self._hub = rng.choice(seat.hubs)

    async def call(self, verb, once=None, patience=_PATIENCE_SECONDS, **arguments):
        seat, sent, status, answer = self._seat, time.time(), None, {}
        headers = {"Authorization": f"Bearer {seat.token}"}
        request = seat.session.post(
            f"{self._hub.url}/v1/commands/{verb.replace(' ', '/')}",
            json=arguments,
            headers=headers | ({"Idempotency-Key": once} if once else {}),
        )
        try:
            async with asyncio.timeout(patience + arguments.get("wait", 0)), request as response:
                answer, status = await response.json(), response.status
        except (aiohttp.ClientError, TimeoutError) as error:
            answer = {"silence": repr(error)}
        finally:
            call = self.record(verb, arguments, sent, status, answer)
        assert status not in (400, 401, 413, 422), call
        has_failed = status is None or status >= 500
        if has_failed or self._rng.random() < 0.05:
            self._hub = self._rng.choice(seat.hubs)
        if has_failed:
            await asyncio.sleep(0.2)
        return call

    async def insist(self, verb, **arguments):
        """An answer that is slow on a loaded machine is waited for longer each time."""
        patience = _PATIENCE_SECONDS
        while not (call := await self.call(verb, patience=patience, **arguments)).ok:
            patience += 0.5
        return call.answer

    def record(self, verb, arguments, sent, status, answer):
        seat = self._seat
        outcome = time.time(), status, answer, seat.clock.skew
        call = Call(seat.name, self.name, verb, arguments, sent, *outcome)
        seat.history.calls.append(call)
        return call
