"""A task that does nothing, in a large repository, against the git that any worker must run."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import at_most, versus
from benchmarks.hubs import Remote, hub_process, over_http
from benchmarks.trials import Measures, interleaved


class _Case(NamedTuple):
    moves: bool = False
    follows_an_edit: bool = False


_EDITED = "package0/module1.py"
_FILES = 20_000
_FILES_A_FOLDER = 50
_TASKS = 15
_COMMAND = ("sh", "-c", f'[ "$ONELANE_TASK_TITLE" = Nothing ] || echo "# More" >> {_EDITED}')
_CASES = {
    "main has not moved": _Case(),
    "main has moved": _Case(moves=True),
    "main has moved, and the last task edited a file": _Case(moves=True, follows_an_edit=True),
}
_ONELANE = str(Path(sys.executable).with_name("onelane"))
_BARE_GIT = (
    "fetch --quiet origin",
    "checkout --quiet --force -B task origin/main",
    "clean -ffdq",
    "status --porcelain",
)
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def worktree(rounds: int) -> Iterator[str]:
    [seconds] = interleaved(rounds, run_both)
    for case in _CASES:
        yield versus(
            f"A task that does nothing, in a worktree of {_FILES:,} files, when {case}",
            *("ms", seconds[case]),
            *("git's fetch, switch, clean and status", seconds[f"git: {case}"]),
            at_most(1.5),
        )


async def run_both() -> Measures:
    """From `task add` until the task is done, once each side's worktree is warm."""
    seconds = defaultdict(list)
    async with hub_process() as hub, over_http() as remote:
        checkout, kept = _make_repository(hub.folder)
        worker = await asyncio.create_subprocess_exec(
            *(_ONELANE, "work", "--name", "bench", "--worktree", "--", *_COMMAND),
            cwd=checkout,
            env=hub.environment | _NO_SETTINGS,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            for _ in range(2):  # for a second, git reads again each file as new as its index
                await _one_task(remote)
                _bare_git(kept)
                await asyncio.sleep(1.1)
            for case, (moves, follows_an_edit) in _CASES.items():
                for number in range(_TASKS):
                    if follows_an_edit:
                        await _one_task(remote, "Edit")
                        (kept / _EDITED).write_text("# More\n")
                    if moves:
                        _commit(hub.folder, {"package0/module0.py": f"VALUE = {-number}\n"})
                    seconds[case].append(await _one_task(remote))
                    seconds[f"git: {case}"].append(_bare_git(kept))
        finally:
            worker.terminate()
            await worker.wait()
    return {name: statistics.median(taken) for name, taken in seconds.items()}


async def _one_task(remote: Remote, title: str = "Nothing") -> float:
    started = time.perf_counter()
    task = await remote.do("task add", title=title)
    ended = await remote.do("task wait", id=task["id"], wait=25)
    assert ended["verdict"] == "done", ended
    return time.perf_counter() - started


def _bare_git(kept: Path) -> float:
    started = time.perf_counter()
    for line in _BARE_GIT:
        _git(kept, line)
    return time.perf_counter() - started


def _commit(folder: Path, files: dict[str, str], parent: str = "from refs/heads/main^0\n") -> None:
    heading = "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n"
    edits = (f"M 644 inline {path}\ndata {len(text)}\n{text}" for path, text in files.items())
    _git(folder / "origin.git", "fast-import --quiet", "".join([heading, parent, *edits]))


def _make_repository(folder: Path) -> tuple[Path, Path]:
    files = {
        f"package{number // _FILES_A_FOLDER}/module{number}.py": f"VALUE = {number}\n" * 20
        for number in range(_FILES)
    }
    _git(folder, "init --quiet --bare -b main origin.git")
    _commit(folder, files, parent="")
    _git(folder, "clone --quiet origin.git checkout")
    _git(folder / "checkout", "worktree add --quiet --detach ../kept")
    return folder / "checkout", folder / "kept"


def _git(folder: Path, line: str, stdin: str = "") -> None:
    environment = {"PATH": os.environ["PATH"], **_NO_SETTINGS}
    command = ["git", *line.split()]
    subprocess.run(command, cwd=folder, env=environment, input=stdin, text=True, check=True)
