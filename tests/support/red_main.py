"""A seat with a lander, and agents that fix and review, all without git."""

from onelane.bot.core.text import plain
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.scheduling.state import Allocator
from tests.support import work
from tests.support.landers import Lander
from tests.support.seat import ADMIN, agent

BROKEN, LATER, FIX, REWORKED = (digit * 40 for digit in "1234")
TTL = 900


class Team:
    def __init__(self, seat):
        self.seat, self.lander, self.offers = seat, Lander(seat), {}

    async def start(self):
        await self.lander.start()
        return self

    async def checked(self, sha, passed, lander=None, **said):
        self.seat.clock.now += 1
        arguments = {"sha": sha, "passed": passed, **said}
        return await self.seat.do(
            "redmain checked", agent((lander or self.lander).name), **arguments
        )

    async def join(self, name, stage="author", **offer):
        capabilities = ["red-main"] if stage == "author" else []
        self.offers[name] = {"capabilities": capabilities, "stages": stage, **offer}
        await work.join(self.seat, name, **self.offers[name])

    async def lease(self, name):
        for _ in range(2):
            await self.seat.wait(0)
        return next(iter(await work.held(self.seat, name)), None)

    async def finish(self, name, verb="complete", **said):
        await work.report(self.seat, name, verb, await self.lease(name), **said)
        await self.seat.wait(0)

    async def hand_in(self, name="fixer", commit=FIX):
        chain = (await self.lease(name)).chain_id
        await self.finish(name, commit=commit, branch=f"onelane/{chain}")
        return chain

    async def status(self, actor=ADMIN):
        return await self.seat.do("redmain status", actor)

    async def words(self, actor=ADMIN):
        return plain((await self.status(actor)).message)

    async def endings(self):
        entries = (await self.seat.do("redmain history")).entries
        return [it.detail for it in entries if it.kind == "ended"]

    async def tasks(self):
        return await self.seat.look(lambda model: list(model[Allocator].tasks))

    async def alarms(self):
        return await self.seat.look(lambda model: [name for name, _ in model[Outbox].alarm])
