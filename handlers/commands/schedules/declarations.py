"""Verbs on schedules. `task add --every` makes one."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Arg, Kind, Verb, operand

AT = Arg(
    "at",
    Kind.WHEN,
    "When it starts: 9am, tomorrow 09:00, friday 17:30, 2h or 2030-01-31T17:00.",
)
EVERY = Arg(
    "every",
    Kind.WHEN,
    "Add it again and again: 2h, 1d, @daily, weekday 9am, or a cron line such as 0 9 * * 1-5.",
)
ZONE = Arg(
    "zone",
    Kind.WORD,
    "The time zone, such as Europe/Berlin. By default your Slack profile's or your machine's, "
    "or else UTC.",
)

_ID = operand("id", Kind.WORD, "A schedule's id, or enough of its start to be unique.")


def _verb(name: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = (f"schedule {name}", f"allocate schedule {name}")
    return Verb(spellings, summary, f"schedules.managing:{run}", role, (*args, TENANT))


VERBS = (
    _verb(
        "list", "List schedules, and when each next runs.", "listed", Role.REPORTER, LIMIT, CURSOR
    ).reading(),
    _verb("show", "Show a schedule.", "show", Role.REPORTER, _ID).reading(),
    _verb("pause", "Stop a schedule from adding tasks.", "pause", Role.REPORTER, _ID),
    _verb(
        "resume",
        "Start a paused schedule again. What it missed is not made up.",
        "resume",
        Role.MEMBER,
        _ID,
    ),
    _verb(
        "remove",
        "Remove a schedule. The tasks that it has added stay.",
        "remove",
        Role.REPORTER,
        _ID,
    ),
)
