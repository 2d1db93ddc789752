"""The verbs that need GitHub."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import LANE, Kind, Verb, operand
from onelane.handlers.commands.blockers.declarations import REPO

VERBS = (
    Verb(
        ("redmain rerun",),
        "Run the failed jobs again, in case they are flaky.",
        "github.ci:rerun",
        Role.REPORTER,
        (LANE, REPO),
        status="redmain status",
    ).open_to_runs(),
    Verb(
        ("redmain allow",),
        "While another seat owns the red, name the pull request that may merge.",
        "github.ci:allow",
        Role.ADMIN,
        (operand("number", Kind.PULL, "The pull request's number or URL."), REPO),
        status="redmain status",
    ),
)
