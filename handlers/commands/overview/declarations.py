"""Verbs that say how the work stands as a whole."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Arg, Kind, Verb
from onelane.handlers.commands.tasks.declarations import ID

_SWITCH = Arg(
    "switch", Kind.WORD, "Whether Slack sends you one each day.", True, choices=("on", "off")
)
_PER_LIST = LIMIT._replace(
    help="How many tasks in each list; 6 by default. Four times as many agents are listed.",
    bounds=(1, 250),
)

VERBS = (
    Verb(
        ("status", "allocate status"),
        "Say how main, the tasks and the fleet stand.",
        "overview.status:status",
        Role.REPORTER,
        (TENANT,),
    ).reading(),
    Verb(
        ("fleet", "allocate fleet"),
        "Show main, the work in each stage, the queue to land, and what each agent is doing.",
        "overview.fleet:show",
        Role.REPORTER,
        (_PER_LIST, TENANT),
    ).reading(for_runs=False),
    Verb(
        ("task graph", "allocate graph"),
        "List what a task waits for and what waits for it, with those that block it marked.",
        "overview.graph:around",
        Role.REPORTER,
        (ID, TENANT),
    ).reading(for_runs=False),
    Verb(
        ("task options", "allocate options"),
        "Say where a task has got to, and what you may do to it now.",
        "overview.options:listed",
        Role.REPORTER,
        (ID, TENANT),
    ).reading(for_runs=False),
    Verb(
        ("task stuck", "allocate stuck"),
        "List the tasks that time alone will not start, with what to do.",
        "overview.stuck:listed",
        Role.REPORTER,
        (LIMIT, CURSOR, TENANT),
    ).reading(),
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
    ).reading(),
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
