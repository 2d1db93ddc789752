"""Task Master's `tasks.json`, with tags or from before it had them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from onelane.bot.tasks.imports.tracker_words import ItemState, priority_of, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.trackers.documents import Document, shaped
from onelane.handlers.trackers.items import (
    TrackerExport,
    TrackerItem,
    counting_order,
    fault,
    sections,
    set_apart,
)

_USUAL_TAG = "master"


class MasterTask(Struct, rename="camel"):
    id: int | str
    title: str
    status: str = "pending"
    priority: str = ""
    description: str = ""
    details: str = ""
    test_strategy: str = ""
    acceptance_criteria: str | list[str] = ""
    dependencies: tuple[int | str, ...] = ()
    subtasks: tuple[Any, ...] = ()


def read(document: Document) -> TrackerExport | None:
    if not (tags := _tags(document.first_object)):
        return None
    for line, _ in list(document.objects())[1:]:
        raise fault(line, "there is more after the end of the tasks")
    items = [item for tag in sorted(tags) for item in _items(tag, tags[tag])]
    items.sort(key=lambda it: ("/" in it.id, counting_order(it.id)))
    source = BacklogSource("Task Master", "tm", Ids.COUNTED, is_whole=True)
    return TrackerExport(source, items, cancelled_work_blocks=True)


def _tags(whole: dict[str, Any]) -> dict[str, list[Any]]:
    if isinstance(untagged := whole.get("tasks"), list):
        return {_USUAL_TAG: untagged} if any(map(_is_task_masters, untagged)) else {}
    return {
        tag: it["tasks"]
        for tag, it in whole.items()
        if "title" not in whole and isinstance(it, dict) and isinstance(it.get("tasks"), list)
    }


def _is_task_masters(task: object) -> bool:
    """Onelane's own files may be `{"tasks": [...]}` too, but have numbers for priorities."""
    return isinstance(task, dict) and (
        "testStrategy" in task
        or ("subtasks" in task and "dependencies" in task)
        or ("id" in task and priority_of(str(task.get("priority"))) is not None)
    )


def _items(tag: str, tasks: list[Any]) -> Iterator[TrackerItem]:
    prefix = "" if tag == _USUAL_TAG else "-".join(tag.split()) + "/"
    for number, raw in enumerate(tasks, start=1):
        place = f"task {number} of the tag {tag}"
        task = shaped(place, raw, MasterTask)
        parent = _item(place, f"{prefix}{task.id}", task)
        parent.after = [f"{prefix}{it}" for it in task.dependencies]
        yield parent
        yield from _subtasks(prefix, task, parent)


def _subtasks(prefix: str, task: MasterTask, parent: TrackerItem) -> Iterator[TrackerItem]:
    places = (f"subtask {n} of {parent.place}" for n in range(1, len(task.subtasks) + 1))
    parts = {at: shaped(at, it, MasterTask) for at, it in zip(places, task.subtasks, strict=True)}
    siblings = Counter(str(it.id).rpartition(".")[2] for it in parts.values())
    for place, part in parts.items():
        own = str(part.id).rpartition(".")[2]
        item = _item(place, f"{parent.id}.{own}", part)
        item.parent, item.priority = parent.id, part.priority or parent.priority
        item.after = [
            f"{parent.id}.{it}" if it in siblings else prefix + it
            for it in map(str, part.dependencies)
        ]
        if siblings[own] > 1:  # Task Master's own commands leave such files
            set_apart(item)
        if parent.state.is_finished and item.state is not ItemState.DONE:
            item.status, item.state = parent.status, parent.state
        yield item


def _item(place: str, id: str, task: MasterTask) -> TrackerItem:
    criteria = task.acceptance_criteria
    body = sections(
        task.description,
        ("Details", task.details),
        ("Acceptance criteria", criteria if isinstance(criteria, str) else "\n".join(criteria)),
        ("Test strategy", task.test_strategy),
    )
    state = state_of(task.status)
    return TrackerItem(place, id, task.title, task.status, state, body, priority=task.priority)
