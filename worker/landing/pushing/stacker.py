"""The commits that land, made without a working tree, in a clone of the lander's own.

Each change becomes one commit, whose trailers name its task and the commit that was approved. The
branch's own history is therefore the record of what has landed, whoever is killed and when.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from onelane.worker.git import history
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.origin import Origin, Swap
from onelane.worker.git.source import Habits, SourceCheckout
from onelane.worker.landing.held import SeenHead
from onelane.worker.landing.pushing.planner import Misfit
from onelane.worker.runner.clock import now

_TASK, _APPROVED = "Onelane-Task", "Onelane-Approved"
_OUR_TRAILER = re.compile(rf"^({_TASK}|{_APPROVED}):.*\n?", re.MULTILINE | re.IGNORECASE)
_CHAINS = "onelane/"
_MOST_REMEMBERED = 10_000
_LONGEST_BODY = 20_000
# With no origin, the branch may be the one that the user has checked out.
_UPDATE_FILES = "git -c receive.denyCurrentBranch=updateInstead receive-pack"


class Patch(NamedTuple):
    """All that decides what commit a change becomes, given its parent."""

    chain: str
    commit: str
    title: str
    landed_before: tuple[str, ...] = ()  # commits whose work the branch has, under other names


class _Original(NamedTuple):
    commit: str
    is_merge: bool
    name: str
    email: str
    message: str


class OwnCommit(NamedTuple):
    """One on a branch's first-parent chain."""

    sha: str
    author: str
    task: str
    approved: str  # empty unless a lander made it
    title: str


@dataclass
class Landings:
    """What a branch's history says has landed on it."""

    head: str | None = None
    commits: dict[str, str] = field(default_factory=dict)  # by the commit that was approved
    chains: set[str] = field(default_factory=set)


class Stacker:
    """Its methods raise `CheckoutFault`."""

    def __init__(self, source: SourceCheckout, home: Path) -> None:
        habits = source.habits()
        self.has_origin = habits.has_origin
        self.clone = SlotClone(source, home)
        self.git = self.clone.git
        self.tips: Mapping[str, str] = {}
        self.stacked = lru_cache(_MOST_REMEMBERED)(self._stacked)
        self._originals = lru_cache(_MOST_REMEMBERED)(self._read_originals)
        self.fetched_at = 0.0
        self._pushed_at: dict[str, float] = {}  # since then
        self._branches: Collection[str] = ()
        self._trees: dict[str, str] = {}
        self._landings: dict[str, Landings] = {}
        self._reset(habits)

    @property
    def default(self) -> str | None:
        return self._origin.default

    def fetch(self, branches: Collection[str]) -> None:
        self._branches = branches
        self.fetch_again()

    def fetch_again(self) -> None:
        asked_at = now()
        self.tips = self._origin.fetch([_CHAINS, *self._branches])
        self.fetched_at, self._pushed_at = asked_at, {}
        self._origin.deepen()

    def seen(self, branch: str) -> SeenHead:
        seen_at = self._pushed_at.get(branch, self.fetched_at)
        return SeenHead(self.tips[branch], None if branch == self.default else branch, seen_at)

    def has(self, commit: str) -> bool:
        return commit in self.tips.values() or self._origin.obtain(commit)

    def swap(self, changes: Mapping[str, Swap]) -> None:
        asked_at = now()
        self._origin.swap(changes)
        self._pushed_at |= dict.fromkeys(changes, asked_at)
        tips = {**self.tips, **{name: it.new for name, it in changes.items()}}
        self.tips = {name: it for name, it in tips.items() if it}

    def landings(self, branch: str) -> Landings:
        known, head = self._landings.get(branch, Landings()), self.tips[branch]
        if known.head == head:
            return known
        if known.head and not history.is_ancestor(self.git, known.head, head):
            known = Landings()
        values = (f"%(trailers:key={it},valueonly,separator=%x20)" for it in (_TASK, _APPROVED))
        for line in self.git.lines(
            *("log", f"--grep=^{_APPROVED}: ", f"--format=%H {' '.join(values)}", head),
            *([f"^{known.head}"] if known.head else []),
            "--",
        ):
            match line.split():
                case [commit, chain, approved]:
                    known.commits[approved] = commit
                    known.chains.add(chain)
        known.head, self._landings[branch] = head, known
        return known

    def own_commits(self, head: str, most: int) -> list[OwnCommit]:
        """The newest first."""
        values = (f"%(trailers:key={it},valueonly,separator=%x20)" for it in (_TASK, _APPROVED))
        shape = "--format=" + "%n".join(["%H", "%an", *values, "%s"])
        entries = self.git.fields("log", "--first-parent", f"-{most}", shape, head, "--")
        return [OwnCommit(*it.split("\n", 4)) for it in entries]

    def files_changed(self, commit: str) -> list[str]:
        return self.git.fields("diff-tree", "-r", "--name-only", f"{commit}^", commit)

    def read_ahead(self, branch: str, patch: Patch) -> None:
        self._originals(branch, patch)

    def tidy(self) -> None:
        self._trees.clear()
        self.git("-c", "gc.auto=5000", "gc", "--auto", "--quiet")

    def _reset(self, habits: Habits) -> None:
        local = [] if habits.has_origin else [("remote.origin.receivepack", _UPDATE_FILES)]
        self.clone.reset(habits._replace(settings=[*habits.settings, *local]))
        self._origin = Origin(self.clone)
        self._committer = self.clone.author()

    def _stacked(self, branch: str, parent: str, patch: Patch) -> str | Misfit:
        originals, squashed = self._originals(branch, patch)
        ours, tree = parent, self._trees.get(parent) or history.tree_of(self.git, parent)
        if squashed:  # as parents, they keep the merge from bringing their work a second time
            ours = history.commit_tree(self._committer, tree, [parent, *squashed], "Landed")
        merged = history.merge(self.git, ours, patch.commit)
        if merged.conflicts or merged.tree == tree:
            return Misfit(merged.conflicts)
        git = self._committer
        if first := next((it for it in originals if not it.is_merge and it.name), None):
            git = git.using({"GIT_AUTHOR_NAME": first.name, "GIT_AUTHOR_EMAIL": first.email})
        commit = history.commit_tree(git, merged.tree, [parent], _message(patch, originals))
        self._trees[commit] = merged.tree
        return commit

    def _read_originals(self, branch: str, patch: Patch) -> tuple[list[_Original], list[str]]:
        """The change's own commits, the oldest first, and those under it that have landed."""
        originals = self._log(patch.commit, [self.tips[branch]])
        landed = self.landings(branch).commits
        below = [it.commit for it in originals if it.commit in landed and it.commit != patch.commit]
        if squashed := list(dict.fromkeys([*below, *filter(self.has, patch.landed_before)])):
            originals = self._log(patch.commit, [self.tips[branch], *squashed])
        return originals, squashed

    def _log(self, commit: str, known: Collection[str]) -> list[_Original]:
        shape = "--format=%H%n%P%n%an%n%ae%n%B"
        entries = self.git.fields("log", "--reverse", shape, commit, "--not", *known, "--")
        rows = (it.split("\n", 4) for it in entries)
        return [_Original(it[0], " " in it[1], it[2], it[3], it[4]) for it in rows]


def _message(patch: Patch, originals: Collection[_Original]) -> str:
    title = " ".join(patch.title.split())
    said = (_OUR_TRAILER.sub("", it.message).strip() for it in originals if not it.is_merge)
    parts = dict.fromkeys(it.removeprefix(f"{title}\n").strip() for it in said if it != title)
    # Git would take such a line for the start of a patch, and look for no trailers after it.
    body = re.sub(r"(?m)^(?=---|# -+ >8)", " ", "\n\n".join(filter(None, parts))[:_LONGEST_BODY])
    trailers = f"{_TASK}: {patch.chain}\n{_APPROVED}: {patch.commit}"
    return "\n\n".join(filter(None, (title, body, trailers)))
