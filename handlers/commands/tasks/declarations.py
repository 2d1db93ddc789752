"""Verbs on tasks."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import (
    CURSOR,
    LANE,
    LIMIT,
    TENANT,
    Arg,
    Kind,
    Verb,
    operand,
)

STAGES = ("author", "review", "integrate", "test", "publish", "finalize")
STATES = ("open", "leased", "done", "failed", "cancelled")

ID = operand("id", Kind.WORD, "A task's id, or enough of its start to be unique.")
AFTER = Arg("after", Kind.WORDS, "The tasks that it waits for.")
PRIORITY = Arg("priority", Kind.INTEGER, "Higher runs first.", bounds=(-1_000_000, 1_000_000))
PLATFORM = Arg("platform", Kind.WORD, "An operating system, such as linux or darwin.")
ARCH = Arg("arch", Kind.WORD, "A processor architecture, such as arm64.")
HARDWARE = Arg("hardware", Kind.WORDS, "Devices, such as gpu.")
RESOURCES = Arg("resources", Kind.PAIRS, "Amounts in whole numbers, such as cpus=4,memory_gb=16.")
TRUST = Arg("trust", Kind.INTEGER, "A level of machine trust; 0 is the lowest.", bounds=(0, 100))
CONFINEMENT = Arg("confinement", Kind.WORD, "A kind of confinement, such as sandbox.")
STRENGTH = Arg("strength", Kind.INTEGER, "Model strength, on a scale of your own.")
FENCE = Arg("fence", Kind.INTEGER, "The lease's fence.", bounds=(0, 2**62))
EVIDENCE = (
    Arg("notes", Kind.TEXT, "What happened, for whoever works on it next."),
    Arg("branch", Kind.LINE, "The branch that holds the work."),
    Arg("pr", Kind.PULL, "The pull request's number or URL."),
    Arg("evidence", Kind.PAIRS, "Anything else that is worth keeping."),
)
FINAL = Arg("final", Kind.FLAG, "Do not try it again.")

TITLE = operand("title", Kind.LINE, "What is to be done, in one line.")
FIELDS = (
    Arg("body", Kind.TEXT, "The whole of the instructions."),
    AFTER,
    Arg("needs", Kind.WORDS, "Capabilities that its agent must have."),
    PRIORITY,
    Arg("project", Kind.WORD, "Its project."),
    Arg("to", Kind.NAME, "The only agent that may run it."),
    Arg("join", Kind.WORD, "What it waits for.", choices=("all_success", "all_settled")),
    Arg("attempts", Kind.INTEGER, "How often it may be tried; 3 by default.", bounds=(1, 1_000)),
    Arg("stage", Kind.WORD, "Its stage.", choices=STAGES),
    Arg("branch", Kind.LINE, "The branch that it lands on, if not its project's."),
    Arg("exclusive", Kind.WORDS, "Resources that only one task may hold at a time."),
    *(PLATFORM, ARCH, HARDWARE, RESOURCES, TRUST, CONFINEMENT, STRENGTH),
    Arg("metadata", Kind.PAIRS, "Anything for its agent. Scheduling ignores it."),
)
HELD = Arg("held", Kind.FLAG, "Hold it until it is resumed.")
ADD = (
    TITLE,
    *FIELDS,
    Arg("stages", Kind.WORDS, "Make a chain, such as author,review:senior,integrate; or all."),
    HELD,
)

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
_CLEARABLE = ("to", "stage", "branch", "platform", "arch", "confinement", "metadata", "after")


def _verb(names: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    spellings = tuple(f"{noun} {name}" for noun in ("task", "allocate") for name in names.split())
    return Verb(spellings, summary, f"tasks.{run}", role, (*args, TENANT))


VERBS = (
    _verb("add", "Add a task, or a chain of stages.", "adding:add", Role.REPORTER, *ADD),
    _verb(
        "batch",
        "Add many tasks: all of them, or none.",
        "adding:add_many",
        Role.REPORTER,
        Arg("tasks", Kind.DATA, "A list of objects with the fields of `task add`.", required=True),
    ),
    _verb(
        "edit",
        "Change a task, or what it waits for.",
        "editing:edit",
        Role.MEMBER,
        ID,
        Arg("title", Kind.LINE, TITLE.help),
        *FIELDS,
        Arg("add_after", Kind.WORDS, "More tasks to wait for."),
        Arg("drop_after", Kind.WORDS, "Tasks to stop waiting for."),
        Arg("clear", Kind.WORDS, "Fields to empty.", choices=(*_CLEARABLE, "needs", "exclusive")),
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
        PRIORITY,
        Arg("after", Kind.WORDS, "Tasks that they all wait for."),
        Arg("in_order", Kind.FLAG, "Each waits for the one before it."),
    ),
    _verb("show", "Show a task, with its attempts.", "reading:show", Role.READER, ID),
    _verb(
        "why why-unclaimed",
        "Say why a task is not running, down to the root cause.",
        "reading:why",
        Role.READER,
        ID,
    ),
    _verb(
        "list",
        "List tasks, oldest first; by default, the unfinished.",
        "reading:listed",
        Role.READER,
        *_FILTERS,
        Arg("held", Kind.FLAG, "Only those that are held, or that have a repair finding."),
        *(LIMIT, CURSOR),
    ),
    _verb(
        "hold",
        "Keep tasks from being leased.",
        "bulk:hold",
        Role.MEMBER,
        *_SELECTION,
        Arg("reason", Kind.LINE, "Why they are held."),
    ),
    _verb("resume", "Release held tasks.", "bulk:resume", Role.MEMBER, *_SELECTION),
    _verb("approve", "Approve tasks from non-members.", "bulk:approve", Role.MEMBER, *_SELECTION),
    _verb("cancel", "Cancel tasks.", "bulk:cancel", Role.MEMBER, *_SELECTION, LANE),
    _verb(
        "retry",
        "Give failed or cancelled tasks a fresh set of attempts.",
        "bulk:retry",
        Role.MEMBER,
        *_SELECTION,
    ),
    _verb(
        "import",
        "Import a backlog. Doing it again adds nothing.",
        "importing:import_records",
        Role.MEMBER,
        Arg("records", Kind.DATA, "A list of objects, one for each task.", required=True),
        Arg("dry_run", Kind.FLAG, "Only say what it would do."),
        Arg("held", Kind.FLAG, "Hold the new tasks until they are resumed."),
        Arg("update", Kind.FLAG, "Change tasks that were imported before to match the file."),
        Arg("prefix", Kind.WORD, "Put this before the file's ids, to tell them from another's."),
    ),
    _verb(
        "export",
        "Export the backlog as records that import reads back.",
        "exporting:export_records",
        Role.MEMBER,
        Arg("limit", Kind.INTEGER, "How many in each page.", bounds=(1, 5_000)),
        CURSOR,
    ),
)
