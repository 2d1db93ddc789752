"""Verbs that say how the work stands as a whole."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Arg, Kind, Verb

_SWITCH = Arg(
    "switch", Kind.WORD, "Whether Slack sends you one each day.", True, choices=("on", "off")
)

VERBS = (
    Verb(
        ("status", "allocate status"),
        "Say how main, the tasks and the fleet stand.",
        "overview.status:status",
        Role.REPORTER,
        (TENANT,),
    ).open_to_runs(),
    Verb(
        ("task stuck", "allocate stuck"),
        "List the tasks that time alone will not start, with what to do.",
        "overview.stuck:listed",
        Role.REPORTER,
        (LIMIT, CURSOR, TENANT),
    ).open_to_runs(),
    Verb(
        ("task finished", "allocate finished"),
        "List what has landed, been done or failed, newest first. A chain is listed once.",
        "tasks.finished:listed",
        Role.REPORTER,
        (
            Arg("state", Kind.WORDS, "Only those that ended so.", choices=("done", "failed")),
            Arg("since", Kind.SPAN, "How far back to look; a day by default."),
            *(LIMIT, CURSOR, TENANT),
        ),
    ).open_to_runs(),
    Verb(
        ("digest", "allocate digest"),
        "Show what landed, failed, waits and cost in the last day; or turn the daily one off.",
        "overview.digest:digest",
        Role.REPORTER,
        (
            _SWITCH,
            Arg("zone", Kind.LINE, "Such as Europe/Berlin; or slack, the default, for your own."),
            TENANT,
        ),
    ),
)
