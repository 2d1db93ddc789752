"""Which tool a backlog came from. To add one, write its `read` and list it here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from onelane.bot.core.errors import Invalid
from onelane.handlers.trackers import beads, checklist, github, jira, linear, records, task_master
from onelane.handlers.trackers.documents import Document
from onelane.handlers.trackers.items import TrackerExport
from onelane.worker.git import queries

Arguments = dict[str, Any]  # of `task import`

# Each answers None for a file that is not its tool's, and raises `Invalid` for a bad one that is.
READERS: tuple[Callable[[Document], TrackerExport | None], ...] = (
    *(beads.read, github.read, task_master.read),
    *(jira.read, linear.read, checklist.read),
)

_USUAL_FILES = (
    *(".beads/issues.jsonl", "issues.jsonl"),
    *(".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json", "tasks.md"),
)
_USUAL_FOLDERS = (".", "backlog", ".backlog")


def read(document: Document) -> Arguments | None:
    """None if it is no tracker's, and so may be Onelane's own."""
    export = next(filter(None, (reader(document) for reader in READERS)), None)
    return export and _arguments(export, document.path)


def read_folder(folder: Path) -> Arguments:
    from onelane.handlers.trackers import backlog_md  # which brings in YAML

    return _arguments(backlog_md.read(folder), folder)


def backlog_in(folder: Path) -> Path:
    """The one backlog that a folder has: a file, or a folder of Backlog.md's."""
    from onelane.handlers.trackers import backlog_md

    folders = [folder / it for it in _USUAL_FOLDERS] + [folder.parent] * (folder.name == "tasks")
    found = [folder / it for it in _USUAL_FILES if (folder / it).is_file()]
    found += filter(backlog_md.is_in, folders)
    if not found:
        raise Invalid("{} has no backlog where a tracker would keep one. Name its file.", folder)
    if len(found) > 1:
        raise Invalid("{} has several backlogs. Name one: {}.", folder, ", ".join(map(str, found)))
    return found[0]


def _arguments(export: TrackerExport, path: Path | None) -> Arguments:
    source = replace(export.source, path=str(path.resolve()) if path else "")
    if source.joint == "#" and source.prefix is None:  # gh too would take the checkout's repository
        source = replace(source, repository=queries.repository(path.parent if path else Path.cwd()))
    return {"records": records.of(export), "source": msgspec.to_builtins(source)}
