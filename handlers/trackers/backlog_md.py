"""Backlog.md: a folder with a Markdown file for each task."""

import math
import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.commands.tasks import backlog_files
from onelane.handlers.trackers.documents import shaped, with_newlines
from onelane.handlers.trackers.items import TrackerExport, TrackerItem, counting_order, fault

_FOLDERS = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)
_BARE_HANDLE = re.compile(r"(: +|- +|[\[,] *)(@[\w.-]+)(?= *(?:[,\]]|$))", re.MULTILINE)
_MARKER = re.compile(r"^<!-- [A-Z_:]+:(?:BEGIN|END) -->[ \t]*\n?", re.MULTILINE)
_NUMBER = re.compile(r"(?:[a-z]+-)?([\d.]+)")
_LEADING_ZEROS = re.compile(r"\b0+(?=\d)")
# Every value stays text, so that the id 1.10 is not 1.1.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class BacklogConfig(Struct):
    project_name: str = ""
    default_status: str = "To Do"
    statuses: tuple[str, ...] = ("To Do", "In Progress", "Done")


class FrontMatter(Struct):
    id: str
    title: str
    status: str = ""
    priority: str = ""
    type: str = ""
    ordinal: float = math.inf
    created_date: str = ""
    updated_date: str = ""
    parent_task_id: str = ""
    assignee: str | list[str] = ""
    labels: str | list[str] = ""
    dependencies: str | list[str] = ""


def is_in(folder: Path) -> bool:
    return any(any((folder / it).glob("*-*.md")) for it in _FOLDERS)


def read(folder: Path) -> TrackerExport:
    settings = folder / "config.yml"
    config = BacklogConfig()
    if settings.exists():
        config = shaped(settings.name, _yaml(settings.name, _text(settings)), BacklogConfig)
    ranked = [
        _item(f"the file {name}/{path.name}", _text(path), name, config)
        for name in _FOLDERS
        for path in sorted((folder / name).glob("*.md"))
        if path.stem.lower() != "readme"
    ]
    ranked.sort(key=lambda it: (it[0], counting_order(it[1].id)))
    items = [item for _, item in ranked]
    live = {it.id for it in items if it.left_out in (None, EPIC)}
    for item in items:  # an archived task's id is given out again
        item.id = "" if item.id in live and item.left_out not in (None, EPIC) else item.id
    name = config.project_name
    return TrackerExport(
        BacklogSource("Backlog.md", name or "backlog", Ids.COUNTED, title=name, is_whole=True),
        items,
    )


def _item(place: str, text: str, folder: str, config: BacklogConfig) -> tuple[float, TrackerItem]:
    if not (match := _FRONT_MATTER.match(text)):
        raise fault(place, "it has no front matter between two lines of ---")
    front = shaped(place, _yaml(place, _BARE_HANDLE.sub(r'\1"\2"', match[1])), FrontMatter)
    status = front.status or config.default_status
    item = TrackerItem(
        *(place, _id(front.id), front.title, status, _state(status, config)),
        body=_MARKER.sub("", text[match.end() :]).strip(),
        priority=front.priority,
        assignee=", ".join(_listed(front.assignee)),
        after=[*map(_id, _listed(front.dependencies))],
        parent=_id(front.parent_task_id),
        left_out=EPIC if front.type.lower() == EPIC else None,
        updated=front.updated_date or front.created_date,
        details={"labels": _listed(front.labels), "created": front.created_date},
    )
    if folder == "completed" and not item.state.is_finished:
        item.state = ItemState.DONE
    elif folder.endswith("drafts"):
        item.id, item.left_out = "", "draft"
    elif folder.startswith("archive"):
        item.left_out = "archived task"
    return front.ordinal, item


def _state(status: str, config: BacklogConfig) -> ItemState:
    """A board's columns go from where work starts to where it ends."""
    if (known := state_of(status)) is not ItemState.UNKNOWN:
        return known
    if status.lower() == config.default_status.lower():
        return ItemState.READY
    is_last = [status.lower()] == [it.lower() for it in config.statuses[-1:]]
    return ItemState.DONE if is_last else ItemState.UNKNOWN


def _id(written: str) -> str:
    """Its number alone, since links keep the prefix that the project had when they were made."""
    match = _NUMBER.fullmatch(written.strip().lower())
    return _LEADING_ZEROS.sub("", match[1]) if match else written


def _listed(value: str | list[str]) -> list[str]:
    values = value.split(",") if isinstance(value, str) else value
    return [it.strip() for it in values if it.strip()]


def _text(path: Path) -> str:
    try:
        return with_newlines(backlog_files.decoded(path.read_bytes()))
    except Invalid as refusal:
        raise Invalid("{}: {}", path.name, refusal.text) from None


def _yaml(place: str, text: str) -> Any:
    try:
        found = yaml.load(text, _LOADER) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise fault(place, f"not YAML ({getattr(error, 'problem', error)})") from None
    if not isinstance(found, dict):
        raise fault(place, "expected YAML of the form `name: value`")
    return {name: value for name, value in found.items() if value not in ("", "null", "~")}
