"""Whether a fixer has anything to show, when it has no worktree that would tell."""

from contextlib import suppress
from pathlib import Path

from onelane.worker.git.queries import is_in_a_checkout, main_names, output
from onelane.worker.runner.permits import Lost, TenurePermit
from onelane.worker.runner.supervisor import Supervisor
from onelane.worker.runner.verdict import Findings


class FixWatch:
    """Made before the command starts, in the folder where it runs."""

    def __init__(self, tenure: TenurePermit, supervisor: Supervisor, main: str | None) -> None:
        self._supervisor = supervisor
        self._tenure = tenure
        self._main = main
        self._commits_before = _commits("--all")
        self._pushes_before = _pushes()

    def findings(self, *, is_from_agent: bool) -> Findings:
        """A script may open a pull request unseen, so any branch that it pushes counts."""
        pushed = {branch for branch, _ in _pushes() - self._pushes_before}
        if is_from_agent:
            pushed &= {*main_names(Path(), self._main)}
        has_committed = bool(_commits("--branches") - self._commits_before)
        is_delivered = bool(pushed) or (has_committed and not output(Path(), "git", "remote"))
        return Findings(
            is_delivered or self.has_pull_request(),
            is_outside_git=not is_in_a_checkout(Path.cwd()),
            has_undelivered_commits=has_committed and not is_delivered,
        )

    def has_pull_request(self) -> bool:
        self._supervisor.renew_soon()  # which reads the hub's record
        with suppress(Lost):  # the command may have ended the claim itself
            self._supervisor.wait_for_permits()
        return self._tenure.pr is not None


def _commits(*refs: str) -> set[str]:
    return set(output(Path(), "git", "rev-list", "--no-walk", *refs, "HEAD", "--").split())


def _pushes() -> set[tuple[str, str]]:
    """The branch and commit of each that succeeded. Only the reflog tells one from a fetch."""
    only_pushes = ("--walk-reflogs", "--remotes", "--grep-reflog=^update by push")
    log = output(Path(), "git", "log", *only_pushes, "--no-show-signature", "--format=%gd %H")
    entries = (line.partition(" ") for line in log.splitlines())
    return {(ref.rpartition("@{")[0].partition("/")[2], commit) for ref, _, commit in entries}
