"""Where the doors meet: authorise a verb, read its arguments and run it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.operations import Promised
from onelane.bot.core.text import say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.common.redaction import redacted_within
from onelane.handlers.commands.access import runs, statements
from onelane.handlers.commands.base.binding import bound
from onelane.handlers.commands.base.declare import LANE, TENANT, ForRuns, Verb
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.base.values import read_value

_WHO_MAY = {
    Role.REPORTER: say(
        "people in this workspace; as a guest, or from another organisation, you may only read "
        "about red main"
    ),
    Role.MEMBER: say("members. Ask an admin to add you to ONELANE_MEMBERS"),
    Role.ADMIN: say("admins. Ask one of ONELANE_ADMINS, or use a token made with --admin"),
}


@dataclass(frozen=True, slots=True)
class Command:
    """An operation for the writer: `await writer.run(Command(verb, actor, arguments))`."""

    verb: Verb
    actor: Actor
    arguments: Mapping[str, object]

    @property
    def overtakes(self) -> bool:
        return self.verb.overtakes

    async def __call__(self, txn: Transaction) -> Promised[Result]:
        if self.actor.is_run:
            runs.require_open(self.verb)
        require_role(self.verb, self.actor)
        values = self._values(txn.now)
        actor = self.actor
        if LANE.name in values and LANE in self.verb.args:
            actor = replace(actor, lane=str(values.pop(LANE.name)))
        if TENANT.name in values and TENANT in self.verb.args:
            actor = _in_tenant(actor, str(values.pop(TENANT.name)))
        if actor.is_run and self.verb.for_runs is ForRuns.ON_ITS_OWN_LEASE:
            await runs.require_own_lease(txn, actor, values)
            if self.verb.states is not None:
                return statements.record(txn, actor, self.verb.states, values)
            values.pop("commit", None)  # only the wrapper knows what has been published
        function = function_of(self.verb.run)
        return await function(txn, actor, **bound(function, values))

    def _values(self, now: float) -> dict[str, object]:
        verb = self.verb
        if unknown := self.arguments.keys() - {arg.name for arg in verb.args}:
            raise Invalid("`{}` takes no {}.", verb.name, shortened(ascii(min(unknown)), 80))
        values, given = {}, self.arguments
        if self.actor.is_run:  # what it says does not pass through its wrapper, to be cleaned
            given = redacted_within(dict(given))
        for arg in verb.args:
            if (raw := given.get(arg.name)) is not None:
                values[arg.name] = read_value(arg, raw, now)
            elif arg.required:
                raise Invalid("`{}` needs {}. {}", verb.name, arg.usage, arg.help)
        return values


def require_role(verb: Verb, actor: Actor) -> None:
    if actor.role < verb.role:
        raise Forbidden("`{}` is for {}.", verb.name, _WHO_MAY[verb.role])


def _in_tenant(actor: Actor, tenant: str) -> Actor:
    if tenant != actor.tenant and actor.role < Role.ADMIN:
        raise Forbidden("Another tenant's work is for {}.", _WHO_MAY[Role.ADMIN])
    return replace(actor, tenant=tenant)


@cache
def function_of(run: str) -> Callable[..., Awaitable[Promised[Result]]]:
    function: Callable[..., Awaitable[Result]] = resolve_name(f"onelane.handlers.commands.{run}")
    return function
