"""Changing tokens in the hub's database. Holding the hub's settings is what gives the right."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar, cast

from onelane.bot.access import tokens
from onelane.bot.access.rows import Access, Token
from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.model import Model
from onelane.bot.core.operations import Operation
from onelane.bot.core.store import Store, StoreError
from onelane.bot.core.transaction import Transaction
from onelane.bot.seat.assembly import PARTS
from onelane.handlers.cli.output import Failure
from onelane.handlers.commands.base.declare import TENANT, Arg, Kind, Verb
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.tasks.declarations import CONFINEMENT, TRUST
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.storage.database import open_store, sqlite_path
from onelane.storage.migrate import migrate
from onelane.storage.sqlite import SqliteDriver
from onelane.storage.store import SqlStore

T = TypeVar("T")

_OPERATOR = Actor(account="operator", role=Role.ADMIN)


def create(name: str, is_admin: bool, bounds: Mapping[str, str | None]) -> str:
    secret = tokens.new_secret()

    async def issue(txn: Transaction) -> Token:
        given: dict[str, Any] = {
            arg.name: read_value(arg, raw, txn.now)
            for arg in (TENANT, TRUST, CONFINEMENT)
            if (raw := bounds[arg.name]) is not None
        }
        role = Role.ADMIN if is_admin else Role.MEMBER
        grant = tokens.Grant(role, names=_patterns(bounds["names"]), **given)
        return tokens.issue(txn, name.lower(), tokens.digest_of(secret), grant)

    with _explained():
        asyncio.run(_transact(issue))
    return secret


def run_verb(verb: Verb, arguments: Mapping[str, object], *, table: bool) -> dict[str, Any]:
    with _explained():
        return as_json(asyncio.run(_transact(Command(verb, _OPERATOR, arguments))), table=table)


def _patterns(typed: str | None) -> tuple[str, ...] | None:
    """Not read as words, which would lose the `*` at either end."""
    if typed is None:
        return None
    line = str(read_value(Arg("names", Kind.TEXT, ""), typed, 0))
    if patterns := tuple(line.lower().replace(",", " ").split()):
        return patterns
    raise Invalid("--names is empty. Give names, or leave it out to allow any.")


async def _transact(operation: Operation[T]) -> T:
    """Loads the tokens alone, so that a running hub with a large backlog is barely held up."""
    settings = Settings.load()
    async with _beside_the_hub(settings.database) as store:
        revision, now = await store.lock()
        model = Model(PARTS)
        for commit in await store.commits_since(revision - 1):
            model.revision, model.last_ids = commit.revision, commit.last_ids
        for token in await store.select(Token, "resident_tokens"):
            model[Access].tokens.put(token)
        txn = Transaction(model, settings.policy, store, now)
        answer = cast("T", await operation(txn))  # no verb on tokens puts off its answer
        await (store.commit(txn.as_commit(), txn.changes) if txn.writes else store.rollback())
        return answer


@asynccontextmanager
async def _beside_the_hub(url: str) -> AsyncIterator[Store]:
    """`open_store` would refuse a SQLite file that a hub is using."""
    if url.startswith("sqlite:") and sqlite_path(url).exists():
        driver = await SqliteDriver.connect(sqlite_path(url))
        try:
            await migrate(driver)
            yield SqlStore(driver)
        finally:
            await driver.close()
    else:
        async with open_store(url) as store:
            yield store


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CannotStart as error:
        where = "Run this on the hub's machine, with its settings: in the folder of its .env."
        raise Failure("no_settings", f"{where}\n{str(error).splitlines()[0]}") from None
    except StoreError as error:
        raise Failure("database", f"The hub's database cannot be changed: {error}.") from None
    except Refusal as refusal:
        raise Failure(refusal.code, str(refusal)) from None
