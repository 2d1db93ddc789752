"""Verbs on projects."""

from onelane.bot.core.actors import Role
from onelane.bot.tasks.rows import BUDGET_CENTS
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Arg, Kind, Verb, operand

_CENTS = (0, BUDGET_CENTS[1])
_NAME = operand("name", Kind.WORD, "The project's name.")
_SETTINGS = (
    Arg("repository", Kind.WORD, "Its repository, as owner/name."),
    Arg("branch", Kind.LINE, "The branch that its work lands on."),
    Arg("stages", Kind.WORDS, "Its new tasks' pipeline, such as author,review,integrate; or none."),
    Arg("approve_landings", Kind.FLAG, "Ask a person before each change lands."),
    Arg("no_approve_landings", Kind.FLAG, "Stop asking, and let those that are waiting land."),
    Arg(
        "task_budget",
        Kind.DOLLARS,
        "Dollars for each chain with no budget of its own; 0 for no limit.",
        bounds=_CENTS,
    ),
    Arg(
        "daily_budget",
        Kind.DOLLARS,
        "Dollars for all of its runs each day, in UTC; 0 for no limit.",
        bounds=_CENTS,
    ),
)


def _verb(name: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = (f"project {name}", f"allocate project {name}")
    return Verb(spellings, summary, f"projects.registration:{run}", role, (*args, TENANT))


VERBS = (
    _verb(
        "add",
        "Register a project, or change where its work lands.",
        "add",
        Role.MEMBER,
        _NAME,
        *_SETTINGS,
    ),
    _verb("edit", "Change a project.", "edit", Role.MEMBER, _NAME, *_SETTINGS),
    _verb("pause", "Stop leasing a project's tasks.", "pause", Role.MEMBER, _NAME),
    _verb(
        "resume",
        "Lease a project's tasks again, after a pause or a spent daily budget.",
        "resume",
        Role.MEMBER,
        _NAME,
    ),
    _verb("list", "List projects.", "listed", Role.REPORTER, LIMIT, CURSOR).reading(),
)
