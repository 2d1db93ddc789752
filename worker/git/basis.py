"""Finding the commit that a run starts from. It is never older than the one that was asked for."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onelane.worker.git import history
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.faults import CheckoutFault, TaskFault
from onelane.worker.git.origin import Origin
from onelane.worker.git.start import PrerequisiteWork, Start, began_at

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NOT_IN_A_BRANCH_NAME = re.compile(r"[\0- \x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]")


class Basis(NamedTuple):
    commit: str  # what is checked out
    position: str | None  # the chain's published work, if it has any
    fresh: str  # `commit`, less any unfinished work that was resumed
    target: str  # the target's tip
    tip: str | None  # of the chain's branch on origin
    resumed: dict[str, str]  # the unfinished branches whose work `commit` has, and their tips
    notes: list[str]
    conflicts: Sequence[str] = ()  # with the target, for a run that is to catch up with it


def branches_wanted(start: Start) -> list[str]:
    for name in filter(None, (start.branch, start.target)):
        if _NOT_IN_A_BRANCH_NAME.search(name):
            raise TaskFault(f"{name!r} cannot be the name of a branch. Edit the task.")
    named = (start.target, start.earlier_branch, *(it.branch for it in start.prerequisites))
    return [start.branch, *(it for it in named if it and not _NOT_IN_A_BRANCH_NAME.search(it))]


class BasisFinder:
    def __init__(
        self, clone: SlotClone, origin: Origin, start: Start, tips: Mapping[str, str]
    ) -> None:
        self._clone = clone
        self._git = clone.git
        self._origin = origin
        self._start = start
        self._tips = tips
        self._notes: list[str] = []

    def find(self) -> Basis:
        start = self._start
        target = self._target()
        position = self._position(target)
        fresh = position or target
        for prerequisite in start.prerequisites:
            fresh = self._with(prerequisite, fresh, target)
        commit = fresh = self._caught_up(fresh, target)[0]
        resumed: dict[str, str] = {}
        for name in start.unfinished_among(self._tips):
            if began_at(name, position) and commit == fresh:
                resumed[name] = commit = self._tips[name]
                for prerequisite in start.prerequisites:
                    commit = self._with(prerequisite, commit, target)
            elif history.contains(self._git, commit, self._tips[name]):
                resumed[name] = self._tips[name]
            else:
                self._notes.append(f"An earlier attempt left other work on the branch {name}.")
        tip = self._tips.get(start.branch)
        commit, conflicts = self._caught_up(commit, target)
        return Basis(commit, position, fresh, target, tip, resumed, self._notes, conflicts)

    def _caught_up(self, commit: str, target: str) -> tuple[str, list[str]]:
        """The commit with the target merged in, or else as it is, with the files that conflict."""
        if not self._start.catching_up:
            return commit, []
        joined = history.joined(self._clone.author(), commit, target, "Merge the target branch")
        return (joined, []) if isinstance(joined, str) else (commit, joined.conflicts)

    def _target(self) -> str:
        name = self._start.target
        commit = self._tips.get(name or "HEAD")
        if commit := commit or self._origin.obtain_local(self._clone.source.unpushed_branch(name)):
            return commit
        raise TaskFault(f"The branch {name} is not on origin. Push it, or edit the task.")

    def _position(self, target: str) -> str | None:
        start, tip = self._start, self._tips.get(self._start.branch)
        if start.commit:
            if not self._has(start.commit):
                raise CheckoutFault(
                    f"The commit {start.commit} is not here or on origin, so this stage cannot "
                    f"run. Push it to {start.branch} from the machine that made it."
                )
            reported = start.commit
        elif earlier := self._earlier_work():
            reported = earlier
        elif tip:  # it was published, and its worker died before saying so
            reported = tip
        else:
            return None
        self._connect(reported, target)
        if tip and history.is_ancestor(self._git, reported, tip):
            return tip
        if tip and not history.is_ancestor(self._git, tip, reported):
            self._notes.append(
                f"{start.branch} was rewritten to {tip[:10]}, which lacks the work handed over. "
                f"This run starts from {reported[:10]}."
            )
        return reported

    def _earlier_work(self) -> str | None:
        if (branch := self._start.earlier_branch) is None:
            return None
        if (tip := self._tip_of(branch)) is None:
            missing = f"The branch {branch} is not here or on origin"
            if self._start.needs_earlier_branch:
                raise CheckoutFault(f"{missing}. Push it.")
            self._notes.append(f"{missing}, so this run starts without it.")
        return tip

    def _with(self, prerequisite: PrerequisiteWork, commit: str, target: str) -> str:
        name, work = prerequisite.task_id, prerequisite.commit
        if work is None:
            work = self._tip_of(prerequisite.branch) if prerequisite.branch else None
        elif not self._has(work):
            if not prerequisite.landed:
                raise CheckoutFault(
                    f"This task needs the work of {name}, and its commit {work} is not here or "
                    "on origin. Push it from the machine that made it. If it is in another "
                    f"repository, edit this task with `--drop-after {name}`."
                )
            work = target
        if work is None:
            self._notes.append(
                f"{name} left no commit, and its branch {prerequisite.branch} is not on origin. "
                "Its work is taken to have been merged."
            )
            return commit
        self._connect(work, commit)
        if history.contains(self._git, commit, work):
            return commit
        if history.contains(self._git, target, work):  # as it landed, and not a second copy
            work = target
        joined = history.joined(self._clone.author(), commit, work, f"Merge the work of {name}")
        if isinstance(joined, history.Merge):
            others = [it.task_id for it in self._start.prerequisites if it is not prerequisite]
            rivals = " or ".join(["this task's starting point", *others])
            raise TaskFault(
                f"The work of {name} conflicts with {rivals}, in {', '.join(joined.conflicts[:20])}"
                f". Land {name} with the conflict resolved, then retry this task."
            )
        return joined

    def _has(self, commit: str) -> bool:
        if not _COMMIT.fullmatch(commit):
            raise TaskFault(f"{commit!r} was reported as a commit, and is not a full hash.")
        return commit in self._tips.values() or self._origin.obtain(commit)

    def _tip_of(self, branch: str) -> str | None:
        """origin's, unless the worker's own checkout has only added to that."""
        pushed = self._tips.get(branch)
        local = self._origin.obtain_local(self._clone.source.tip_of(branch))
        if pushed and local and not history.is_ancestor(self._git, pushed, local):
            return pushed
        return local or pushed

    def _connect(self, one: str, other: str) -> None:
        """In a shallow clone, the two may meet only beyond the cut."""
        if self._clone.is_shallow() and self._git.ask("merge-base", one, other) is None:
            self._origin.deepen()
