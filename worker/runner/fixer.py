"""Whether a fixer has anything to show, when it has no worktree that would tell."""

from pathlib import Path

from onelane.worker.git.queries import output
from onelane.worker.runner.permits import TenurePermit


class FixWatch:
    """Made before the command starts, in the folder where it runs."""

    def __init__(self, tenure: TenurePermit) -> None:
        self._tenure = tenure
        self._before = _commits("--all")

    def has_work(self) -> bool:
        """It made a commit here, or named a pull request to the hub. Raises as a renewal does."""
        if _commits("--branches") - self._before:
            return True
        self._tenure.renew()
        return self._tenure.pr is not None


def _commits(*refs: str) -> set[str]:
    return set(output(Path(), "git", "rev-list", "--no-walk", *refs, "HEAD", "--").split())
