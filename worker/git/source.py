"""The checkout that the worker was started in. It is only ever read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from onelane.worker.git.command import Git
from onelane.worker.git.faults import CheckoutFault

_OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`

# These describe one clone's own layout and branches, and not how its owner likes to work.
_PARTICULAR = re.compile(
    r"core\.(bare|worktree|repositoryformatversion|filemode|ignorecase|symlinks|sparse.*)"
    r"|remote\.origin\.(fetch|mirror|push)|submodule\.(.*\.)?active"
    r"|(extensions|include|includeif|index|maintenance)\..*|branch\..+\..+"
)
_URL_KEY = re.compile(r"(remote|submodule)\..+\.(push)?url")
_NOT_A_PATH = re.compile(r"[^/]*:|~")

Setting = tuple[str, str]


class Habits(NamedTuple):
    """The settings that a clone elsewhere needs in order to behave as the checkout does."""

    settings: list[Setting]
    hooks: Path
    has_origin: bool
    follows_every_branch: bool


@dataclass(frozen=True)
class SourceCheckout:
    folder: Path
    git_folder: Path
    object_format: str

    @classmethod
    def around(cls, folder: Path, wanted_by: str = "A worktree") -> "SourceCheckout":
        git = Git(folder)
        version = git("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise CheckoutFault(f"{wanted_by} needs git 2.38 or later, and this is {version}.")
        found = git.run(
            *("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"),
            *("--show-object-format", "--verify", "HEAD"),
        )
        if found.code != 0:
            raise CheckoutFault(
                f"{wanted_by} needs a git checkout with a commit. Start the worker in one.\n"
                + found.err.strip()
            )
        top, common, object_format, _ = found.out.splitlines()
        return cls(Path(top), Path(common), object_format)

    @property
    def git(self) -> Git:
        return Git(self.folder)

    def habits(self) -> Habits:
        fields = self.git.fields("config", "--list", "--show-scope")
        entries = list(zip(fields[::2], fields[1::2], strict=True))
        found = list(_own_settings(entries))
        has_origin = any(key == "remote.origin.url" for key, _ in found)
        narrow = [it for key, it in found if key == "remote.origin.fetch" and "heads/*:" not in it]
        settings = [
            (key, self._anchored(value) if _URL_KEY.fullmatch(key) else value)
            for key, value in found
            if not _PARTICULAR.fullmatch(key)
        ]
        if not has_origin:
            settings.append(("remote.origin.url", str(self.folder)))
        return Habits(settings, self._hooks(entries), has_origin, not narrow)

    def likely_defaults(self) -> list[str]:
        """Names to try when origin does not say which branch is its default."""
        known = (
            self.git.run("rev-parse", "--abbrev-ref", name).out.strip().removeprefix("origin/")
            for name in ("origin/HEAD", "@{upstream}", "HEAD")
        )
        return [*known, "main", "master"]

    def unpushed_branch(self, branch: str | None) -> str | None:
        """Its tip, or HEAD's, unless it once followed a branch that origin has since deleted."""
        if branch is None:
            return self.git.commit_at("HEAD")
        if self.git.ask("config", f"branch.{branch}.merge") == f"refs/heads/{branch}":
            return None
        return self.tip_of(branch)

    def tip_of(self, branch: str) -> str | None:
        return self.git.refs().get(f"refs/heads/{branch}")

    def _hooks(self, entries: list[tuple[str, str]]) -> Path:
        # The last value is the one that turns hooks off for our own calls.
        named = [it.partition("\n")[2] for _, it in entries if it.startswith("core.hookspath\n")][
            :-1
        ]
        return self.folder / Path(named[-1]).expanduser() if named else self.git_folder / "hooks"

    def _anchored(self, url: str) -> str:
        return url if _NOT_A_PATH.match(url) else str((self.folder / url).resolve())


def _own_settings(entries: list[tuple[str, str]]) -> Iterator[Setting]:
    """With those that `includeIf` gives only to repositories in its place."""
    is_conditional = False
    for scope, entry in entries:
        key, has_value, value = entry.partition("\n")
        is_conditional |= key.startswith("includeif.")
        if scope in ("local", "worktree") or (is_conditional and scope != "command"):
            yield key, value if has_value else "true"
