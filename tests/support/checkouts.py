"""An origin in a temporary folder, and workers' checkouts of it."""

import itertools
import os
import subprocess

from onelane.worker.git.start import Start
from onelane.worker.git.workspace import WorkerRepository

_SOMEBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Ann"), ("EMAIL", "ann@example.com"))
}


def sh(folder, script, environment=None):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=(environment or dict(os.environ)) | _SOMEBODY,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(name, text=None):
    return f"echo {text or name} > {name}; git add {name}; git commit -qm {name};"


class Team:
    def __init__(self, folder):
        self.folder = folder
        self.origin = folder / "origin.git"
        self.person = folder / "person"
        self._numbers = itertools.count(1)
        sh(folder, "git init -q --bare -b main origin.git; git clone -q origin.git person")
        self.push("printf 'build/\\n.env\\n' > .gitignore; git add .;" + commit("README"))

    def push(self, script, branch="main", start=None):
        """What somebody else does meanwhile. Return the branch's new tip."""
        move = f"git fetch -qp; git checkout -q --detach origin/{start or branch} || true;"
        push = f"git push -qf origin HEAD:refs/heads/{branch}; git rev-parse HEAD"
        return sh(self.person, f"{move} {script} {push}").split()[-1]

    def worker(self, options="", then=":"):
        name = f"worker{next(self._numbers)}"
        sh(self.folder, f"git clone -q {options} file://{self.origin} {name}; cd {name}; {then}")
        return Worker(self, self.folder / name)

    def start(self, chain="c1", task="t1", **given):
        return Start(chain, task, next(self._numbers), **given)

    def git(self, line):
        return sh(self.origin, f"git {line}")

    def branches(self):
        return self.git("for-each-ref --format='%(refname:short)' refs/heads").split()

    def files(self, revision="onelane/c1"):
        listed = self.git(f"ls-tree -r --name-only {revision}").splitlines()
        return set(listed) - {"README", ".gitignore"}

    def everything(self):
        """The text of every object that origin has been sent."""
        return self.git("cat-file --batch-all-objects --batch | tr -cd '[:print:]'")


class Worker:
    def __init__(self, team, checkout):
        self.team = team
        self.checkout = checkout
        self.restart()

    def restart(self):
        self.repository = WorkerRepository.open(self.checkout, self.checkout.with_suffix(".home"))
        self.workspace = self.repository.workspace(0)

    def begin(self, script=":", **start):
        self.prepared = self.workspace.prepare(self.team.start(**start))
        return self.sh(script)

    def sh(self, script):
        return sh(self.workspace.folder, script, self.workspace.environment(os.environ))

    def end(self, holds_lease=True, named_branch=None):
        saved = self.workspace.save("Do the task", lambda: holds_lease, named_branch)
        self.workspace.release()
        return saved

    def run(self, script=":", **start):
        self.begin(script, **start)
        return self.end()
