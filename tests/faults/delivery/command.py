"""The workers' command: `python -I command.py FOLDER`. It plays the next act of a task's script.

A piece of work is a *mark*: one line, `CHAIN/LEASE`, in a file under `work/CHAIN`. Each run prints
the marks that it found and the one that it wrote, after writing it. FOLDER is for counting turns
and for cueing faults. The checker never reads it.
"""

import json
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

DECLARES = "declares: "
WORK = "work"
_OBJECTION = "verify objects to"
VERIFY = (
    'for folder in claims/*; do set -- "$folder"/*; '
    f'if [ $# -gt 1 ]; then echo "{_OBJECTION} $*"; exit 1; fi; done'
)


class Actor:
    """Each public method is an act. Returning is exit 0."""

    def __init__(self, folder):
        self._folder = folder
        self._task = json.loads(Path(os.environ["ONELANE_TASK_FILE"]).read_bytes())
        self._script = self._task["metadata"]
        self._name = self._script["name"]
        self._target = os.environ["ONELANE_TASK_TARGET"]
        folders = (Path(WORK, name) for name in (self._name, *self._script["after"]))
        self._saw = [line for it in folders for file in it.glob("*") for line in _lines(file)]
        acts = self._script["acts"][self._task["stage"] or "author"]
        self.act = acts[min(self._turn(), len(acts) - 1)]

    def commit(self):
        self._write()
        _git("add", "--all")
        _git("commit", "-m", f"Work on {self._name}")

    def forget_to_commit(self):
        self._write()

    def commit_detached(self):
        if _git("ls-files", "--unmerged"):  # git will not leave a branch in the middle of that
            self.commit()
            return
        _git("checkout", "--detach")
        self.commit()
        _git("checkout", "-")

    def commit_elsewhere(self):
        _git("checkout", "-b", f"side-{self._task['lease_id']}")
        self.commit()

    def do_nothing(self):
        self._declare()

    approve = pretend_to_land = do_nothing
    touch_up = forget_to_commit

    def approve_as_somebody_pushes(self):
        self._declare()
        self._push(_git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "A stranger's"))

    def need_no_change(self):
        self._declare()
        _state("no_change", "It is already so.")

    def reject(self):
        self._declare()
        _state("changes", "Once more, please.")

    def exit_1(self):
        self._declare()
        sys.exit(1)

    def ask(self):
        self._write()
        _state("question", "Which colour?")

    def hand_back(self):
        self._write()
        _state("returned", "Somebody else should do this.")

    def crash(self):
        self._write()
        os.kill(os.getpid(), signal.SIGKILL)

    def hang(self):
        self._write()
        _wait_to_be_stopped()

    def add_follow_up(self):
        self._write()
        script = json.dumps(self._script | {"name": f"{self._name}f"})
        words = ("task", "add", f"{self._name}f", "--metadata", script)
        subprocess.run([sys.executable, "-m", "onelane", *words], check=True)

    def lose_wrapper(self):
        self._write()
        self._cue("kill")
        _wait_to_be_stopped()

    def get_cancelled(self):
        self._write()
        self._cue("cancel")
        _wait_to_be_stopped()

    def finish_frozen(self):
        self._write()
        self._cue("freeze")

    def finish_without_hub(self):
        self._write()
        self._cue("kill_hub")

    def merge(self):
        self._land(self._merge)

    def rebase(self):
        self._land(self._rebase)

    def squash(self):
        self._land(self._squash)

    def land_and_crash(self):
        self.rebase()
        os.kill(os.getpid(), signal.SIGKILL)

    def land_and_lose_wrapper(self):
        self.squash()
        self._cue("kill")
        _wait_to_be_stopped()

    def push_after_approval(self):
        self.commit()
        self._push("HEAD")

    def _push(self, commit):
        _git("push", "origin", f"{commit}:refs/heads/{os.environ['ONELANE_TASK_BRANCH']}")

    def _land(self, join):
        self._declare()
        _git("fetch", "origin", self._target)
        join(_git("rev-parse", "FETCH_HEAD"))
        _git("push", "origin", f"HEAD:refs/heads/{self._target}")

    def _merge(self, target):
        _git("merge", "--no-edit", target)

    def _rebase(self, target):
        try:
            _git("rebase", target)
        except subprocess.CalledProcessError:  # a prerequisite's commits have landed as a squash
            _git("rebase", "--abort")
            self._merge(target)

    def _squash(self, target):
        self._merge(target)
        _git("reset", "--soft", target)
        _git("commit", "--allow-empty", "-m", f"Land {self._name}")

    def _write(self):
        """Half go to a new file, and half to the end of one that may be tracked already."""
        lease = self._task["lease_id"]
        path = Path(WORK, self._name, str(lease) if lease % 2 else "journal")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(mark := f"{self._name}/{lease}", file=file)
        if self._task["stage"] == "author":
            self._make_trouble()
        self._declare(mark)

    def _make_trouble(self):
        """It gives up its claims only once verify's own words have come back to it."""
        if contested := self._script["contested"]:
            Path(contested).write_text(f"{self._name}\n")  # which also resolves a conflict
        is_objected_to = f"{_OBJECTION} claims/" in json.dumps(self._task["history"])
        for claim in (Path("claims", it) for it in self._script["claims"]):
            if is_objected_to and not self._script["is_endless"]:
                claim.unlink(missing_ok=True)
            else:
                claim.parent.mkdir(parents=True, exist_ok=True)
                claim.touch()

    def _declare(self, wrote=None):
        said = {"lease": self._task["lease_id"], "act": self.act, "saw": self._saw, "wrote": wrote}
        print(DECLARES + json.dumps(said), flush=True)

    def _cue(self, fault):
        """Return once the driver has done it."""
        facts = (fault, os.environ["ONELANE_LANE"], self._task["task_id"], self._task["lease_id"])
        cue = self._folder / "cues" / " ".join(map(str, facts))
        cue.touch()
        while cue.exists():
            time.sleep(0.05)

    def _turn(self):
        with (self._folder / "turns" / self._task["task_id"]).open("ab", buffering=0) as tally:
            tally.write(b"|")
            return tally.tell() - 1


def _lines(file):
    return file.read_text().splitlines()


def _git(*words):
    return subprocess.check_output(["git", *words], text=True).strip()


def _state(outcome, notes):
    said = {"outcome": outcome, "notes": notes}
    Path(os.environ["ONELANE_RESULT_FILE"]).write_text(json.dumps(said))


def _wait_to_be_stopped():
    time.sleep(3600)


if __name__ == "__main__":
    signal.alarm(120)  # so that it ends even if the whole run has been abandoned
    try:
        actor = Actor(Path(sys.argv[1]))
        getattr(actor, actor.act)()
    except Exception:
        traceback.print_exc()
        sys.exit(os.EX_SOFTWARE)  # 1 would be a reviewer's verdict
