"""A hub with no Slack, an origin, and real landers."""

from contextlib import AsyncExitStack

from onelane.handlers.serve import wiring
from onelane.handlers.settings import Settings
from onelane.sandbox.hubs import free_port
from tests.support import empty_database
from tests.support.machine import until
from tests.support.ready_changes import ReadyChanges

PASSES = "! ls | grep broken"
# It stays at its first line until the test lets it go.
GATED = 'echo $$ > "$MARKS/began"; until test -e "$MARKS/go"; do sleep 0.02; done'


class Site(ReadyChanges):
    def __init__(self, machine, files=None):
        super().__init__(machine, files)
        self.landers = []
        self._port = free_port()
        self._hub = AsyncExitStack()

    async def start_hub(self, **given):
        database = empty_database.unless_there(self.machine.folder / "hub.db")
        place = {
            "onelane_listen": f"127.0.0.1:{self._port}",
            "database_url": f"sqlite:///{database}",
        }
        await self._hub.enter_async_context(
            wiring.running(Settings(_env_file=None, **place, **given))
        )

    async def stop_hub(self):
        await self._hub.aclose()

    async def land(self, verify=PASSES, *options, name="lander", cwd=None):
        line = ("land", "--name", name, "--verify", verify, *options)
        self.landers.append(await self.machine.start(*line, cwd=cwd or self.checkout))
        (self.machine.folder / "lander").write_text(f"{self.landers[-1].process.pid}\n")
        return self.landers[-1]

    def go(self):
        (self.machine.folder / "go").touch()

    async def attempts(self, chain):
        shown = await self.machine.call("task show", id=self.stages[chain]["integrate"])
        return sorted(shown["leases"], key=lambda it: it["lease_id"])

    async def ends(self, chain, outcome):
        """The evidence of its integrate stage's lease, once one has ended so."""

        async def found():
            return [it for it in await self.attempts(chain) if it["outcome"] == outcome]

        return (await self.until(found))[-1]["evidence"]

    async def outcomes(self, chain):
        return [it["outcome"] for it in await self.attempts(chain) if it["outcome"]]

    async def all_land(self, *chains):
        for chain in chains:
            await self.ends(chain, "completed")

    async def until(self, condition):
        return await until(condition, lambda: "\n".join(it.log for it in self.landers), 30)


def adding(*names):
    return {f"Add {name}": {name: name} for name in names}
