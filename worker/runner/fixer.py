"""Whether a fixer has anything to show, when it has no worktree that would tell."""

from contextlib import suppress
from pathlib import Path

from onelane.worker.git.queries import is_in_a_checkout, output
from onelane.worker.runner.permits import Lost, TenurePermit
from onelane.worker.runner.supervisor import Supervisor
from onelane.worker.runner.verdict import Findings


class FixWatch:
    """Made before the command starts, in the folder where it runs."""

    def __init__(self, tenure: TenurePermit, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._tenure = tenure
        self._before = _commits("--all")

    def findings(self) -> Findings:
        has_work = bool(_commits("--branches") - self._before) or self.has_pull_request()
        return Findings(has_work, is_outside_git=not is_in_a_checkout(Path.cwd()))

    def has_pull_request(self) -> bool:
        self._supervisor.renew_soon()  # which reads the hub's record
        with suppress(Lost):  # the command may have ended the claim itself
            self._supervisor.wait_for_permits()
        return self._tenure.pr is not None


def _commits(*refs: str) -> set[str]:
    return set(output(Path(), "git", "rev-list", "--no-walk", *refs, "HEAD", "--").split())
