"""The verbs of `/redmain` and `/blocker`."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import LANE, Arg, Awaited, Kind, Verb, operand

REPO = Arg("repo", Kind.WORD, "Which repository, on a hub that watches several.")
BACK = Arg("back", Kind.INTEGER, "How many episodes to go back from the latest.")
_KEY = operand("key", Kind.WORD, "A short name that every lane would use, such as npm-down.")
_FENCE = Arg(
    "fence", Kind.INTEGER, "Refuse unless the owner that was given this number still has it."
)
_REF = Arg("ref", Kind.URL, "A link to what the owner is doing.")
_NOTE = operand("note", Kind.LINE, "What you saw, for the timeline.", required=False)
_STOPS = Arg(
    "stops",
    Kind.WORDS,
    "Members: what must wait. Capabilities, projects, stages, merges (on every seat), or all.",
)
_UNTIL = Arg("until", Kind.TIME, "When it clears by itself: 2h, or 2030-01-31T17:00Z.")
_OWNER = operand("owner", Kind.NAME, "A lane's name, or a person.")
_FORCE = Arg("force", Kind.FLAG, "Admins: take it from its owner, or go ahead while Slack is down.")
_RELEASE = (
    Arg("refused", Kind.FLAG, "The lane could not start."),
    Arg("force", Kind.FLAG, "Admins: take it from its owner."),
)
_HISTORY = (
    BACK,
    Arg("page", Kind.INTEGER, "Which page of entries, counting from the end.", bounds=(1, 1000)),
)
_AS_OWNER = (LANE, _FENCE)
_KNOW_NO_TASKS = ("redmain:", "owning:", "others:", "records:")


def _redmain(verbs: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = tuple(f"redmain {verb}".strip() for verb in verbs.split("|"))
    return Verb(
        spellings,
        summary,
        f"blockers.{run}",
        role,
        (*args, REPO),
        status="redmain status",
        overtakes=run.startswith(_KNOW_NO_TASKS),
    )


def _blocker(verbs: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = tuple(f"blocker {verb}".strip() for verb in verbs.split("|"))
    return Verb(
        spellings,
        summary,
        f"blockers.{run}",
        role,
        args,
        status="blocker status",
        overtakes=run.startswith(_KNOW_NO_TASKS),
    )


_READER, _REPORTER = Role.READER, Role.REPORTER

VERBS = (
    _redmain(
        "status|",
        "Can I merge? If not, why, and whose is it?",
        "redmain:status",
        _READER,
        *_AS_OWNER,
    ).reading(),
    _redmain(
        "report",
        "Say that main is red. The first lane owns it; the rest hold.",
        "redmain:report",
        _REPORTER,
        operand("sha", Kind.SHA, "The first failing commit, or its URL.", required=False),
        _NOTE,
        LANE,
    )
    ._replace(awaits=Awaited.ELECTION)
    .open_to_runs(),
    _redmain("accept", "Take the red that you were offered.", "owning:accept", _REPORTER, LANE)
    ._replace(awaits=Awaited.ELECTION)
    .open_to_runs(),
    _redmain(
        "assign|handover",
        "Name the owner, or hand over.",
        "owning:assign",
        _REPORTER,
        *(_OWNER, _FORCE, *_AS_OWNER),
    ),
    _redmain(
        "pr",
        "Register the fix.",
        "redmain:pr",
        _REPORTER,
        operand("number", Kind.PULL, "The pull request's number or URL."),
        Arg("branch", Kind.LINE, "Its branch, which passes to the next owner."),
        *_AS_OWNER,
    ).open_to_runs(),
    _redmain(
        "land",
        "Have your fix reviewed and landed, ahead of all else.",
        "fixing:land",
        Role.MEMBER,
        operand("branch", Kind.LINE, "The branch that you have pushed it to.", required=False),
        Arg("commit", Kind.SHA, "Its commit, in full. By default, the branch's head."),
        Arg("task", Kind.WORD, "In place of a branch: a task that is the fix."),
        *_AS_OWNER,
    ).open_to_runs(),
    _redmain(
        "revert",
        "For the owner or an admin: have a suspect commit reverted, as the fix.",
        "reverting:revert",
        Role.MEMBER,
        operand("sha", Kind.SHA, "Which suspect, if there are several.", required=False),
        *_AS_OWNER,
    ),
    _redmain(
        "checked",
        "For a lander: say what verify made of the branch's own head.",
        "fixing:checked",
        Role.MEMBER,
        operand("sha", Kind.SHA, "The head."),
        Arg("passed", Kind.FLAG, "Verify passed. Without this, it failed."),
        Arg("branch", Kind.LINE, "Its name, unless it is the repository's default branch."),
        Arg("notes", Kind.TEXT, "What verify printed."),
        Arg("commits", Kind.DATA, "Those since the last pass: each one's sha, title and author."),
        Arg("last_green", Kind.SHA, "The commit before those, if verify passed on it."),
        Arg("age_ms", Kind.INTEGER, "How long ago the commit was last seen to be the head."),
        LANE,
    ),
    _redmain("renew", "Say that you are still on it.", "owning:renew", _REPORTER, _REF, *_AS_OWNER)
    ._replace(runs_again=True)
    .open_to_runs(),
    _redmain(
        "fixed", "Say that the fix is in, pending CI.", "redmain:fixed", _REPORTER, *_AS_OWNER
    ).open_to_runs(),
    _redmain(
        "release|decline",
        "Give it up, or turn down an offer. The hold stays.",
        "owning:release",
        _REPORTER,
        *_RELEASE,
        *_AS_OWNER,
    ).open_to_runs(),
    _redmain(
        "green", "End the hold: main is green.", "redmain:green", _REPORTER, *_AS_OWNER
    ).open_to_runs(),
    _redmain("dismiss", "End the hold: it was a mistake.", "owning:dismiss", _REPORTER, *_AS_OWNER),
    _redmain("keep", "Of two owners, choose ours.", "redmain:keep", _REPORTER, *_AS_OWNER),
    _redmain("yield", "Of two owners, choose theirs.", "redmain:give_way", _REPORTER, *_AS_OWNER),
    _redmain("board", "Show the claims on the board.", "records:board", _READER).reading(),
    _redmain(
        "history", "Show an episode's timeline.", "records:history", _READER, *_HISTORY
    ).reading(),
    _redmain(
        "void",
        "Ignore an unreadable claim until it is edited.",
        "redmain:void",
        Role.ADMIN,
        operand("ts", Kind.TS, "The message's ts, or a link to it."),
        Arg("force", Kind.FLAG, "Even though it is well formed and live."),
    ),
    _blocker(
        "status|list|",
        "Show one blocker, or all.",
        "others:status",
        _READER,
        _KEY._replace(required=False),
        *_AS_OWNER,
    ).reading(),
    _blocker(
        "report",
        "Report any other blocker. The first lane owns it; the rest hold.",
        "others:report",
        _REPORTER,
        *(_KEY, _NOTE, _STOPS, _UNTIL, _REF, LANE),
    )
    ._replace(awaits=Awaited.ELECTION)
    .open_to_runs(),
    _blocker("accept", "Take what you were offered.", "owning:accept", _REPORTER, _KEY, LANE)
    ._replace(awaits=Awaited.ELECTION)
    .open_to_runs(),
    _blocker(
        "assign|handover",
        "Name the owner, or hand over.",
        "others:assign",
        _REPORTER,
        *(_KEY, _OWNER._replace(required=False), _FORCE, _STOPS, _UNTIL, _REF, *_AS_OWNER),
    ),
    _blocker(
        "renew", "Say that you are still on it.", "owning:renew", _REPORTER, _KEY, _REF, *_AS_OWNER
    )
    ._replace(runs_again=True)
    .open_to_runs(),
    _blocker(
        "release|decline",
        "Give it up, or turn down an offer. The hold stays.",
        "owning:release",
        _REPORTER,
        *(_KEY, *_RELEASE, *_AS_OWNER),
    ).open_to_runs(),
    _blocker(
        "clear", "End the hold.", "others:clear", _REPORTER, _KEY, _REF, *_AS_OWNER
    ).open_to_runs(),
    _blocker(
        "history", "Show its timeline.", "records:history", _READER, _KEY, *_HISTORY
    ).reading(),
)
