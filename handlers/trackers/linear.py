"""Linear's CSV export."""

from onelane.bot.tasks.imports.tracker_words import ItemState, priority_of, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.trackers.documents import Document, TableRow
from onelane.handlers.trackers.items import TrackerExport, TrackerItem

_COLUMNS = ("id", "title", "status")
_TELLTALES = ("cycle number", "parent issue", "triaged")
_DATES = (("canceled", ItemState.CANCELLED), ("completed", ItemState.DONE))


def read(document: Document) -> TrackerExport | None:
    if not (document.has_columns(*_COLUMNS) and _is_linears(document)):
        return None
    items = [*map(_item, document.rows(*_COLUMNS))]
    return TrackerExport(BacklogSource("Linear", "linear", Ids.KEYS), items)


def _is_linears(document: Document) -> bool:
    """Onelane's own files have the same columns, but numbers for priorities."""
    if any(document.has_columns(*_COLUMNS, it) for it in _TELLTALES):
        return True
    return any(document.has_columns("priority", it) for it in ("team", "archived")) and any(
        priority_of(row["priority"]) is not None for row in document.rows(*_COLUMNS)
    )


def _item(row: TableRow) -> TrackerItem:
    state = next((it for column, it in _DATES if row[column]), state_of(row["status"]))
    description = row["description"]
    return TrackerItem(
        *(row.line, row["id"], row["title"], row["status"], state),
        body=description[1:] if description.startswith("'>") else description,
        priority=row["priority"],
        assignee=row["assignee"],
        after=row.words("blocked by"),
        parent=row["parent issue"],
        left_out="archived issue" if row["archived"] else None,
        updated=row["updated"],
        details={
            "team": row["team"],
            "linear_project": row["project"],
            "labels": [it.strip() for it in row["labels"].split(",") if it.strip()],
            "created": row["created"],
        },
    )
