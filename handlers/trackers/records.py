"""From a tracker's items to Onelane's records, which have no parents, only prerequisites."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from onelane.bot.core.text import shortened
from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, priority_of
from onelane.bot.tasks.source import AN_OUTSIDER, ANYBODY, WRITTEN_BY
from onelane.handlers.commands.base.values import LONGEST_LINE, LONGEST_TEXT
from onelane.handlers.commands.tasks.backlog_files import LEFT_OUT, LINE, Record
from onelane.handlers.trackers.items import (
    TrackerExport,
    TrackerItem,
    check_links,
    fault,
    paragraphs,
    where,
)

_DEEPEST = 20
_LONGEST_BACKGROUND = 8_000
_LONGEST_ID = 150  # which leaves room for a prefix and a stage
_AFTER_ITS_PARTS = "Its parts have been done as tasks of their own. Do only what remains."


def of(export: TrackerExport) -> list[Record]:
    return list(Hierarchy(export).records())


class Hierarchy:
    """A parent passes its blockers down and waits for its parts. An epic stands for its parts."""

    def __init__(self, export: TrackerExport) -> None:
        self._export, self._tracker = export, export.source.tracker
        self._items = _by_id(export.items)
        self._parts = defaultdict[str, list[str]](list)
        for item in self._items.values():
            if item.parent in self._items:
                self._parts[item.parent or ""].append(item.id)
        self._above = {id: self._ancestors(item) for id, item in self._items.items()}
        # Parents that their own parts wait for, and which therefore come first.
        self._leading = {
            parent.id
            for item in self._items.values()
            for parent in self._above[item.id]
            if parent.id in item.after
        }
        self._passed_down: dict[str, list[str]] = {}

    def records(self) -> Iterator[Record]:
        links = 0
        for item in self._export.items:
            if item.id and self._items[item.id] is not item:
                continue
            record = self._record(item)
            check_links(item, links := links + len(record.get("after", ())))
            yield {name: value for name, value in record.items() if value}

    def _record(self, item: TrackerItem) -> Record:
        title = " ".join(item.title.split())
        record: Record = {LINE: item.place, "id": item.id, "title": shortened(title, LONGEST_LINE)}
        if item.left_out:
            state = "done" if item.state is ItemState.DONE else "cancelled"
            return record | {
                "title": record["title"] or "?",
                "state": state,
                LEFT_OUT: item.left_out,
            }
        priority = item.priority or 0
        rank = priority_of(priority) if isinstance(priority, str) else priority
        details: Record = {
            "tracker": self._tracker,
            "status": item.status,
            "assignee": item.assignee,
            "updated": item.updated,
        }
        details |= item.details | {"tracker_priority": priority if rank is None else None}
        if writer := self._doubtful_writer(item):
            details[WRITTEN_BY] = writer
        record |= {"priority": rank, "metadata": {k: v for k, v in details.items() if v}}
        body = paragraphs((title if len(title) > LONGEST_LINE else "", item.body))
        if item.state.is_finished:
            state = item.state.name.lower()
            return record | {"state": state, "body": shortened(body, LONGEST_TEXT)}
        after, unmet = self._prerequisites(item)
        hold = self._hold(item) or unmet
        if len(body) > LONGEST_TEXT:
            hold = hold or f"its text was cut to {LONGEST_TEXT:,} characters"
        return record | {
            "body": shortened(paragraphs((body, *self._background(item))), LONGEST_TEXT),
            "context": item.comments[-LONGEST_TEXT:],
            "after": after,
            "hold": hold and shortened(hold, LONGEST_LINE // 2),
        }

    def _doubtful_writer(self, item: TrackerItem) -> str | None:
        """Its parent's text is in its prompt too."""
        if any(it.is_outsiders for it in (item, *self._above[item.id][:1])):
            return AN_OUTSIDER
        return ANYBODY if item.is_outsiders is None else None

    def _hold(self, item: TrackerItem) -> str | None:
        if own := self._stopped(item, "it"):
            return own
        for parent in self._above[item.id]:
            # Somebody who has an epic does not thereby have each piece of its work.
            passes = parent.state is ItemState.PAUSED or not parent.left_out
            if passes and (inherited := self._stopped(parent, "its parent")):
                return inherited
        return None

    def _stopped(self, item: TrackerItem, subject: str) -> str | None:
        if item.state.is_finished:
            return None
        if item.state is ItemState.UNKNOWN and not item.status:
            return f"{subject} has no status in {self._tracker}"
        if item.state is not ItemState.READY:
            return f"{subject} is “{item.status}” in {self._tracker}"
        if item.assignee:
            return f"{subject} is assigned to somebody in {self._tracker} ({item.assignee})"
        return item.hold

    def _background(self, item: TrackerItem) -> Iterator[str]:
        if item.id in self._parts and item.id not in self._leading:
            yield _AFTER_ITS_PARTS
        for parent in self._above[item.id][:1]:
            yield f"## Background\n\nThis is one part of “{parent.title}”. Do only this part."
            yield shortened(parent.body, _LONGEST_BACKGROUND)

    def _prerequisites(self, item: TrackerItem) -> tuple[list[str], str | None]:
        """With a reason to hold it, if it waits for something that no task stands for."""
        above = self._above[item.id]
        named = [*item.after, *item.after_all]
        for id in (*item.after_parts_of, *(() if item.id in self._leading else (item.id,))):
            named += (it for it in self._parts.get(id, ()) if self._is_awaited_part(it, item))
        for parent in above:
            named += self._blockers_from(parent)
        own_epics = {it.id for it in above if it.left_out}
        after, unmet = set[str](), None
        for id in self._expanded(it for it in named if it not in own_epics):
            if (other := self._items.get(id)) is None:
                after.add(id)  # an earlier import may have it
            elif other.left_out:
                if not (other.state.is_finished or other.left_out.startswith("archived")):
                    unmet = f"it waits for the {other.left_out} {id}, which is still open"
            elif other.state is not ItemState.CANCELLED or self._export.cancelled_work_blocks:
                after.add(id)
        return sorted(after), unmet

    def _is_awaited_part(self, id: str, item: TrackerItem) -> bool:
        return id != item.id and self._items[id].state is not ItemState.CANCELLED

    def _blockers_from(self, parent: TrackerItem) -> list[str]:
        if parent.id not in self._passed_down:
            blockers = () if parent.state.is_finished else (*parent.after, *parent.after_all)
            self._passed_down[parent.id] = [
                id for id in blockers if all(it is not parent for it in self._above.get(id, ()))
            ]
        return self._passed_down[parent.id]

    def _expanded(self, ids: Iterable[str]) -> Iterator[str]:
        for id in ids:
            epic = self._items.get(id) if id in self._parts else None
            if epic and epic.left_out == EPIC and not epic.state.is_finished:
                yield from self._expanded(
                    it for it in self._parts[id] if self._is_awaited_part(it, epic)
                )
            else:
                yield id

    def _ancestors(self, item: TrackerItem) -> tuple[TrackerItem, ...]:
        found = [item]
        while parent := self._items.get(found[-1].parent or ""):
            found.append(parent)
            if len(found) > _DEEPEST:
                raise fault(item.place, f"its parents form a circle, or are over {_DEEPEST} deep")
        return tuple(found[1:])


def _by_id(items: Iterable[TrackerItem]) -> dict[str, TrackerItem]:
    """Ids lose their capitals, as the hub's do. Pages that overlap may give an item twice."""
    found: dict[str, TrackerItem] = {}
    for item in items:
        item.id, item.parent = item.id.lower(), item.parent and item.parent.lower()
        item.after = [it.lower() for it in item.after]
        item.after_parts_of = tuple(it.lower() for it in item.after_parts_of)
        if not item.id and item.left_out:
            continue
        if not 0 < len(item.id) <= _LONGEST_ID:
            raise fault(item.place, "its id is too long" if item.id else "it has no id")
        first = found.setdefault(item.id, item)
        if first is not item and replace(item, place=first.place) != first:
            raise fault(item.place, f"the id `{item.id}` is also that of {where(first.place)}")
    return found
