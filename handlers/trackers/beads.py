"""beads: `.beads/issues.jsonl`, `bd export` or `bd list --json`."""

from datetime import UTC, datetime

from msgspec import Struct

from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.trackers.documents import Document, shaped
from onelane.handlers.trackers.items import (
    TrackerExport,
    TrackerItem,
    counting_order,
    fault,
    paragraphs,
    sections,
)

_USUAL_PRIORITY, _LOWEST_PRIORITY = 2, 4
_NOT_WORK = {
    **dict.fromkeys(("epic", "molecule", "convoy", "milestone"), EPIC),
    **{it: f"{it} record" for it in ("gate", "message", "event", "agent", "role", "rig")},
    "merge-request": "merge request",
}


class BeadLink(Struct):
    depends_on_id: str
    type: str = "blocks"


class BeadComment(Struct):
    author: str = ""
    text: str = ""


class Bead(Struct):
    id: str
    title: str = ""
    status: str = "open"
    priority: int = 0  # older versions leave a zero out
    issue_type: str = "task"
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    assignee: str = ""
    created_at: str = ""
    updated_at: str = ""
    defer_until: datetime | None = None
    pinned: bool = False
    is_template: bool = False
    labels: tuple[str, ...] = ()
    dependencies: tuple[BeadLink, ...] = ()
    comments: tuple[BeadComment, ...] = ()


def read(document: Document) -> TrackerExport | None:
    first = document.first_object
    if first.get("_type") not in ("issue", "memory") and not {"id", "issue_type"} <= first.keys():
        return None
    items = []
    for line, raw in document.objects():
        if (kind := raw.get("_type", "issue")) == "issue":
            items.append(_item(line, shaped(line, raw, Bead)))
        else:
            items.append(
                TrackerItem(line, "", "", "", ItemState.CANCELLED, left_out=f"{kind} record")
            )
    items.sort(key=lambda it: (it.details.get("created", ""), counting_order(it.id)))
    return TrackerExport(BacklogSource("beads", "beads", Ids.KEYS), items)


def _item(line: int, bead: Bead) -> TrackerItem:
    if not 0 <= bead.priority <= _LOWEST_PRIORITY:
        raise fault(line, f"priority must be from 0 to {_LOWEST_PRIORITY}, not {bead.priority}")
    status = "pinned" if bead.pinned and bead.status == "open" else bead.status
    if status == "open" and bead.defer_until and bead.defer_until.astimezone() > datetime.now(UTC):
        status = "deferred"
    item = TrackerItem(
        *(line, bead.id, bead.title, status, state_of(status)),
        body=sections(
            bead.description,
            ("Design", bead.design),
            ("Acceptance criteria", bead.acceptance_criteria),
            ("Notes", bead.notes),
        ),
        comments=paragraphs(f"{it.author}: {it.text}" for it in bead.comments),
        priority=_USUAL_PRIORITY - bead.priority,
        assignee=bead.assignee,
        left_out="template" if bead.is_template else _NOT_WORK.get(bead.issue_type),
        updated=bead.updated_at,
        details={"type": bead.issue_type, "labels": bead.labels, "created": bead.created_at},
    )
    if status == "tombstone":
        item.state, item.left_out = ItemState.CANCELLED, "deleted item"
    for link in bead.dependencies:
        match link.type:
            case "blocks":
                item.after.append(link.depends_on_id)
            case "parent-child":
                item.parent = link.depends_on_id
            case "waits-for":
                item.after_parts_of += (link.depends_on_id,)
            case "conditional-blocks":
                item.hold = f"it is to run only if {link.depends_on_id} fails"
    return item
