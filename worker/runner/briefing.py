"""The files of one run. A task's text never touches a command line."""

import json
from pathlib import Path

from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer
from onelane.worker.runner import environment


class RunFiles:
    def __init__(self, folder: Path) -> None:
        self.task = folder / "task.json"
        self.prompt = folder / "prompt.md"
        self.result = folder / "result.json"
        self.blocked = folder / "blocked"  # the guard makes it

    def write(self, task: Answer) -> None:
        _replace(self.task, json.dumps(task, indent=2, ensure_ascii=False) + "\n")

    def write_prompt(self, prompt: str) -> None:
        _replace(self.prompt, prompt)

    def environment(self, hub: Endpoint, lane: str, repo: str | None) -> dict[str, str]:
        """`hub` holds the run's own credential."""
        ours = {
            "ONELANE_URL": hub.url,
            "ONELANE_TOKEN": hub.token,
            "ONELANE_LANE": lane,
            "ONELANE_REPO": repo,
            "ONELANE_TASK_FILE": str(self.task),
            "ONELANE_RESULT_FILE": str(self.result),
            "ONELANE_BLOCKED_FILE": str(self.blocked),
        }
        return environment.inherited() | {name: value for name, value in ours.items() if value}


def _replace(path: Path, text: str) -> None:
    """The command may be reading it. It need not outlast a crash, so it is not synced."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, "utf-8", "surrogateescape")
    draft.replace(path)
