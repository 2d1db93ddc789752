"""The faults: some at seeded moments, some while a command's work is unsaved, some at a push."""

import asyncio
import signal
from contextlib import suppress
from functools import partial

from tests.faults.delivery.command import DECLARES
from tests.support.watching import soon

# What meets a lander's push, and how often. Origin's hook holds the push meanwhile.
_AT_A_PUSH = {
    "before kill": 3,
    "after kill": 3,
    "before freeze": 1,
    "after freeze": 1,
    "before kill_hub": 1,
    "before push_to_main": 2,
    "": 14,
}


class Nemesis:
    def __init__(self, rng, plan, hub, services, person, colleague):
        self.faults = []
        self._rng = rng
        self._plan = plan
        self._hub = hub
        self._hub_lock, self._colleague_lock = asyncio.Lock(), asyncio.Lock()
        self._services = {it.name: it for it in services}
        self._person = person
        self._colleague = colleague
        self._at_pushes = list(plan.at_pushes)
        self._for_this_push = {}  # by lander

    async def strike_at_random(self, is_over):
        of_both = [self.kill, self.stop, self.freeze]
        deck = [(it, "wrapper") for it in (*of_both, self.kill, self.kill, self.kill)]
        deck += [(it, "lander") for it in (*of_both, self.kill, self.kill_hub, self.push_to_main)]
        async with asyncio.TaskGroup() as group:
            while not is_over():
                for fault, kind in self._rng.sample(deck, len(deck)):
                    await asyncio.sleep(self._rng.uniform(0.2, 1.8) * self._plan.seconds_a_fault)
                    victims = [it for it in self._services.values() if it.kind == kind]
                    if not is_over():
                        group.create_task(fault(self._rng.choice(victims)))

    async def follow_cues(self, folder):
        seen = set()
        async with asyncio.TaskGroup() as group:
            while True:
                for name, follow in ("cues", self._follow), ("pushes", self._meet_push):
                    for cue in set((folder / name).iterdir()) - seen:
                        seen.add(cue)
                        group.create_task(follow(cue))
                await asyncio.sleep(0.05)

    async def kill(self, service, done=lambda: None, when=""):
        async with service.lock:
            self._send(f"killed{when}", service, signal.SIGKILL)
            done()

    async def stop(self, service):
        async with service.lock:
            self._send("stopped", service, signal.SIGTERM)

    async def freeze(self, service, done=lambda: None, when=""):
        async with service.lock:
            self._send(f"frozen{when}", service, signal.SIGSTOP)
            done()
            try:
                await asyncio.sleep(self._plan.lease * self._rng.uniform(1.1, 1.6))
            finally:
                service.send(signal.SIGCONT)

    async def push_to_main(self, _, done=lambda: None, when=""):
        async with self._colleague_lock:
            if await self._colleague.push():
                self.faults.append(f"person pushed{when}")
            done()

    async def kill_hub(self, _, done=lambda: None, when=""):
        async with self._hub_lock:
            self.faults.append(f"hub killed{when}")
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
            await getattr(self, fault)(self._services[worker], cue.unlink)

    async def _meet_push(self, cue):
        moment, lander, _ = cue.name.split()
        if moment == "before":
            self._for_this_push[lander] = self._next_at_a_push()
        chosen, _, fault = self._for_this_push[lander].partition(" ")
        release = partial(cue.unlink, missing_ok=True)
        if chosen == moment:
            # Such a push is frozen with its lander, and arrives when the lease has long gone.
            done = (lambda: None) if (moment, fault) == ("before", "freeze") else release
            await getattr(self, fault)(self._services[lander], done, f" {moment} a push")
        release()

    def _next_at_a_push(self):
        if self._plan.seconds_a_fault:
            return self._rng.choices(list(_AT_A_PUSH), list(_AT_A_PUSH.values()))[0]
        return self._at_pushes.pop(0) if self._at_pushes else ""

    def _send(self, harm, service, number):
        self.faults.append(f"{service.kind} {harm}")
        service.send(number)
