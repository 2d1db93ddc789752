"""Where verify runs: a warm clone for each slot, which borrows the stacker's commits."""

import time
from collections.abc import Mapping
from pathlib import Path

from onelane.worker.git import includes, submodules
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.command import GitFailed, without_redirections
from onelane.worker.git.origin import TRACKING
from onelane.worker.git.source import SourceCheckout
from onelane.worker.runner import environment

_BRANCH = "onelane-landing"
_IGNORED = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


class VerifyWorktree:
    def __init__(self, source: SourceCheckout, home: Path, lender: SlotClone) -> None:
        self._clone = SlotClone(source, home)
        self._habits = source.habits()
        self._lender = lender
        self._copied: list[str] = []
        self._switched_at = 0.0

    @property
    def folder(self) -> Path:
        return self._clone.folder

    def environment(self) -> dict[str, str]:
        """With none of Onelane's secrets, and nothing that leads to the user's own checkout."""
        variables = without_redirections(environment.moved_to(self.folder, environment.inherited()))
        variables.pop("OLDPWD", None)
        variables.pop("GITHUB_TOKEN", None)  # a lander's can merge
        return variables | {"PWD": str(self.folder)}

    def check_out(self, commit: str, branch: str, head: str) -> None:
        """Leave the commit's files, and those that it ignores. Raises `CheckoutFault`."""
        try:
            self._check_out(commit, {branch: head})
        except GitFailed:
            if not self._clone.is_damaged():
                raise
            self._clone.abandon()
            self._check_out(commit, {branch: head})

    def _check_out(self, commit: str, targets: Mapping[str, str]) -> None:
        clone = self._clone
        clone.reset(self._habits)
        (borrowed := clone.git_folder / "objects/info").mkdir(exist_ok=True)
        (borrowed / "alternates").write_bytes(bytes(self._lender.git_folder / "objects"))
        includes.remove(clone, self._copied)
        self._outwait_caches()
        clone.switch(_BRANCH, commit, targets)
        self._switched_at = time.time()
        tags = self._lender.git.refs("refs/tags")
        clone.git.set_refs(tags | {TRACKING + name: it for name, it in targets.items()})
        submodules.update(clone.git, clone.source)
        self._copied = includes.listed(clone.source)
        includes.copy_in(clone, self._copied)
        clone.mark()

    def _outwait_caches(self) -> None:
        """Python's bytecode, for one, misses an edit that is made within the same second."""
        next_second = int(self._switched_at) + 1.02
        if time.time() < next_second and self._clone.git(*_IGNORED):
            time.sleep(max(next_second - time.time(), 0))
