"""A Markdown checklist. In one of spec-kit's, the phases and `[P]` also say what waits for what."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from onelane.bot.tasks.imports.tracker_words import ItemState, plainly, state_of
from onelane.bot.tasks.source import BacklogSource, Ids, digest
from onelane.handlers.trackers.documents import Document, with_newlines
from onelane.handlers.trackers.items import (
    TrackerExport,
    TrackerItem,
    check_links,
    fault,
    paragraphs,
    set_apart,
)

_BOX = re.compile(
    r"\s*+(?:[-*+]|\d{1,9}[.)])\s*+\[ ?(?P<mark>[xX]|[^\w\]]?) ?\]"
    r"(?:(?P<optional>\*)?\s+|(?=\w))(?P<text>\S.*)"
)
_NUMBER = re.compile(r"\**(\d{1,9}(?:\.\d{1,9})+|\d{1,9}(?=\.))\.?\**\s+")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_ID = re.compile(r"[*\[`]*(T-?\d{1,9}[a-z]?(?:\.\d+)*)\b[*\]`:.]*\s+", re.IGNORECASE)
_TAGS = re.compile(r"(?:\[(?:P|US\d+)\]\s*)*")
_DEPENDS = re.compile(r"\b(?:depends\son|blocked\sby)\b((?:(?!\bblocks\b|\. )[^);\n])*)")
_NAMED = re.compile(r"\b(t-?\d+[a-z]?(?:\.\d+)*)(?: ?(?:[-\u2013]|to|through) ?(t-?\d+[a-z]?))?\b")
_PHASE = re.compile(r"^#[^\w\n]*+Phase\b", re.IGNORECASE)
_STORY = re.compile(r"user\sstory|\bUS\d", re.IGNORECASE)
_TITLE_LINES = 20
_CHECK = "unnumbered check"
_MARKS = {
    **dict.fromkeys((" ", "\xa0"), ItemState.READY),
    **dict.fromkeys("xX\u2713\u2714\u2705", ItemState.DONE),
    "/": ItemState.TAKEN,
}


@dataclass(slots=True)
class Checkbox:
    item: TrackerItem
    text: str
    indent: int
    phase: str
    section: str
    is_parallel: bool
    within: "Checkbox | None"
    more: list[str] = field(default_factory=list)


def read(document: Document) -> TrackerExport | None:
    if document.format != "md":
        return None
    lines = [it.rstrip() for it in with_newlines(document.text).split("\n")]
    if not (boxes := list(_boxes(lines))):
        raise fault(1, "there is no checklist, with lines such as `- [ ] Do this`")
    title = next((it[2:].strip() for it in lines[:_TITLE_LINES] if it[:2] == "# "), "")
    is_numbered = any(box.item.id for box in boxes)
    is_plan = is_numbered and any(box.phase for box in boxes)
    if is_plan:
        boxes = _without_steps(boxes)
    _identify(boxes)
    _link(boxes)
    if is_plan:
        _follow_the_phases([box for box in boxes if not (box.item.left_out or box.within)])
    else:
        _follow_the_numbers(boxes)
    for box in boxes:
        box.item.body = _body(box, title, document.path if is_plan else None)
    ids = Ids.COUNTED if is_numbered else Ids.NONE
    stem = title.removeprefix("Tasks:") or "list"
    return TrackerExport(
        BacklogSource("Markdown", stem, ids, title=title, is_whole=True), [it.item for it in boxes]
    )


def _body(box: Checkbox, title: str, plan: Path | None) -> str:
    parts = ["\n".join((box.text, *box.more)).strip()]
    if heading := " > ".join(dict.fromkeys(filter(None, (title, box.phase, box.section)))):
        parts.append(f"This is one item of a checklist: {heading}.")
    if plan and plan.parent.parent.name == "specs":
        parts.append(f"Its spec and plan are in specs/{plan.parent.name}.")
    return paragraphs(parts)


def _boxes(lines: Sequence[str]) -> Iterator[Checkbox]:
    above, phase, phase_level, section = list[Checkbox](), "", 0, ""
    for number, line, is_prose in _marked(lines):
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        while line.strip() and above and above[-1].indent >= indent:
            above.pop()
        if is_prose and (box := _BOX.fullmatch(line)):
            item, is_parallel = _item(number, box, section)
            within = above[-1] if above else None
            above.append(Checkbox(item, box["text"], indent, phase, section, is_parallel, within))
            yield above[-1]
        elif above:
            above[-1].more.append(line)
        elif is_prose and (heading := _HEADING.fullmatch(line)):
            section = heading[2].strip()
            if (is_phase := _PHASE.match(line.lstrip())) or len(heading[1]) <= phase_level:
                phase, phase_level = (section, len(heading[1])) if is_phase else ("", 0)


def _marked(lines: Sequence[str]) -> Iterator[tuple[int, str, bool]]:
    """Each line, and whether it is outside code and comments, whose checklists are examples."""
    closer, opened = "", 0
    for number, line in enumerate(lines, start=1):
        yield number, line, not closer
        if closer == "-->":
            closer = "" if closer in line else closer
        elif fence := _FENCE.match(line):
            if not closer:
                closer, opened = fence[1], number
            elif line.strip() == fence[1] and fence[1].startswith(closer):
                closer = ""
        elif not closer and line.lstrip().startswith("<!--") and "-->" not in line:
            closer, opened = "-->", number
    if closer and any(map(_BOX.fullmatch, lines[opened:])):
        raise fault(opened, f"no {closer} closes this, which would hide the items below it")


def _item(line: int, box: re.Match[str], section: str) -> tuple[TrackerItem, bool]:
    id, mark, text = "", box["mark"] or " ", box["text"].strip()
    if numbered := _ID.match(text):
        id, text = numbered[1].lower(), text[numbered.end() :]
    tags = found[0] if (found := _TAGS.match(text)) else ""
    item = TrackerItem(
        line, id, text[len(tags) :], f"[{mark}]", _MARKS.get(mark, ItemState.UNKNOWN)
    )
    if item.state is ItemState.READY:
        if item.title.startswith("~~") and item.title.endswith("~~"):
            item.state = ItemState.CANCELLED
        elif (column := state_of(section)) in (ItemState.TAKEN, ItemState.PAUSED):
            item.status, item.state = section, column
        elif box["optional"]:  # as Kiro marks what its agent skips
            item.left_out = "optional item"
    return item, "[P]" in tags


def _without_steps(boxes: Sequence[Checkbox]) -> list[Checkbox]:
    """In a plan only what has an id is a task. The rest are its steps, or checks of the plan."""
    kept = []
    for box in boxes:
        while box.within and not box.within.item.id:
            box.within = box.within.within
        if box.within and not box.item.id:
            box.within.more += (f"- {box.item.status} {box.text}", *box.more)
        else:
            box.item.left_out = box.item.left_out if box.item.id else _CHECK
            kept.append(box)
    return kept


def _identify(boxes: Sequence[Checkbox]) -> None:
    """An item with no id goes by its words, and by its section too if those are not unique."""
    words = [_words_of(box.item.title) for box in boxes]
    times, twins, ids = Counter(words), Counter[str](), Counter(it.item.id for it in boxes)
    for box, text in zip(boxes, words, strict=True):
        box.item.parent = box.within.item.id if box.within and not box.item.left_out else None
        if box.item.id and ids[box.item.id] > 1:
            set_apart(box.item)
        elif not box.item.id and box.item.left_out != _CHECK:
            if times[text] > 1:
                text = f"{text} {box.phase} {box.section} {box.item.parent}"
            twins[text] += 1
            box.item.id = digest(text, twins[text])[:12]


def _words_of(title: str) -> str:
    """Less its number, which changes when an item is put in above it."""
    number = _NUMBER.match(title := title.strip("~"))
    return plainly(title[number.end() if number else 0 :])


def _follow_the_numbers(boxes: Sequence[Checkbox]) -> None:
    """Items 1, 2 and 3 go in turn. So do 2.1 and 2.2, which are parts of 2, indented or not."""
    numbered: dict[str, str] = {}
    latest: dict[str | None, TrackerItem] = {}  # under each parent
    for item in (box.item for box in boxes if not box.item.left_out):
        if not (number := _NUMBER.match(item.title)):
            continue
        numbered[number[1]] = item.id
        item.parent = item.parent or numbered.get(number[1].rpartition(".")[0])
        if number[1] == "1":  # another list
            latest.pop(item.parent, None)
        if not item.state.is_finished:
            item.after += [latest[item.parent].id] if item.parent in latest else []
            latest[item.parent] = item


def _link(boxes: Sequence[Checkbox]) -> None:
    ids = [box.item.id for box in boxes]
    position, links = {id: n for n, id in enumerate(ids) if id}, 0
    for box in boxes:
        said = " ".join(_DEPENDS.findall("\n".join((box.text, *box.more)).lower()))
        for first, last in _NAMED.findall(said):
            is_range = first in position and position.get(last, -1) > position[first]
            span = ids[position[first] : position[last] + 1] if is_range else (first, last)
            box.item.after += (it for it in span if it and it != box.item.id)
            check_links(box.item, links := links + len(span))


def _follow_the_phases(boxes: Sequence[Checkbox]) -> None:
    """Phases go in turn, but stories side by side. So do items, but a run of `[P]` side by side."""
    base, stories = list[str](), list[str]()  # what a story waits for, and where each one ends
    to_come = {box.item.id for box in boxes if not box.item.state.is_finished}
    for phase, in_phase in groupby(boxes, attrgetter("phase")):
        is_story = bool(_STORY.search(phase))
        before = start = base if is_story else stories or base
        for _, run in groupby(in_phase, lambda it: it.section if it.is_parallel else id(it)):
            step = [box.item for box in run if not box.item.state.is_finished]
            to_come.difference_update(it.id for it in step)
            for item in step:
                if later := [it for it in item.after if it in to_come]:
                    item.hold = f"it depends on {later[0]}, which its plan puts after it"
                    item.after = [it for it in item.after if it not in to_come]
                item.after_all = before
            before = [it.id for it in step] or before
        if not is_story:
            base, stories = before, []
        elif before is not start:
            stories += before
