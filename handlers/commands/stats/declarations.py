"""Verbs that sum up the records."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import TENANT, Arg, Kind, Verb, operand
from onelane.handlers.commands.blockers.declarations import BACK, REPO

_WINDOW = (Arg("since", Kind.SPAN, "How far back to look; a week by default."), TENANT)
_EPISODE = (BACK, Arg("episode", Kind.INTEGER, "An episode's number, in place of --back."))


def _verb(name: str, summary: str, run: str, *args: Arg, role: Role = Role.REPORTER) -> Verb:
    return Verb((name,), summary, f"stats.{run}", role, args).reading()


VERBS = (
    _verb("stats", "Show how blockers and tasks have gone.", "figures:everything", *_WINDOW),
    _verb(
        "redmain stats",
        "Report on time red, owners, fixes, causes and duplicates avoided.",
        "figures:red_main",
        *_WINDOW,
        role=Role.READER,
    ),
    _verb(
        "blocker stats",
        "Show times to an owner and to clear.",
        "figures:blockers",
        *_WINDOW,
        role=Role.READER,
    ),
    _verb("allocate stats", "Show throughput, and why tasks wait.", "figures:allocator", *_WINDOW),
    Verb(
        ("trends", "allocate trends"),
        "List landed work, time to main, time red and cost, for each day.",
        "stats.trends:by_period",
        Role.REPORTER,
        (
            Arg("days", Kind.INTEGER, "How many; 14 by default. 1 lists hours.", bounds=(1, 90)),
            Arg("zone", Kind.LINE, "Such as Europe/Berlin; UTC by default."),
            TENANT,
        ),
    ).reading(for_runs=False),
    _verb(
        "redmain timeline",
        "Export an episode's timeline as Markdown.",
        "timelines:export",
        *_EPISODE,
        REPO,
        role=Role.READER,
    ),
    _verb(
        "blocker timeline",
        "Export its timeline as Markdown.",
        "timelines:export",
        operand("key", Kind.WORD, "The blocker's name."),
        *_EPISODE,
        role=Role.READER,
    ),
)
