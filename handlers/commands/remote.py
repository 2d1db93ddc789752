"""The verbs as HTTP, the CLI and MCP offer them: the catalog's, some of which can also wait."""

from collections.abc import Mapping
from enum import Enum, auto

from onelane.common.api import LONGEST_WAIT
from onelane.handlers.commands import catalog
from onelane.handlers.commands.base.declare import Arg, Kind, Verb

# Not passed to the function: the HTTP door asks again until the answer is worth giving.
WAIT = Arg("wait", Kind.INTEGER, "How many seconds to wait.", bounds=(0, LONGEST_WAIT))


class Awaited(Enum):
    WORK = auto()
    ELECTION = auto()
    END_OF_HOLD = auto()

    def is_over(self, answer: Mapping[str, object]) -> bool:
        if self is Awaited.WORK:
            return bool(answer["assignments"] or answer["results"] or answer["lost"])
        if answer["verdict"] == "pending":
            return answer["owner"] is None  # it is on offer to this lane, which has to reply
        return self is Awaited.ELECTION or answer["verdict"] in ("green", "yours")


def _waiting_form(status: str, summary: str) -> Verb:
    verb = catalog.BY_SPELLING[status]
    args = tuple(arg._replace(required=arg.positional) for arg in verb.args if arg.name != "fence")
    return verb._replace(spellings=(status.replace("status", "wait"),), summary=summary, args=args)


_WAITS = (
    _waiting_form("redmain status", "Wait until main is green, or is this lane's to fix."),
    _waiting_form("blocker status", "Wait until a blocker clears, or is this lane's to fix."),
)

AWAITED = {
    "agent fetch": Awaited.WORK,
    "redmain report": Awaited.ELECTION,
    "redmain accept": Awaited.ELECTION,
    **{verb.name: Awaited.END_OF_HOLD for verb in _WAITS},
}

VERBS = tuple(
    verb._replace(args=(*verb.args, WAIT)) if verb.name in AWAITED else verb
    for verb in (*catalog.VERBS, *_WAITS)
)

BY_SPELLING = {spelling: verb for verb in VERBS for spelling in verb.spellings}
