"""The limits that users meet. Each figure is the constant that enforces it."""

from onelane.bot.logs import keeping
from onelane.bot.schedules import registry
from onelane.bot.scheduling import drops, leases
from onelane.bot.scheduling.results import verdicts
from onelane.bot.tasks import follow_ups
from onelane.common import api
from onelane.handlers.commands.agents import protocol
from onelane.handlers.commands.base import declare, values
from onelane.handlers.commands.tasks import adding, importing
from onelane.handlers.http import bodies

LIMITS = (
    ("Characters in a name or an id", values.LONGEST_WORD),
    ("Characters in a title", values.LONGEST_LINE),
    ("Characters in a body or notes; bytes of metadata or evidence", values.LONGEST_TEXT),
    ("Prerequisites of one task", values.MOST_WORDS),
    ("Tasks in a batch", adding.MOST_IN_A_BATCH),
    ("Tasks in an import", importing.MOST_RECORDS),
    ("Schedules in a tenant", registry.MOST_IN_A_TENANT),
    ("Rounds of rework before a person is asked", verdicts.ROUNDS),
    ("Commits after an approval before a person is asked", verdicts.MOST_SUPERSEDED),
    ("Hand-backs and worker restarts before a person is asked", leases.MOST_UNSPENT),
    ("Times that landers drop a change undecided before a person is asked", drops.MOST_DROPS),
    ("Tasks that one run adds before they need approval", follow_ups.MOST_FROM_A_RUN),
    ("Depth of tasks that runs add before they need approval", follow_ups.DEEPEST),
    ("MiB of runs' logs, in all", keeping.MOST_BYTES >> 20),
    ("MiB in a request", api.LARGEST_BODY >> 20),
    ("MiB in a backlog file, a batch, a heartbeat or a fetch", api.LARGEST_BATCH_BODY >> 20),
    ("Levels of JSON", bodies.DEEPEST_NESTING),
    ("Leases in a heartbeat or a fetch", protocol.MOST_LEASES),
    ("Rows in a page of a list", declare.LIMIT.bounds[1]),
    ("Seconds in one `wait`", api.LONGEST_WAIT),
)
