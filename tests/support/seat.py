"""A seat with a real database and a clock that the test moves. It has no Slack and no sockets."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.policy import Policy
from onelane.bot.core.text import plain
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.seat.assembly import writer_for
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.storage.database import is_postgres
from onelane.storage.migrate import migrate
from onelane.storage.postgres import PostgresDriver
from onelane.storage.sqlite import SqliteDriver
from onelane.storage.store import SqlStore
from tests.support import empty_database

POLICY = Policy(seat="smith", human="Gera", admins=("UADMIN",))
START = 1_800_000_000.0


def person(user, role=Role.MEMBER, **fields):
    return Actor(account=f"@{user}", role=role, is_person=True, address=Address(user), **fields)


def agent(lane, role=Role.MEMBER, **fields):
    return Actor(account="token:swarm", role=role, lane=lane, **fields)


ADMIN = person("UADMIN", Role.ADMIN)


class Clock:
    def __init__(self):
        self.now = START

    def __call__(self):
        return self.now


class Seat:
    def __init__(self, store, clock, policy):
        self.store = store
        self.clock = clock
        self.writer = writer_for(store, policy)

    @classmethod
    async def open(cls, where, clock, **policy):
        """`where` is a SQLite file's path, or a PostgreSQL URL."""
        if is_postgres(str(where)):
            driver = await PostgresDriver.connect(where, 60, clock)
        else:
            driver = await SqliteDriver.connect(empty_database.unless_there(where), clock)
        await migrate(driver)
        return cls(SqlStore(driver), clock, replace(POLICY, **policy))

    async def close(self):
        await self.writer.close()
        await self.store.driver.close()

    async def do(self, spelling, actor=ADMIN, /, **arguments):
        return await self.writer.run(Command(BY_SPELLING[spelling], actor, arguments))

    async def look(self, view):
        return await self.writer.decide(lambda txn: view(txn.model))

    async def wait(self, seconds):
        self.clock.now += seconds
        await self.writer.decide(lambda txn: None)

    async def told(self, user):
        notices = await self.look(lambda model: list(model[Outbox].notices))
        return [plain(n.text) for n in notices if n.address and n.address.user == user]
