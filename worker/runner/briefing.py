"""What a child is told, and what it may say back. A task's text never touches a command line."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from onelane.common import atomic
from onelane.worker.client import endpoint
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer
from onelane.worker.runner.home import CannotWork

_LONGEST_VARIABLE = 120_000  # bytes; Linux refuses to start a program with one over 128 KiB
_LARGEST_REPORT = 200_000
_TASK_VARIABLES = {
    "ONELANE_TASK_ID": "task_id",
    "ONELANE_TASK_TITLE": "title",
    "ONELANE_TASK_BODY": "body",
    "ONELANE_TASK_PROJECT": "project",
    "ONELANE_TASK_STAGE": "stage",
    "ONELANE_TASK_TARGET": "branch",
    "ONELANE_TASK_ATTEMPT": "attempt",
    "ONELANE_LEASE_ID": "lease_id",
    "ONELANE_FENCE": "fence",
}


class RunReport(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a child may leave in ONELANE_RESULT_FILE."""

    notes: str | None = None
    branch: str | None = None
    pr: int | str | None = None
    evidence: dict[str, Any] | None = None
    final: bool = False
    condition: str | None = None


class BadReport(Exception):
    def __init__(self, why: object) -> None:
        super().__init__(f"ONELANE_RESULT_FILE is wrong: {why}")


class RunFiles:
    """The files of one run."""

    def __init__(self, folder: Path) -> None:
        self.task = folder / "task.json"
        self.prompt = folder / "prompt.md"
        self.result = folder / "result.json"

    def write(self, task: Answer) -> None:
        atomic.write_json(self.task, task)
        atomic.write(self.prompt, _prompt(task).encode())

    def report(self) -> RunReport:
        if not self.result.is_file():
            return RunReport()
        if self.result.stat().st_size > _LARGEST_REPORT:
            raise BadReport(f"it has more than {_LARGEST_REPORT:,} bytes")
        try:
            text = self.result.read_text("utf-8-sig").strip()
            return msgspec.json.decode(text or "{}", type=RunReport, strict=False)
        except msgspec.ValidationError as error:
            raise BadReport(error) from None
        except (ValueError, OSError, RecursionError, msgspec.DecodeError) as error:
            raise BadReport(f"it is not a JSON object in UTF-8 ({error})") from None

    def environment(self, hub: Endpoint, lane: str, repo: str | None) -> dict[str, str]:
        ours = {
            "ONELANE_URL": hub.url,
            # A worktree has no .env, and a local hub's token can stay in its file.
            "ONELANE_TOKEN": endpoint.setting("ONELANE_TOKEN"),
            "ONELANE_LANE": lane,
            "ONELANE_REPO": repo,
            "ONELANE_TASK_FILE": str(self.task),
            "ONELANE_RESULT_FILE": str(self.result),
        }
        inherited = {name: it for name, it in os.environ.items() if name not in _TASK_VARIABLES}
        return inherited | {name: value for name, value in ours.items() if value}


def task_variables(task: Answer) -> dict[str, str]:
    values = {name: str(task[field] or "") for name, field in _TASK_VARIABLES.items()}
    # In UTF-8, like the task's files: the locale may have no way to spell it.
    encoded = {name: it.encode() for name, it in values.items()}
    return {name: os.fsdecode(it) for name, it in encoded.items() if len(it) <= _LONGEST_VARIABLE}


def resolved(command: Sequence[str]) -> list[str]:
    """With the program's whole path, which still means the same from inside a worktree."""
    if (program := shutil.which(command[0])) is None:
        raise CannotWork(
            f"{command[0]} is not a program that can be run. Give the command as separate words "
            "after --, or as: -- sh -c 'LINE'"
        )
    return [str(Path(program).absolute()), *command[1:]]


def _prompt(task: Answer) -> str:
    stage = f"Your part is the {task['stage']} stage." if task.get("stage") else ""
    earlier = [_earlier(attempt) for attempt in task.get("history", ())]
    parts = [f"# {task['title']}", task["body"], stage]
    if earlier:
        parts += ["## Earlier work", *earlier]
    return "\n\n".join(filter(None, parts)) + "\n"


def _earlier(attempt: Mapping[str, Any]) -> str:
    evidence = attempt.get("evidence") or {}
    facts = [f"{name} {evidence[name]}" for name in ("branch", "pr") if evidence.get(name)]
    what = attempt.get("stage") or f"Task {attempt['task_id']}"
    heading = ", ".join([f"- {what}: {attempt['outcome']} by {attempt['agent']}", *facts])
    return "\n".join([heading, *(f"  > {it}" for it in evidence.get("notes", "").splitlines())])
