"""The verbs about what runs print."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.access.declarations import LEASE_ID
from onelane.handlers.commands.agents.declarations import EVIDENCE, PROGRESS
from onelane.handlers.commands.base.declare import CURSOR, TENANT, Arg, Awaited, Kind, Verb
from onelane.handlers.commands.tasks.declarations import ID

_POSITION = Arg("starts", Kind.INTEGER, "", bounds=(0, 2**62))

VERBS = (
    Verb(
        ("task logs", "allocate logs"),
        "Show what the runs of a task, or of a chain, have printed.",
        "logs.output:show",
        Role.REPORTER,
        (ID, CURSOR, TENANT),
        awaits=Awaited.OUTPUT,
    ).reading(),
    Verb(
        ("lease log",),
        "Add to the output that is kept of a lease's run, and say how the run is going.",
        "logs.output:append",
        Role.MEMBER,
        (
            LEASE_ID,
            Arg("text", Kind.TEXT, "What it printed next."),
            _POSITION._replace(help="How many bytes it had printed before this."),
            _POSITION._replace(name="ends", help="How many it has printed with this."),
            *PROGRESS,
            *(arg for arg in EVIDENCE if arg.name == "pr"),
            TENANT,
        ),
        overtakes=True,
    ),
)
