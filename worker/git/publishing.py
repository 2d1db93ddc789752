"""Putting a run's work on origin, so that nothing there is lost and nothing here is either.

Only the holder of the lease moves the chain's branch, and only from the commit that it last saw.
All other work goes to a branch of the attempt's own. What origin will not take stays under a ref
in the slot, and is offered again before each later run.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from onelane.worker.git import history, origin
from onelane.worker.git.clone import KEPT, SlotClone
from onelane.worker.git.command import Git, GitFailed
from onelane.worker.git.origin import Origin, Swap
from onelane.worker.git.run_record import RunRecord

_UNPUSHED = f"{KEPT}unpushed/"
_TRIES = 3


class Publisher:
    def __init__(self, clone: SlotClone, remote: Origin, record: RunRecord) -> None:
        self.published = record.basis.position
        self.superseded = dict(record.basis.resumed)  # branches that go with the next push
        self._clone = clone
        self._git = clone.git
        self._origin = remote
        self._record = record
        self._tip = record.basis.tip

    def publish(self, commit: str, holds_lease: Callable[[], bool]) -> list[str] | None:
        """Return notes, or None if the lease has gone."""
        branch = self._record.start.branch
        for tries_left in reversed(range(_TRIES)):
            changes, notes = self._plan(commit)
            if not holds_lease():  # asked after the tip was read, so that tip is no successor's
                return None
            try:
                if changes:
                    self._origin.swap(changes)
                break
            except GitFailed:
                tips = self._origin.fetch([branch])
                if not tries_left:
                    raise
                seen, self._tip = self._tip, tips.get(branch)
                if seen and seen == self._tip and self._is_ours(seen, commit):
                    commit = self._on_top(commit, seen)
        self._tip = changes[branch].new if changes else self._tip
        self.published = commit
        return notes

    def drop_superseded(self) -> None:
        superseded, self.superseded = self.superseded, {}
        if superseded:
            self._origin.swap({name: Swap(tip, None) for name, tip in superseded.items()})

    def _plan(self, commit: str) -> tuple[dict[str, Swap], list[str]]:
        git, start, tip = self._git, self._record.start, self._tip
        if tip == commit:
            return {}, []
        if tip is None or self._is_ours(tip, commit):
            return {start.branch: Swap(tip, commit)}, []
        if commit == self.published or history.is_ancestor(git, commit, tip):
            return {}, []
        # The merge goes on the branch and is not reported, since no review has seen it.
        joined = history.joined(self._clone.author(), commit, tip, f"Merge {start.branch}")
        if isinstance(joined, str):
            note = f"Somebody else pushed to {start.branch}. Both sets of changes are on it."
            return {start.branch: Swap(tip, joined)}, [note]
        kept = start.kept_branch(tip)
        note = (
            f"Somebody else pushed changes to {start.branch} that conflict with this run's, in "
            f"{', '.join(joined.conflicts[:20])}. Theirs are now on the branch {kept}."
        )
        return {start.branch: Swap(tip, commit), kept: Swap(None, tip)}, [note]

    def _on_top(self, commit: str, tip: str) -> str:
        """The same files as a fast-forward, for an origin that lets no branch be rewritten."""
        git = self._clone.author()
        if history.is_ancestor(git, tip, commit):
            return commit
        message = git("log", "-1", "--format=%B", commit)
        return history.commit_tree(git, history.tree_of(git, commit), [commit, tip], message)

    def _is_ours(self, tip: str, commit: str) -> bool:
        """Whether the run had this tip, so that replacing it is a rewrite of its own work."""
        had = filter(None, (commit, self.published, self._record.basis.commit))
        if any(history.is_ancestor(self._git, tip, it) for it in had):
            return True
        return tip in self._git.run("rev-list", "-g", "HEAD", "--").out.split()


def set_aside(git: Git, branches: Mapping[str, str]) -> None:
    """Push to branches that nobody else writes. If that fails, `push_overdue` will try again."""
    if branches:
        with _lock(git):
            _marker(git).touch()
            git.set_refs({_UNPUSHED + name: commit for name, commit in branches.items()})
        push_overdue(git)


def push_overdue(git: Git) -> None:
    """Any slot's thread may call this for any other slot."""
    if not _marker(git).exists():
        return
    with _lock(git):
        waiting = {name: it for name, it in git.refs().items() if name.startswith(_UNPUSHED)}
        if waiting:
            updates = {f"refs/heads/{k.removeprefix(_UNPUSHED)}": it for k, it in waiting.items()}
            origin.push(git, updates, "--force")
            git.set_refs(dict.fromkeys(waiting))
        _marker(git).unlink(missing_ok=True)


def forget_overdue(git: Git, branch: str) -> None:
    if _marker(git).exists():
        with _lock(git):
            git.set_refs({_UNPUSHED + branch: None})


def _lock(git: Git) -> FileLock:
    return FileLock(_marker(git).with_suffix(".lock"))


def _marker(git: Git) -> Path:
    return git.folder.parent / ".unpushed"
