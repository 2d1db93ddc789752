"""How each tracker's reader grows, from a path to the records that the CLI sends."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import psutil

from benchmarks.figures import at_most, versus
from benchmarks.trials import Measures, interleaved
from onelane.handlers.cli.backlog import read_backlog

_FEW, _MANY = 10_000, 100_000
_LINEAR = at_most(15)  # ten times the items, with room for caches and noise
_TEXT = "Make the thing work, and say in the changelog what it now does. " * 2
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def readers(rounds: int) -> Iterator[str]:
    for name in _WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            trials = (partial(_read, *_written(name, Path(folder), it)) for it in (_FEW, _MANY))
            few, many = interleaved(rounds, *trials)
        for measure, unit in (("CPU time", "s"), ("memory", "MB")):
            work = f"Read {_MANY:,} items of {name}: {measure}"
            yield versus(work, unit, many[measure], f"{_FEW:,} items", few[measure], _LINEAR)


async def _read(path: str, items: int) -> Measures:
    import onelane.handlers.trackers.backlog_md
    import onelane.handlers.trackers.recognition  # noqa: F401  (so that loading is not counted)

    before, started = psutil.Process().memory_info().rss, time.process_time()
    assert len(read_backlog(path)["records"]) == items
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT
    return {"CPU time": time.process_time() - started, "memory": peak - before}


def _written(name: str, parent: Path, items: int) -> tuple[str, int]:
    (folder := parent / str(items)).mkdir()
    return str(_WRITERS[name](folder, range(1, items + 1))), items


def _file(path: Path, parts: Iterable[str], opening: str = "", closing: str = "") -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write(opening)
        file.writelines(parts)
        file.write(closing)
    return path


def _listed(objects: Iterable[object]) -> Iterator[str]:
    return ("," * bool(n) + json.dumps(it) for n, it in enumerate(objects))


def _beads(folder: Path, numbers: range) -> Path:
    """Each epic has nine parts, and each of those waits for the item before it."""

    def bead(n: int) -> str:
        links = {"parent-child": n - (n - 1) % 10, "blocks": n - 1} if n % 10 != 1 else {}
        waits = [{"depends_on_id": f"b-{it}", "type": kind} for kind, it in links.items()]
        head = {"id": f"b-{n}", "title": f"Item {n}", "issue_type": "task" if links else "epic"}
        return json.dumps(head | {"description": _TEXT, "dependencies": waits}) + "\n"

    return _file(folder / "issues.jsonl", map(bead, numbers))


def _task_master(folder: Path, numbers: range) -> Path:
    def task(n: int) -> dict[str, object]:
        return {"id": n, "title": f"Item {n}", "details": _TEXT, "dependencies": [n - 1][: n - 1]}

    parts = [*map(task, range(1, 5))]
    tasks = (task(n) | {"subtasks": parts} for n in numbers[: len(numbers) // 5])
    return _file(folder / "tasks.json", _listed(tasks), '{"master": {"tasks": [', "]}}")


def _github(folder: Path, numbers: range) -> Path:
    usual = {"body": _TEXT, "state": "OPEN", "labels": [{"name": "P1"}]}
    issues = (
        {"number": n, "title": f"Item {n}", "url": f"https://github.com/a/b/issues/{n}"} | usual
        for n in numbers
    )
    return _file(folder / "issues.json", _listed(issues), "[", "]")


def _jira(folder: Path, numbers: range) -> Path:
    rows = (f'Item {n},J-{n},To Do,High,"{_TEXT}",J-{n + 1}\n' for n in numbers)
    headings = "Summary,Issue key,Status,Priority,Description,Outward issue link (Blocks)\n"
    return _file(folder / "jira.csv", rows, headings)


def _linear(folder: Path, numbers: range) -> Path:
    rows = (f'L-{n},Web,Item {n},"{_TEXT}",Todo,High,L-{n - 1}\n' for n in numbers)
    headings = "ID,Team,Title,Description,Status,Priority,Blocked by\n"
    return _file(folder / "linear.csv", rows, headings)


def _backlog_md(folder: Path, numbers: range) -> Path:
    (folder / "tasks").mkdir()
    for n in numbers:
        front = f"id: task-{n}\ntitle: Item {n}\nstatus: To Do\ndependencies: [task-{n - 1}]"
        _file(folder / "tasks" / f"task-{n}.md", ("---\n", front, "\n---\n", _TEXT))
    return folder


def _checklist(folder: Path, numbers: range) -> Path:
    def line(n: int) -> str:
        phase = f"## Phase {n}: User Story {n}\n" * (n % 20 == 0)
        return f"{phase}- [ ] T{n} {'[P] ' * (n % 4 != 0)}{_TEXT}\n"

    return _file(folder / "tasks.md", map(line, numbers), "# Tasks\n## Phase 1: Setup\n")


_WRITERS: dict[str, Callable[[Path, range], Path]] = {
    "beads": _beads,
    "Task Master": _task_master,
    "GitHub": _github,
    "Jira": _jira,
    "Linear": _linear,
    "Backlog.md": _backlog_md,
    "a checklist": _checklist,
}
