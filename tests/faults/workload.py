"""The clients: workers, lanes that contend for the red, and those who add tasks."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from onelane.sandbox.slack import SlackError
from tests.support.world import SHA

LEASE_SECONDS = 2

_ATTEMPTS = 100  # so that no run of bad luck fails a task
_RESOURCES = 12
_VERBS = {"completed": "lease complete", "failed": "lease fail", "returned": "lease return"}


@dataclass
class _Job:
    lease: dict[str, int]
    outcome: str
    done_at: float
    renew_at: float


class Worker:
    def __init__(self, client, rng):
        self.name = client.name
        self._client = client
        self._rng = rng
        self.tasks_finished = 0
        self._jobs = {}
        self._freeze_for = None

    def freeze(self, seconds):
        """Stop dead when it next has work, and then send results as if nothing had happened."""
        self._freeze_for = seconds

    async def run(self):
        slots = self._rng.randint(2, 8)
        await self._client.insist("agent heartbeat", agent=self.name, slots=slots)
        while True:
            if self._freeze_for and self._jobs:
                seconds, self._freeze_for = self._freeze_for, None
                await asyncio.sleep(seconds)
            for job in list(self._jobs.values()):
                await self._tend(job)
            await self._fetch()

    async def _tend(self, job):
        now, roll = time.monotonic(), self._rng.random()
        if now >= job.done_at and roll < 0.03:
            old = job.lease | {"fence": job.lease["fence"] - 1}
            await self._client.call("lease complete", **old)
        elif now >= job.done_at and roll < 0.15:
            call = await self._client.call(_VERBS[job.outcome], **job.lease)
            if call.status in (200, 409):
                self._drop(job.lease["lease_id"], call.ok)
        elif job.renew_at <= now < job.done_at:
            job.renew_at = now + LEASE_SECONDS / 4
            await self._client.call("lease renew", **job.lease)

    async def _fetch(self):
        now, jobs = time.monotonic(), self._jobs
        done = [job.lease | {"outcome": job.outcome} for job in jobs.values() if job.done_at <= now]
        due = min((min(job.done_at, job.renew_at) for job in jobs.values()), default=now + 2)
        call = await self._client.call(
            "agent fetch", agent=self.name, results=done, known=list(jobs), wait=max(due - now, 0)
        )
        if not call.ok:
            return
        for id in call.answer["lost"]:
            jobs[id].done_at = 0  # it sends its result all the same
        for receipt in call.answer["results"]:
            self._drop(receipt["lease_id"], receipt["accepted"])
        for given in call.answer["assignments"]:
            jobs[given["lease_id"]] = self._begin(given)

    def _drop(self, id, was_accepted):
        self.tasks_finished += self._jobs.pop(id).outcome == "completed" and was_accepted

    def _begin(self, given):
        rng, now = self._rng, time.monotonic()
        is_first = not given["history"]
        is_long = is_first and rng.random() < 0.05 and not given["exclusive"]
        seconds = rng.uniform(0, 1.5 * LEASE_SECONDS if is_long else 0.4)
        is_setback = is_first and rng.random() < 0.02
        outcome = rng.choice(["failed", "returned"]) if is_setback else "completed"
        lease = {"lease_id": given["lease_id"], "fence": given["fence"]}
        return _Job(lease, outcome, now + seconds, now + LEASE_SECONDS / 4)


class Lane:
    def __init__(self, client, rng):
        self.name = client.name
        self._client = client
        self._rng = rng
        self._freeze_for = None
        self._old_fence = None

    def freeze(self, seconds):
        self._freeze_for = seconds

    async def run(self):
        while True:
            call = await self._client.call("redmain report", sha=SHA, lane=self.name, wait=1)
            if call.answer.get("verdict") == "yours":
                await self._own(call.answer["fence"])
                await asyncio.sleep(self._rng.uniform(0.5, 2))  # give the other seat a chance
            elif self._old_fence and self._rng.random() < 0.2:
                await self._say("redmain renew", self._old_fence)
            await asyncio.sleep(self._rng.uniform(0.1, 0.5))

    async def _own(self, fence):
        for _ in range(self._rng.randint(1, 4)):
            seconds, self._freeze_for = self._freeze_for or 0.25, None
            await asyncio.sleep(seconds)
            await self._say("redmain renew", fence)
        await self._say(self._rng.choice(["redmain release", *["redmain green"] * 2]), fence)
        self._old_fence = fence

    async def _say(self, verb, fence):
        await self._client.call(verb, lane=self.name, fence=fence)


async def add_tasks(client, rng, total, progress):
    """Keep pace with `progress()`, from 0 to 1, so that every fault lands on work in flight."""
    added = 0
    while added < total:
        owed = int(total * progress()) - added
        if owed > 0 or added < 0.9 * total:  # a trickle goes on through a long outage
            tasks = [_task(rng, added + n) for n in range(1 + max(owed, 0) // 8)]
            await client.insist("task batch", once=f"batch-{added}", tasks=tasks)
            added += len(tasks)
        await asyncio.sleep(0.1 if progress() < 1 else 0.01)


async def add_in_slack(client, world):
    """A person, who never tries the same task twice."""
    for number in count():
        title, sent, status, answer = f"typed-{number}", time.time(), None, {}
        with suppress(SlackError, TimeoutError):
            reply = await world.command(world.ada, f"/allocate add {title} --attempts {_ATTEMPTS}")
            if ids := re.findall(r"Added `(\w+)`", "\n".join(reply.texts)):
                status, answer = 200, {"tasks": [{"id": ids[0]}]}
        client.record("slash add", {"tasks": [{"title": title}]}, sent, status, answer)
        await asyncio.sleep(0.5)


def _task(rng, number):
    exclusive = [f"ref-{rng.randrange(_RESOURCES)}"] if rng.random() < 0.05 else []
    return {"title": f"task-{number}", "attempts": _ATTEMPTS, "exclusive": exclusive}
