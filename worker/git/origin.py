"""Fetching from origin by name, and pushing to it by compare-and-swap."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onelane.worker.git.clone import SlotClone
from onelane.worker.git.command import Git, GitFailed

TRACKING = "refs/remotes/origin/"

_ORIGIN_HEAD = "refs/onelane/origin-head"
FETCH = ("fetch", "--quiet", "--no-recurse-submodules", "--no-write-fetch-head")
PUSH = ("push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed")


class Swap(NamedTuple):
    """A change to a branch, made only if it is still at `old`. None stands for no branch."""

    old: str | None
    new: str | None


class Origin:
    """For a checkout that has no origin, the checkout itself plays the part."""

    def __init__(self, clone: SlotClone) -> None:
        self.default: str | None = None
        self._clone = clone
        self._git = clone.git
        self._source = clone.source
        self._has_head: bool | None = None

    def fetch(self, prefixes: Sequence[str]) -> dict[str, str]:
        """The tips of the default branch, as `HEAD` too, and of those whose names start so.

        One connection is enough, unless origin's default branch has changed.
        """
        if self._has_head:
            try:
                tips = self._fetch(prefixes)
                if tips.get(self.default or "") == tips["HEAD"]:
                    return tips
            except GitFailed:
                self._has_head = None  # asking again gives the cause, if that was not it
        self._find_default()
        return self._fetch(prefixes)

    def obtain(self, commit: str) -> bool:
        """Whether the commit is here, once it has been asked for."""
        if self._git.run("rev-list", "--quiet", "--objects", commit, "--not", "--all").code == 0:
            return True
        return self._git.run(*FETCH, "--no-tags", "origin", commit).code == 0

    def obtain_local(self, commit: str | None) -> str | None:
        """Bring a commit over from the worker's own checkout."""
        if commit:
            self._git(*FETCH, "--no-tags", "--update-shallow", str(self._source.folder), commit)
        return commit

    def deepen(self) -> bool:
        """Fetch the history that a shallow clone lacks. Return whether there was any."""
        if is_shallow := self._clone.is_shallow():
            self._git(*FETCH, "--no-tags", "--unshallow", "origin", *self._refspecs([]))
        return is_shallow

    def swap(self, changes: Mapping[str, Swap]) -> None:
        """All of them, or none."""
        leases = [f"--force-with-lease=refs/heads/{k}:{it.old or ''}" for k, it in changes.items()]
        updates = {f"refs/heads/{name}": it.new for name, it in changes.items()}
        push(self._git, updates, *leases, *(["--atomic"] if len(changes) > 1 else []))

    def _fetch(self, prefixes: Sequence[str]) -> dict[str, str]:
        self._git(*FETCH, "--prune", "origin", *self._refspecs(prefixes))
        refs = self._git.refs()
        wanted = tuple(TRACKING + it for it in self._with_default(prefixes))
        tips = {k.removeprefix(TRACKING): it for k, it in refs.items() if k.startswith(wanted)}
        if head := refs.get(_ORIGIN_HEAD) if self._has_head else tips.get(self.default or ""):
            tips["HEAD"] = head
        return tips

    def _refspecs(self, prefixes: Sequence[str]) -> list[str]:
        """Patterns, since naming a branch that does not exist would fail the whole fetch."""
        names = [""] if "" in prefixes else self._with_default(prefixes)
        patterns = [f"+refs/heads/{name}*:{TRACKING}{name}*" for name in names]
        return [*patterns, f"+HEAD:{_ORIGIN_HEAD}"] if self._has_head else patterns

    def _with_default(self, prefixes: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*prefixes, self.default or "main"]))

    def _find_default(self) -> None:
        listed = self._git.lines("ls-remote", "--symref", "origin", "HEAD", "refs/heads/*")
        rows = [line.split("\t") for line in listed]
        head = [value for value, name in rows if name == "HEAD"]
        self._has_head = any(not it.startswith("ref: ") for it in head)
        if self._has_head:
            self.default = head[0].partition("ref: refs/heads/")[2] or None
        else:
            names = {name.removeprefix("refs/heads/") for _, name in rows}
            self.default = next((it for it in self._source.likely_defaults() if it in names), None)
        if self.default:
            self._git("symbolic-ref", f"{TRACKING}HEAD", TRACKING + self.default)


def push(git: Git, updates: Mapping[str, str | None], *options: str) -> None:
    """With hooks off, the large files that git-lfs would send from its own are sent here."""
    commits = [commit for commit in updates.values() if commit]
    if commits and any(git.path_of("lfs").glob("objects/*")):
        git("lfs", "push", "origin", *commits)
    refspecs = [f"{commit or ''}:{ref}" for ref, commit in updates.items()]
    git(*PUSH, "--recurse-submodules=no", *options, "origin", *refspecs)
