"""Jira's CSV export. A heading that repeats is a list."""

from contextlib import suppress
from datetime import datetime

from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, plainly, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.trackers.documents import Document, TableRow
from onelane.handlers.trackers.items import TrackerExport, TrackerItem, paragraphs, sections

_COLUMNS = ("issue key", "summary")
_PARENTS = ("parent key", "parent", "parent id", "custom field (epic link)", "epic link")
_NO_RESOLUTION = ("", "unresolved")


def read(document: Document) -> TrackerExport | None:
    if not document.has_columns(*_COLUMNS):
        return None
    items, keys, blocks = list[TrackerItem](), dict[str, str](), list[tuple[str, str]]()
    for row in document.rows(*_COLUMNS):
        items.append(item := _item(row))
        keys[row["issue id"]] = item.id
        blocks += ((item.id, it) for it in row.words("outward issue link (blocks)"))
    by_key = {it.id.lower(): it for it in items}
    for blocker, blocked in blocks:
        if waiting := by_key.get(keys.get(blocked, blocked).lower()):
            waiting.after.append(blocker)
    for item in items:  # Jira gives some links as keys, and some as its own numbers
        item.parent = item.parent and keys.get(item.parent, item.parent)
        item.after = [keys.get(it, it) for it in item.after]
    return TrackerExport(BacklogSource("Jira", "jira", Ids.KEYS), items)


def _item(row: TableRow) -> TrackerItem:
    is_flagged = bool(row["custom field (flagged)"] or row["flagged"])
    return TrackerItem(
        *(row.line, row["issue key"], row["summary"]),
        *(row["status"] or row["status category"], _state(row)),
        body=sections(
            row["description"],
            ("Acceptance criteria", row["custom field (acceptance criteria)"]),
            ("Environment", row["environment"]),
        ),
        comments=paragraphs(it.split(";", 2)[-1] for it in row.all("comment")),  # date;author;text
        priority=row["priority"],
        assignee=None if plainly(row["assignee"]) == "unassigned" else row["assignee"],
        after=row.words("inward issue link (blocks)"),
        parent=next(filter(None, (row[it] for it in _PARENTS)), None),
        hold="it is flagged in Jira" if is_flagged else None,
        left_out=EPIC if plainly(row["issue type"]) in (EPIC, "initiative") else None,
        updated=_in_iso(row["updated"]),
        details={
            "type": row["issue type"],
            "labels": sorted(row.all("labels")),
            "created": row["created"],
        },
    )


def _in_iso(written: str) -> str:
    """From Jira's usual form. A site may choose another, in which days and months are in doubt."""
    with suppress(ValueError):
        return datetime.strptime(written, "%d/%b/%y %I:%M %p").isoformat()  # noqa: DTZ007
    return written


def _state(row: TableRow) -> ItemState:
    """Each team names its own statuses, so their category decides."""
    named, resolution = state_of(row["status"]), row["resolution"]
    if row["status category"]:
        state = state_of(row["status category"])
    else:
        state = named if plainly(resolution) in _NO_RESOLUTION else ItemState.DONE
    if state is ItemState.DONE and ItemState.CANCELLED in (named, state_of(resolution)):
        return ItemState.CANCELLED
    return named if state is ItemState.READY and named is ItemState.PAUSED else state
