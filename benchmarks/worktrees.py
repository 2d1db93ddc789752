"""A task that does nothing, in a large repository, against the git that any worker must run."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import at_most, versus
from benchmarks.hubs import Remote, hub_process, over_http
from benchmarks.trials import Measures, interleaved

_FILES = 20_000
_FILES_A_FOLDER = 50
_TASKS = 15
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
    yield versus(
        f"A task that does nothing, under `--worktree`, with {_FILES:,} files",
        *("ms", seconds["onelane"]),
        *("git's fetch, switch, clean and status", seconds["git"]),
        at_most(1.5),
    )


async def run_both() -> Measures:
    """The time for each task of a backlog, once each side's worktree is warm."""
    async with hub_process() as hub, over_http() as remote:
        checkout, kept = _make_repository(hub.folder)
        worker = await asyncio.create_subprocess_exec(
            *(_ONELANE, "work", "--name", "bench", "--worktree", "--", "true"),
            cwd=checkout,
            env=hub.environment | _NO_SETTINGS,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            for _ in range(2):  # for a second, git reads again each file as new as its index
                await _drain(remote, 1)
                _bare_git(kept)
                await asyncio.sleep(1)
            before = [_bare_git(kept) for _ in range(_TASKS // 2)]
            ours = await _drain(remote, _TASKS)
            after = [_bare_git(kept) for _ in range(_TASKS // 2)]
        finally:
            worker.terminate()
            await worker.wait()
    return {"onelane": ours, "git": statistics.mean(before + after)}


async def _drain(remote: Remote, tasks: int) -> float:
    started = time.perf_counter()
    added = [await remote.do("task add", title=f"Nothing {number}") for number in range(tasks)]
    for task in added:
        ended = await remote.do("task wait", id=task["id"], timeout=20)
        assert ended["state"] == "done", ended
    return (time.perf_counter() - started) / tasks


def _bare_git(kept: Path) -> float:
    started = time.perf_counter()
    for line in _BARE_GIT:
        _git(kept, line)
    return time.perf_counter() - started


def _make_repository(folder: Path) -> tuple[Path, Path]:
    stream = ["commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n"]
    for number in range(_FILES):
        text = f"VALUE = {number}\n" * 20
        path = f"package{number // _FILES_A_FOLDER}/module{number}.py"
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}")
    _git(folder, "init --quiet --bare -b main origin.git")
    _git(folder / "origin.git", "fast-import --quiet", "".join(stream))
    _git(folder, "clone --quiet origin.git checkout")
    _git(folder / "checkout", "worktree add --quiet --detach ../kept")
    return folder / "checkout", folder / "kept"


def _git(folder: Path, line: str, stdin: str = "") -> None:
    environment = {"PATH": os.environ["PATH"], **_NO_SETTINGS}
    command = ["git", *line.split()]
    subprocess.run(command, cwd=folder, env=environment, input=stdin, text=True, check=True)
