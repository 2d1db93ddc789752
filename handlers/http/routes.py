"""Which path reaches which verb."""

from typing import NamedTuple

from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.commands.remote import BY_SPELLING, VERBS


class Route(NamedTuple):
    """Each `{name}` in the path is one of the verb's arguments."""

    method: str
    path: str
    verb: Verb


def _rest(call: str, spelling: str) -> Route:
    method, path = call.split()
    return Route(method, path, BY_SPELLING[spelling])


def _command(spelling: str) -> Route:
    return _rest(f"POST /v1/commands/{spelling.replace(' ', '/')}", spelling)


REST = (
    _rest("POST /v1/tasks", "task batch"),
    _rest("GET /v1/tasks", "task list"),
    _rest("GET /v1/tasks/{id}", "task show"),
    _rest("PATCH /v1/tasks/{id}", "task edit"),
    _rest("GET /v1/tasks/{id}/why", "task why"),
    _rest("GET /v1/events", "task events"),
    _rest("GET /v1/agents", "agent list"),
    _rest("POST /v1/agents/{agent}/heartbeat", "agent heartbeat"),
    _rest("POST /v1/agents/{agent}/fetch", "agent fetch"),
    _rest("POST /v1/leases/{lease_id}/renew", "lease renew"),
    _rest("POST /v1/leases/{lease_id}/complete", "lease complete"),
    _rest("POST /v1/leases/{lease_id}/fail", "lease fail"),
    _rest("POST /v1/leases/{lease_id}/return", "lease return"),
    _rest("POST /v1/leases/{lease_id}/unprepared", "lease unprepared"),
    _rest("GET /v1/redmain", "redmain status"),
    _rest("GET /v1/redmain/wait", "redmain wait"),
    _rest("POST /v1/redmain/report", "redmain report"),
)
COMMANDS = tuple(_command(verb.name) for verb in VERBS)
OTHER_SPELLINGS = tuple(_command(spelling) for verb in VERBS for spelling in verb.spellings[1:])
