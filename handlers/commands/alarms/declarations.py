"""The verbs about alarms."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, Verb

VERBS = (
    Verb(
        ("alarms",),
        "List the open alarms, which need a person.",
        "alarms.listing:open_alarms",
        Role.MEMBER,
        (LIMIT, CURSOR),
    ).reading(for_runs=False),
)
