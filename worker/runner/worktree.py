"""A git worktree for one lease, on a branch of its own that starts from the work so far."""

from collections.abc import Iterator
from pathlib import Path

from onelane.worker.client.hub import Answer
from onelane.worker.git.queries import output
from onelane.worker.runner.child import Launch
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.supervisor import Supervisor

_STAGES_THAT_NEED_THE_WORK = ("review", "integrate")


class Unprepared(Exception):
    """This machine's checkout is at fault, and the task is not."""


def open_repository(home: LaneHome) -> Path:
    """The checkout that we were started in, less the clean worktrees that a predecessor left."""
    if not output(Path(), "git", "rev-parse", "--verify", "HEAD"):
        raise CannotWork("--worktree needs a git checkout with a commit. Start the worker in one.")
    for abandoned in home.folder.glob("worktrees/*"):
        _remove_if_saved(Path(), abandoned)
    return Path.cwd()


def _remove_if_saved(repository: Path, worktree: Path) -> None:
    """git keeps one with uncommitted changes, but would drop commits that are on no branch."""
    if output(worktree, "git", "for-each-ref", "--contains", "HEAD", "--count", "1"):
        output(repository, "git", "worktree", "remove", str(worktree))


class Worktree:
    def __init__(self, repository: Path, home: LaneHome, task: Answer) -> None:
        name = f"{task['task_id']}-{task['fence']}"
        self.path = home.folder / "worktrees" / name
        self._repository = repository
        self._task = task
        self._own_branch = f"onelane/{name}"
        self._inherited: str | None = None
        self._start = ""

    def create(self, supervisor: Supervisor, environment: dict[str, str]) -> None:
        def git(*arguments: str, tries: int = 1) -> None:
            launch = Launch(["git", *arguments], environment, self._repository)
            for _ in range(tries):
                if (done := supervisor.run(launch)).code == 0:
                    return
            raise Unprepared(done.describe(f"git {arguments[0]}"))

        if self._git("remote", "get-url", "origin"):
            git("fetch", "--quiet", "origin", tries=2)  # another slot's fetch may hold a ref's lock
        self._start = self._earlier_work() or self._base()
        git("worktree", "add", "--quiet", "-b", self._own_branch, str(self.path), self._start)

    def branch(self) -> str | None:
        """The branch that holds the work, for whoever is next."""
        if output(self.path, "git", "rev-parse", "HEAD") in ("", self._start):
            return self._inherited
        return output(self.path, "git", "branch", "--show-current") or self._inherited

    def remove(self) -> bool:
        """Return False, and keep it, if it holds work that is on no branch."""
        if not self.path.exists():
            return True
        _remove_if_saved(self._repository, self.path)
        if self._commit(self._own_branch) == self._start:
            self._git("branch", "-D", self._own_branch)
        return not self.path.exists()

    def _earlier_work(self) -> str | None:
        branches = list(self._earlier_branches())
        for branch in branches:
            if commit := self._commit(f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"):
                self._inherited = branch
                return commit
        if branches and self._task["stage"] in _STAGES_THAT_NEED_THE_WORK:
            raise Unprepared(f"The branch {branches[0]} is not here or on origin. Push it.")
        return None

    def _earlier_branches(self) -> Iterator[str]:
        for attempt in reversed(self._task["history"]):
            is_chained = self._task["stage"] not in (None, "author") and attempt.get("stage")
            is_same_work = attempt["task_id"] == self._task["task_id"] or is_chained
            if is_same_work and (branch := (attempt.get("evidence") or {}).get("branch")):
                yield branch

    def _base(self) -> str:
        target = self._task["branch"]
        usual = ("refs/remotes/origin/HEAD", "@{upstream}", "HEAD")
        refs = (f"refs/remotes/origin/{target}", f"refs/heads/{target}") if target else usual
        if commit := self._commit(*refs):
            return commit
        raise Unprepared(f"The branch {target} is not here or on origin.")

    def _commit(self, *refs: str) -> str:
        found = (self._git("rev-parse", "--verify", "--end-of-options", ref) for ref in refs)
        return next(filter(None, found), "")

    def _git(self, *arguments: str) -> str:
        return output(self._repository, "git", *arguments)
