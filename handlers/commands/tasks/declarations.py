"""Verbs on tasks."""

from onelane.bot.core.actors import Role
from onelane.bot.tasks.rows import State
from onelane.bot.tasks.terms import Stage
from onelane.handlers.commands.base.declare import (
    CURSOR,
    LANE,
    LIMIT,
    TENANT,
    Arg,
    Awaited,
    Kind,
    Verb,
    operand,
)
from onelane.handlers.commands.schedules.declarations import AT, EVERY, ZONE
from onelane.handlers.commands.tasks.field_args import CLEARABLE, FIELD_ARGS

STAGES = tuple(map(str, Stage))
STATES = tuple(map(str, State))

ID = operand("id", Kind.WORD, "A task's id, or enough of its start to be unique.")
AFTER = Arg("after", Kind.WORDS, "The tasks that it waits for.")

TITLE = FIELD_ARGS["title"]._replace(positional=True, required=True)
FIELDS = (AFTER, *(arg for arg in FIELD_ARGS.values() if arg.name != TITLE.name))
HELD = Arg("held", Kind.FLAG, "Hold it until it is resumed.")
PIPELINE = Arg(
    "stages",
    Kind.WORDS,
    "Make a chain, such as author,review:senior,integrate; or all; or none. By default, its "
    "project's.",
)
_USUAL_PROJECT = Arg("project", Kind.WORD, "The project of those that name none.")
ADD = (TITLE, *FIELDS, PIPELINE, HELD)

_FILTERS = (
    Arg("project", Kind.WORD, "Only this project's."),
    Arg("needs", Kind.WORDS, "Only those that need these capabilities."),
    Arg("stage", Kind.WORD, "Only this stage.", choices=STAGES),
    Arg("to", Kind.NAME, "Only those meant for this agent."),
    Arg("creator", Kind.NAME, "Only those that this person or lane added."),
    Arg("matching", Kind.LINE, "Only those with this in their title."),
    Arg("state", Kind.WORDS, "Only those in these states.", choices=STATES),
)
_SELECTION = (
    operand("ids", Kind.WORDS, "Tasks' ids. Without them, filters choose.", required=False),
    *_FILTERS,
    Arg("all", Kind.FLAG, "Every task that it applies to."),
    Arg("dry_run", Kind.FLAG, "Only say which tasks it would change."),
)


def _verb(names: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = tuple(f"{noun} {name}" for noun in ("task", "allocate") for name in names.split())
    return Verb(spellings, summary, f"tasks.{run}", role, (*args, TENANT))


VERBS = (
    _verb(
        "add",
        "Add a task or a chain of stages: now, later, or on a schedule.",
        "adding:add",
        Role.REPORTER,
        *(*ADD, AT, EVERY, ZONE),
    ).open_to_runs(),
    _verb(
        "batch",
        "Add many tasks: all of them, or none.",
        "adding:add_many",
        Role.REPORTER,
        Arg("tasks", Kind.DATA, "A list of objects with the fields of `task add`.", required=True),
        _USUAL_PROJECT,
    ).open_to_runs(),
    _verb(
        "edit",
        "Change a task, or what it waits for.",
        "editing:edit",
        Role.MEMBER,
        ID,
        FIELD_ARGS["title"],
        *FIELDS,
        AT,
        ZONE,
        Arg("add_after", Kind.WORDS, "More tasks to wait for."),
        Arg("drop_after", Kind.WORDS, "Tasks to stop waiting for."),
        Arg("clear", Kind.WORDS, "Fields to empty.", choices=(*CLEARABLE, "after")),
    ),
    _verb(
        "repair",
        "Mend an imported task whose dependency was missing or ambiguous.",
        "editing:repair",
        Role.MEMBER,
        ID,
        Arg("after", Kind.WORDS, "The tasks that were meant."),
        Arg("drop", Kind.FLAG, "Go ahead without it."),
    ),
    _verb(
        "package",
        "Give a set of tasks one priority, common prerequisites or an order.",
        "editing:package",
        Role.MEMBER,
        operand("ids", Kind.WORDS, "The tasks in the package."),
        FIELD_ARGS["priority"],
        Arg("after", Kind.WORDS, "Tasks that they all wait for."),
        Arg("in_order", Kind.FLAG, "Each waits for the one before it."),
    ),
    _verb("show", "Show a task, with its attempts.", "reading:show", Role.REPORTER, ID).reading(),
    _verb(
        "why why-unclaimed",
        "Say why a task is not running, down to the root cause.",
        "reading:why",
        Role.REPORTER,
        ID,
    ).reading(),
    _verb(
        "wait",
        "Wait until a task or a chain is done, has failed or needs a person.",
        "waiting:wait",
        Role.REPORTER,
        ID,
    )
    ._replace(awaits=Awaited.END_OF_TASK, runs_again=True)
    .reading(),
    _verb(
        "answer",
        "Answer a task's question, or guide one that has used its rounds. It then resumes.",
        "deciding:answer",
        Role.MEMBER,
        *(ID, operand("text", Kind.TEXT, "The answer.")),
    ),
    _verb(
        "note",
        "Add a note to a task or a chain. Each of its later runs is given it.",
        "steering:note",
        Role.MEMBER,
        *(ID, operand("text", Kind.TEXT, "The note.")),
    ),
    _verb(
        "decisions",
        "List what needs a person: questions, approvals, and work that has stalled or failed.",
        "inbox:listed",
        Role.REPORTER,
        Arg("person", Kind.NAME, "Only this person's. In Slack, the default is yours."),
        Arg("all", Kind.FLAG, "Everybody's."),
        *(LIMIT, CURSOR),
    ).reading(for_runs=False),
    _verb(
        "dismiss",
        "Leave a failed task as it is, and take it off the list of decisions.",
        "deciding:dismiss",
        Role.MEMBER,
        ID,
    ),
    _verb(
        "accept",
        "Skip a chain's review, and let its work go on as it stands. This is recorded.",
        "deciding:accept",
        Role.MEMBER,
        *(ID, Arg("reason", Kind.LINE, "Why the review is skipped.")),
    ),
    _verb(
        "events",
        "List what has happened to a task or a chain, or to all tasks, oldest first.",
        "history:listed",
        Role.REPORTER,
        ID._replace(required=False),
        *(LIMIT, CURSOR),
    )
    ._replace(awaits=Awaited.EVENTS)
    .reading(),
    _verb(
        "list",
        "List tasks, oldest first; by default, the unfinished.",
        "reading:listed",
        Role.REPORTER,
        *_FILTERS,
        Arg("held", Kind.FLAG, "Only those that are held, or that have a repair finding."),
        *(LIMIT, CURSOR),
    ).reading(),
    _verb(
        "hold",
        "Keep tasks from being leased.",
        "bulk:hold",
        Role.MEMBER,
        *_SELECTION,
        Arg("reason", Kind.LINE, "Why they are held."),
    ),
    _verb(
        "resume",
        "Release held tasks. Resuming a group leaves those in it that have a hold of their own.",
        "bulk:resume",
        Role.MEMBER,
        *_SELECTION,
        Arg("reason", Kind.LINE, "Only those whose reason for being held has these words."),
    ),
    _verb(
        "approve",
        "Approve a landing, a non-member's task, or a follow-up that arrived held.",
        "bulk:approve",
        Role.MEMBER,
        *_SELECTION,
        Arg("commit", Kind.SHA, "Approve a landing only if it is of this commit."),
    ),
    _verb(
        "cancel",
        "Cancel tasks. Whoever added one may, even while it runs.",
        "bulk:cancel",
        Role.REPORTER,
        *_SELECTION,
        LANE,
    ),
    _verb(
        "retry",
        "Give failed or cancelled tasks a fresh set of attempts.",
        "bulk:retry",
        Role.MEMBER,
        *_SELECTION,
    ),
    _verb(
        "import",
        "Import a backlog: Onelane's own, or one from beads, Task Master, GitHub, Jira, Linear, "
        "Backlog.md or a Markdown checklist. Doing it again adds nothing twice.",
        "importing:import_records",
        Role.MEMBER,
        Arg("records", Kind.DATA, "A list of objects, one for each task.", required=True),
        Arg("dry_run", Kind.FLAG, "Only say what it would do."),
        Arg("held", Kind.FLAG, "Hold the new tasks until they are resumed."),
        Arg("update", Kind.FLAG, "Change tasks that were imported before to match the file."),
        Arg("prefix", Kind.WORD, "Put this before the file's ids, to tell them from another's."),
        Arg(
            "source", Kind.DATA, "The tracker that the records came from, as the CLI describes it."
        ),
        _USUAL_PROJECT,
    ).open_to_runs(),
    _verb(
        "export",
        "Export the backlog as records that import reads back.",
        "exporting:export_records",
        Role.MEMBER,
        Arg("limit", Kind.INTEGER, "How many in each page.", bounds=(1, 5_000)),
        CURSOR,
    ).reading(for_runs=False),
)
