"""Changing tokens in the hub's database. Holding the hub's settings is what gives the right."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar, cast

from bot.access import tokens
from bot.access.rows import Token
from bot.actors import Actor, Role
from bot.errors import Invalid, Refusal
from bot.model import Model
from bot.operations import Operation
from bot.store import Store, StoreError
from bot.transaction import Transaction
from handlers.cli.output import Failure
from handlers.commands.catalog.tasks import CONFINEMENT, TRUST
from handlers.commands.declare import TENANT, Arg, Kind, Verb
from handlers.commands.dispatch import Command
from handlers.commands.results import as_json
from handlers.commands.values import read_value
from handlers.settings import Settings
from handlers.startup import CannotStart
from storage.database import open_store, sqlite_path
from storage.migrate import migrate
from storage.sqlite import SqliteDriver
from storage.store import SqlStore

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
        model = Model()
        for commit in await store.commits_since(revision - 1):
            model.revision, model.last_ids = commit.revision, commit.last_ids
        for token in await store.select(Token, "resident_tokens"):
            model.access.tokens.put(token)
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
