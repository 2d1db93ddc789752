"""Origin, as the checker reads it."""

import subprocess
import tempfile
from collections import defaultdict
from typing import NamedTuple

from tests.faults.delivery.command import VERIFY, WORK

MAIN = "main"


class Move(NamedTuple):
    at: int  # rounded down to a second
    commit: str


class Origin:
    """It keeps a reflog and collects no garbage, so every commit that it has had can be read."""

    def __init__(self, folder):
        self._folder = folder
        self._marks = {}

    def branches(self):
        listed = self._git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return dict(map(str.split, listed))

    def moves(self):
        """Every commit that main has pointed at, the oldest first."""
        listed = self._git("log", "--walk-reflogs", "--date=unix", "--format=%gd %H", MAIN)
        pairs = (line.removeprefix(f"{MAIN}@{{").split("} ") for line in reversed(listed))
        return [Move(int(at), commit) for at, commit in pairs]

    def marks(self, commit):
        """The work in a commit. One that origin never had holds none."""
        if commit not in self._marks:
            is_there = self._git("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}")
            found = self._git("grep", "-h", "", commit, "--", WORK) if is_there else ()
            self._marks[commit] = frozenset(found)
        return self._marks[commit]

    def naming(self):
        """For each task, the commits in main whose messages name it, each with its parent."""
        shape = "--format=%H %P %(trailers:key=Onelane-Task,valueonly,separator=%x20)"
        commits = defaultdict(list)
        for line in self._git("log", "--min-parents=1", "--max-parents=1", shape, MAIN):
            commit, parent, *tasks = line.split()
            for task in tasks:
                commits[task].append((commit, parent))
        return commits

    def objection_to(self, commit):
        """Run verify on its files. None is a pass."""
        with tempfile.TemporaryDirectory() as folder:
            files = ["git", f"--git-dir={self._folder}", "archive", commit]
            subprocess.run(
                ["tar", "x"], input=subprocess.check_output(files), cwd=folder, check=True
            )
            done = subprocess.run(["sh", "-c", VERIFY], cwd=folder, capture_output=True, text=True)
        return f"exit {done.returncode}: {done.stdout.strip()}" if done.returncode else None

    def _git(self, *words):
        command = ["git", f"--git-dir={self._folder}", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr  # 1 is "not found"
        return done.stdout.splitlines()
