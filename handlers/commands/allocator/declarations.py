"""Verbs on the allocator as a whole."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Arg, Kind, Verb

_PAGE = (LIMIT, CURSOR)


def _view(name: str, summary: str, run: str, *args: Arg) -> Verb:
    verb = Verb((f"allocate {name}",), summary, f"allocator.{run}", Role.REPORTER, (*args, TENANT))
    return verb.reading()


VERBS = (
    Verb(
        ("allocate",),
        "Run a round, and show what it did.",
        "allocator.queue:allocate",
        Role.REPORTER,
        (Arg("dry_run", Kind.FLAG, "Only show what it would do."), TENANT),
    ),
    Verb(
        ("task ready", "allocate ready"),
        "List runnable tasks, next first.",
        "allocator.queue:ready",
        Role.REPORTER,
        (*_PAGE, TENANT),
    ).reading(),
    _view("preview", "Show who would get what, now and as slots free up.", "queue:preview", LIMIT),
    _view("capacity", "Show what is in short supply, and by how much.", "queue:capacity", LIMIT),
    _view(
        "throughput",
        "Show how work has been moving.",
        "records:throughput",
        Arg("since", Kind.SPAN, "How far back to look; a day by default."),
    ),
    _view("rounds", "List rounds, newest first.", "records:rounds", *_PAGE),
    _view("collisions", "List waits for exclusive resources.", "records:collisions", *_PAGE),
    _view("signals", "List mismatches, stranded stages and busy locks.", "records:signals", *_PAGE),
    _view("observations", "List repair observations.", "records:observations", *_PAGE),
)
