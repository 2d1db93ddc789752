"""A loopback Slack with a board, people, and hubs that run the real Bolt stack in this process."""

from contextlib import AsyncExitStack

from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.serve import wiring
from onelane.handlers.settings import Settings
from onelane.handlers.slack.manifest import manifest
from onelane.sandbox.hubs import HubProcess, settings_for
from onelane.sandbox.legacy import MANIFEST, LegacySeat
from tests.support import empty_database

SHA = "cc7f32224a1b2c3d4e5f60718293a4b5c6d7e8f9"
ITEM = "red-main-cc7f32224"

# A beat is 2 s, which leaves a loaded machine plenty of room before any deadline.
QUICK = {"CLAIM_TTL_MS": "30000", "ONELANE_SETTLE_SECONDS": "0.2"}


class World:
    def __init__(self, slack, folder, postgres=None):
        """With a `postgres` URL, the seat smith keeps its state there."""
        self.postgres = postgres
        self.slack = slack
        self.folder = folder
        self.admin, self.ada, self.bob = map(slack.add_person, ("admin", "ada", "bob"))
        self.board = slack.add_channel("bridge", self.admin, self.ada, self.bob)
        self.apps = {}
        self._running = {}

    def app(self, seat="smith"):
        """The seat smith has the plain command names, and any other has its own as a suffix."""
        if seat not in self.apps:
            self.apps[seat] = self.slack.install(manifest(seat, "" if seat == "smith" else seat))
            self.slack.invite(self.board, self.apps[seat])
        return self.apps[seat]

    def environment(self, seat="smith", **overrides):
        people = {
            "ONELANE_HUMAN": "Gera",
            "ONELANE_ADMINS": self.admin.user_id,
            "ONELANE_MEMBERS": self.ada.user_id,
        }
        sandbox = settings_for(self.slack, self.app(seat), self.board, seat, self.folder)
        if self.postgres and seat == "smith":
            sandbox["DATABASE_URL"] = self.postgres
        return sandbox | people | QUICK | overrides

    async def start(self, seat="smith", **overrides):
        values = {
            name.lower(): value for name, value in self.environment(seat, **overrides).items()
        }
        if values["database_url"] == f"sqlite:///{self.folder / seat}.db":
            empty_database.unless_there(self.folder / f"{seat}.db")
        stack = self._running.setdefault(seat, AsyncExitStack())
        running = await stack.enter_async_context(
            wiring.running(Settings(_env_file=None, **values))
        )
        await running.slack.connection.greeted.wait()
        await self.eventually(running, lambda model: not any(b.cold for b in model[Bridge].boards))
        return running

    async def spawn(self, seat="smith", **overrides):
        """Start a process. On PostgreSQL, a second call for a seat starts a replica."""
        stack = self._running.setdefault(seat, AsyncExitStack())
        settings = self.environment(seat, **overrides)
        process = HubProcess(self.slack, self.app(seat), self.folder, settings)
        return await stack.enter_async_context(process)

    async def stop(self, *seats):
        for seat in seats or list(self._running):
            await self._running.pop(seat).aclose()

    def legacy(self, **options):
        return LegacySeat(self.slack.api_url, self.rival().bot_token, self.board.id, **options)

    def rival(self):
        """Another seat's bot, for posting claims by hand."""
        app = self.slack.install(MANIFEST)
        self.slack.invite(self.board, app)
        return app

    async def command(self, person, line):
        return await self.slack.command(person, self.board, line)

    async def own(self, person, line=f"/redmain report {SHA}"):
        reply = await self.command(person, line)
        await self.slack.until(lambda: any("you own" in text for text in reply.texts))
        return reply

    async def mention(self, author, text, seat="smith"):
        """Mention a hub, and return its first answer in the thread."""
        message = self.slack.say(author, self.board, f"{self.app(seat).mention} {text}")
        return (await self.slack.until(lambda: self.replies(message)))[0]

    def replies(self, message):
        return [reply.text for reply in self.slack.thread(message) if reply.ts != message.ts]

    def told(self, person, words=""):
        return [message.text for message in self.slack.told(person) if words in message.text]

    async def hears(self, person, words):
        return (await self.slack.until(lambda: self.told(person, words), 20))[0]

    def claims(self, seat="smith"):
        return [m for m in self.slack.messages(self.board, by=self.app(seat)) if wire.read(m.text)]

    def live_claims(self, seat="smith"):
        return [message for message in self.claims(seat) if "state: claimed" in message.text]

    @staticmethod
    async def eventually(running, condition):
        changed = running.writer.signal(
            *await running.writer.decide(lambda t: list(t.model.tables))
        )
        while not await running.writer.decide(lambda txn: condition(txn.model)):
            await changed.wait()
            changed.clear()
