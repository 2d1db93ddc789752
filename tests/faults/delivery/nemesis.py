"""The faults: some at seeded moments, and some on a command's cue, while its work is unsaved."""

import asyncio
import signal
from contextlib import suppress

from tests.faults.delivery.command import DECLARES
from tests.support.watching import soon


class Nemesis:
    def __init__(self, rng, plan, hub, wrappers, person):
        self.faults = []
        self._rng = rng
        self._plan = plan
        self._hub = hub
        self._hub_lock = asyncio.Lock()
        self._wrappers = {it.name: it for it in wrappers}
        self._person = person

    async def strike_at_random(self, is_over):
        deck = [*[self.kill_wrapper] * 4, self.stop_wrapper, self.freeze_wrapper, self.kill_hub]
        async with asyncio.TaskGroup() as group:
            while not is_over():
                for fault in self._rng.sample(deck, len(deck)):
                    await asyncio.sleep(self._rng.uniform(0.2, 1.8) * self._plan.seconds_a_fault)
                    if not is_over():
                        group.create_task(fault(self._rng.choice(list(self._wrappers.values()))))

    async def follow_cues(self, folder):
        seen = set()
        async with asyncio.TaskGroup() as group:
            while True:
                for cue in set(folder.iterdir()) - seen:
                    seen.add(cue)
                    group.create_task(self._follow(cue))
                await asyncio.sleep(0.05)

    async def kill_wrapper(self, wrapper, done=lambda: None):
        async with wrapper.lock:
            self._send("wrapper killed", wrapper, signal.SIGKILL)
            done()

    async def stop_wrapper(self, wrapper):
        async with wrapper.lock:
            self._send("wrapper stopped", wrapper, signal.SIGTERM)

    async def freeze_wrapper(self, wrapper, done=lambda: None):
        async with wrapper.lock:
            self._send("wrapper frozen", wrapper, signal.SIGSTOP)
            done()
            try:
                await asyncio.sleep(self._plan.lease * self._rng.uniform(1.1, 1.6))
            finally:
                wrapper.send(signal.SIGCONT)

    async def kill_hub(self, _, done=lambda: None):
        async with self._hub_lock:
            self.faults.append("hub killed")
            await self._hub.stop(signal.SIGKILL)
            done()
            await self._hub.start()

    async def _follow(self, cue):
        """Wait until the API shows what the run wrote, or the checker could not miss it."""
        fault, worker, task, lease = cue.name.split()

        async def is_declared():
            await asyncio.sleep(0.1)
            output = await self._person.output_of(task)
            return any(DECLARES in it["text"] for it in output if it["lease_id"] == int(lease))

        with suppress(TimeoutError):
            await soon(is_declared, self._plan.timeout)
        if fault == "cancel":
            self.faults.append("run cancelled")
            await self._person.do("task cancel", ids=[task])
            cue.unlink()
        else:
            await getattr(self, fault)(self._wrappers[worker], cue.unlink)

    def _send(self, kind, wrapper, number):
        self.faults.append(kind)
        wrapper.send(number)
