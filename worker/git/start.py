"""What a run is to start from, and the names that its work goes by on origin."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class PrerequisiteWork(NamedTuple):
    task_id: str
    commit: str | None = None
    branch: str | None = None
    landed: bool = False


class Start(NamedTuple):
    chain_id: str
    task_id: str
    fence: int
    commit: str | None = None
    earlier_branch: str | None = None  # for work that was reported with no commit
    target: str | None = None  # None is origin's default branch
    prerequisites: Sequence[PrerequisiteWork] = ()
    needs_earlier_branch: bool = True  # or else one that was never pushed is passed over
    integrating: bool = False  # then a clean rebase or merge is not new work
    reviewing: bool = False  # then commits left on the side are experiments, and not the work
    catching_up: bool = False  # it could not land, so the target is merged into it
    may_edit: bool = True  # or else its edits are kept on the side, and are not the work

    @property
    def branch(self) -> str:
        return f"onelane/{self.chain_id}"

    def owns(self, branch: str) -> bool:
        sides = (f"{self.branch}-unfinished/", f"{self.branch}-kept/")
        return branch == self.branch or branch.startswith(sides)

    def unfinished_branch(self, position: str | None) -> str:
        """For this attempt's work, until it can go on the chain's branch.

        The name says where the chain stood, so that it is resumed only while that is still so.
        """
        return f"{self._unfinished}{self.fence}-{_short(position)}"

    def kept_branch(self, commit: str) -> str:
        """For work that is not the chain's, and that nothing resumes."""
        return f"{self.branch}-kept/{_short(commit)}"

    def unfinished_among(self, tips: Mapping[str, str]) -> list[str]:
        """What earlier attempts at this task left, the newest first."""
        fences = {
            name: int(fence)
            for name in tips
            if (fence := name.removeprefix(self._unfinished).partition("-")[0]).isdecimal()
            and name.startswith(self._unfinished)
        }
        return sorted(fences, key=fences.__getitem__, reverse=True)

    @property
    def _unfinished(self) -> str:
        return f"{self.branch}-unfinished/{self.task_id}/"


def began_at(unfinished_branch: str, position: str | None) -> bool:
    return unfinished_branch.endswith(f"-{_short(position)}")


def _short(commit: str | None) -> str:
    return commit[:10] if commit else "new"
