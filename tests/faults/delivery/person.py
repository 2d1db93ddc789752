"""The one user of the API: adds the chains, restarts those that can end well, and audits."""

import asyncio
from collections import Counter
from itertools import count

_PAGE = 1_000
_PATIENCE_SECONDS = 20
_MOST_RESTARTS = 8  # of one task, after which the checker reports it


class Person:
    def __init__(self, client):
        self.events = []
        self._client = client
        self._cursor = 0
        self._keys = count()
        self._chain_of = {}  # for the tasks that it restarts
        self._restarts = Counter()

    async def add(self, scripts):
        ids = []
        for n, script in enumerate(scripts):
            after = [f"c{it}" for it in script.after]
            added = await self.read(
                "task add",
                title=f"c{n}",
                stages=script.stages,
                after=[ids[it] for it in script.after],
                metadata=script._asdict() | {"name": f"c{n}", "after": after},
            )
            ids.append(added["id"])
            if not script.is_endless:
                self._chain_of |= {stage["id"]: added["id"] for stage in added["stages"]}

    async def attend(self):
        """Return when nothing runs, and nothing will unless a person acts."""
        while True:
            await asyncio.sleep(0.2)
            if not await self._catch_up() and await self._is_still() and not await self._catch_up():
                return

    async def audit(self, audit):
        await self._read_events()
        audit.events = self.events
        for id in (it["task_id"] for it in self.events if it["kind"] == "added"):
            audit.tasks.append(task := await self.read("task show", id=id))
            if not task["stages"] or task["stages"][-1]["id"] == id:
                audit.output += await self.output_of(id)

    async def output_of(self, id):
        output, page = [], {"cursor": 0, "more": True}
        while page["more"]:
            page = await self.read("task logs", id=id, cursor=page["cursor"])
            output += page["output"]
        return output

    async def read(self, verb, **arguments):
        call = await self.do(verb, **arguments)
        assert call.ok, call
        return call.answer

    async def do(self, verb, **arguments):
        """Once, however often the hub is killed. It may be refused: the task may have moved on."""
        once = f"person-{next(self._keys)}"
        while True:
            call = await self._client.call(verb, once, _PATIENCE_SECONDS, **arguments)
            if call.status not in (None, 503):
                assert call.status < 500, call
                return call

    async def _read_events(self):
        known, page = len(self.events), {"has_more": True}
        while page["has_more"]:
            page = await self.read("task events", cursor=self._cursor, limit=_PAGE)
            self._cursor = page["cursor"]
            self.events += page["events"]
        return self.events[known:]

    async def _catch_up(self):
        for event in (news := await self._read_events()):
            kind, id = event["kind"], event["task_id"]
            if kind == "refunded":  # a few crashes in a row look like a quota wall
                await self.do("blocker clear", key="quota-wall")
            elif kind in ("held", "failed", "cancelled") and id in self._chain_of:
                self._restarts[id] += 1
                if self._restarts[id] <= _MOST_RESTARTS:
                    await self._restart(id, event)
        return news

    async def _restart(self, id, event):
        if event["kind"] != "held":
            await self.do("task retry", ids=[id])
        elif event["details"]["hold"] == "stalled":
            await self.do("task resume", ids=[id])
        else:
            await self.do("task answer", id=self._chain_of[id], text="Teal.")

    async def _is_still(self):
        tasks = (await self.read("task list", limit=_PAGE))["tasks"]
        return all(it["reason"].startswith(("held", "dependency")) for it in tasks)
