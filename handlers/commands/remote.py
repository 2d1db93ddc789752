"""The verbs as HTTP, the CLI and MCP offer them: the catalog's, some of which can also wait."""

from onelane.common.api import LONGEST_WAIT
from onelane.handlers.commands import catalog
from onelane.handlers.commands.base.declare import Arg, Awaited, Kind, Verb

# Not passed to the function: the HTTP door asks again until the answer is worth giving.
WAIT = Arg("wait", Kind.INTEGER, "How many seconds to wait.", bounds=(0, LONGEST_WAIT))


def _waiting_form(status: str, summary: str) -> Verb:
    verb = catalog.BY_SPELLING[status]
    args = tuple(arg._replace(required=arg.positional) for arg in verb.args if arg.name != "fence")
    spellings = (status.replace("status", "wait"),)
    return verb._replace(
        spellings=spellings, summary=summary, args=args, awaits=Awaited.END_OF_HOLD
    )


_WAITS = (
    _waiting_form("redmain status", "Wait until main is green, or is this lane's to fix."),
    _waiting_form("blocker status", "Wait until a blocker clears, or is this lane's to fix."),
)


VERBS = tuple(
    verb._replace(args=(*verb.args, WAIT)) if verb.awaits else verb
    for verb in (*catalog.VERBS, *_WAITS)
)
BY_SPELLING = {spelling: verb for verb in VERBS for spelling in verb.spellings}
