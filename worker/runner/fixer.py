"""Whether a fixer has anything to show, when it has no worktree that would tell."""

from contextlib import suppress
from pathlib import Path

from onelane.worker.git.queries import output
from onelane.worker.runner.permits import Lost, TenurePermit
from onelane.worker.runner.supervisor import Supervisor


class FixWatch:
    """Made before the command starts, in the folder where it runs."""

    def __init__(self, tenure: TenurePermit, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._tenure = tenure
        self._before = _commits("--all")

    def has_work(self) -> bool:
        """It made a commit here, or named a pull request to the hub."""
        if _commits("--branches") - self._before:
            return True
        self._supervisor.renew_soon()  # which reads the hub's record
        with suppress(Lost):  # the command may have ended the claim itself
            self._supervisor.wait_for_permits()
        return self._tenure.pr is not None


def _commits(*refs: str) -> set[str]:
    return set(output(Path(), "git", "rev-list", "--no-walk", *refs, "HEAD", "--").split())
