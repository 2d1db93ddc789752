"""Changing tokens in the hub's database. Holding the hub's settings is what gives the right."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from onelane.bot.access.rows import Access, Token
from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.model import Model, Part
from onelane.bot.core.operations import Operation
from onelane.bot.core.store import StoreError
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.rows import Agent
from onelane.handlers.cli.output import Failure
from onelane.handlers.commands.base.declare import TENANT, Arg, Kind, Verb
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.tasks.field_args import FIELD_ARGS
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.storage.database import beside_the_hub

T = TypeVar("T")

_OPERATOR = Actor(account="operator", role=Role.ADMIN)


def create(name: str, is_admin: bool, bounds: Mapping[str, str | None]) -> str:
    from onelane.bot.access import tokens

    secret = tokens.new_secret()

    async def issue(txn: Transaction) -> Token:
        given: dict[str, Any] = {
            arg.name: read_value(arg, raw, txn.now)
            for arg in (TENANT, FIELD_ARGS["trust"], FIELD_ARGS["confinement"])
            if (raw := bounds[arg.name]) is not None
        }
        role = Role.ADMIN if is_admin else Role.MEMBER
        grant = tokens.Grant(role, names=_patterns(bounds["names"]), **given)
        return tokens.issue(txn, name.lower(), tokens.digest_of(secret), grant)

    with _explained():
        asyncio.run(_transact(issue))
    return secret


def run_verb(verb: Verb, arguments: Mapping[str, object], *, table: bool) -> dict[str, Any]:
    command, reads_only = Command(verb, _OPERATOR, arguments), verb.name == "token list"
    with _explained():
        return as_json(asyncio.run(_transact(command, reads_only=reads_only)), table=table)


def _patterns(typed: str | None) -> tuple[str, ...] | None:
    """Not read as words, which would lose the `*` at either end."""
    if typed is None:
        return None
    line = str(read_value(Arg("names", Kind.TEXT, ""), typed, 0))
    if patterns := tuple(line.lower().replace(",", " ").split()):
        return patterns
    raise Invalid("--names is empty. Give names, or leave it out to allow any.")


async def _transact(operation: Operation[T], *, reads_only: bool = False) -> T:
    """Loads no tasks unless it must, so that a running hub with a backlog is barely held up."""
    settings = Settings.load()
    async with beside_the_hub(settings.database) as store:
        revision, now = await store.lock()

        async def decide(model: Model) -> tuple[Transaction, T]:
            txn = Transaction(model, settings.policy, store, now)
            answer = cast("T", await operation(txn))  # no verb on tokens puts off its answer
            await txn.finish()
            return txn, answer

        model = Model([Access] if reads_only else _parts_of_tokens())
        for commit in await store.commits_since(revision - 1):
            model.revision, model.last_ids = commit.revision, commit.last_ids
        for kind in model.tables.keys() & {Token, Agent}:
            for row in await store.select(kind, f"resident_{kind.table}"):
                model.tables[kind].put(row)
        txn, answer = await decide(model)
        if _changes_trust(txn):  # leases may now lie beyond it, and have to go back
            await (model := Model(_all_parts())).load(store, revision)
            txn, answer = await decide(model)
        await (store.commit(txn.as_commit(), txn.changes) if txn.writes else store.rollback())
        return answer


def _parts_of_tokens() -> Sequence[Part]:
    """A token's agents, and the notice that the admins are sent."""
    from onelane.bot.messaging.outbox import Outbox
    from onelane.bot.scheduling.state import Allocator
    from onelane.bot.tasks.backlog import Backlog

    return Outbox, Backlog, Allocator, Access


def _all_parts() -> Sequence[Part]:
    from onelane.bot.seat.assembly import PARTS  # most of the hub, which is slow to import

    return PARTS


def _changes_trust(txn: Transaction) -> bool:
    before = txn.changes.before(Agent)
    return any(it.profile != before[id].profile for id, it in txn.changes.after(Agent).items())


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
