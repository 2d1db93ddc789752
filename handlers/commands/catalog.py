"""Every verb. Parsing, help, the CLI, OpenAPI and the reference page all come from this list."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.access import declarations as access
from onelane.handlers.commands.agents import declarations as agents
from onelane.handlers.commands.alarms import declarations as alarms
from onelane.handlers.commands.allocator import declarations as allocator
from onelane.handlers.commands.base.declare import Kind, Verb, operand
from onelane.handlers.commands.blockers import declarations as blockers
from onelane.handlers.commands.github import declarations as github
from onelane.handlers.commands.landing import declarations as landing
from onelane.handlers.commands.logs import declarations as logs
from onelane.handlers.commands.overview import declarations as overview
from onelane.handlers.commands.projects import declarations as projects
from onelane.handlers.commands.schedules import declarations as schedules
from onelane.handlers.commands.stats import declarations as stats
from onelane.handlers.commands.tasks import declarations as tasks

HELP = Verb(
    ("help",),
    "List the verbs, or explain one.",
    "help:show",
    Role.READER,
    (operand("topic", Kind.LINE, "A command, such as redmain report.", required=False),),
).reading()
VERBS: tuple[Verb, ...] = (
    *blockers.VERBS,
    *allocator.VERBS,
    *tasks.VERBS,
    *overview.VERBS,
    *agents.VERBS,
    *landing.VERBS,
    *logs.VERBS,
    *projects.VERBS,
    *schedules.VERBS,
    *github.VERBS,
    *stats.VERBS,
    *alarms.VERBS,
    *access.VERBS,
    HELP,
)
BY_SPELLING = {spelling: verb for verb in VERBS for spelling in verb.spellings}
