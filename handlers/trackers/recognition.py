"""Which tool a backlog came from. To add one, write its `read` and list it here."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks.source import BacklogSource
from onelane.handlers.commands.tasks.backlog_files import Record
from onelane.handlers.trackers import beads, checklist, github, jira, linear, records, task_master
from onelane.handlers.trackers.documents import Document
from onelane.handlers.trackers.items import TrackerExport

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


class Recognised(NamedTuple):
    source: BacklogSource
    records: list[Record]


def read(document: Document) -> Recognised | None:
    """None if it is no tracker's, and so may be Onelane's own."""
    export = next(filter(None, (reader(document) for reader in READERS)), None)
    return export and _recognised(export, document.path)


def read_folder(folder: Path) -> Recognised:
    from onelane.handlers.trackers import backlog_md  # which brings in YAML

    return _recognised(backlog_md.read(folder), folder)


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


def _recognised(export: TrackerExport, path: Path | None) -> Recognised:
    return Recognised(replace(export.source, path=str(path or "")), records.of(export))
