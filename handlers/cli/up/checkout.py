"""The checkout that `up` runs in. Its files and branches are never changed."""

import os
import platform
import re
from hashlib import sha256
from pathlib import Path

from onelane.bot.core.text import count
from onelane.handlers.cli.up.faults import CannotRun
from onelane.worker.client import endpoint
from onelane.worker.git.command import Git, GitFailed
from onelane.worker.git.origin import FETCH, PUSH
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing import hosting

_MOST_FILES_SHOWN = 30


class UserCheckout:
    def __init__(self, folder: Path) -> None:
        """Raises `CannotRun` or `CheckoutFault` unless work can be handed over and landed."""
        _require_a_commit(Git(folder))
        self.source = SourceCheckout.around(folder, "onelane up")
        self._git = self.source.git
        habits = self.source.habits()
        if not habits.has_origin:
            raise CannotRun(
                "This repository has no remote named origin, which is where changes land. Add one, "
                "and push to it. To try Onelane with no host:\n"
                "  git clone --bare . ../origin.git && git remote add origin ../origin.git"
            )
        self._url = dict(habits.settings)["remote.origin.url"]
        self._hosted_as = hosting.hosted_as(self.source)
        named = endpoint.setting("ONELANE_REPO") or self._hosted_as
        self.repository = named.lower() if named else None
        self.branch, self._head = self._default_branch()
        self._require_the_right_to_push()

    @property
    def origin_id(self) -> str:
        """The same for every clone of this origin, and fit to name a folder or a project."""
        name = self._hosted_as or self._url.removesuffix(".git").rstrip("/")
        return _word(name.rpartition("/")[2].removesuffix(".git"), name)

    @property
    def id(self) -> str:
        """This checkout's alone."""
        return _word(self.source.folder.name, f"{platform.node()} {self.source.git_folder}")

    def left_out(self) -> str | None:
        """What is here, and will not be in the workers' trees."""
        known = [self._head] if self._git.commit_at(self._head) else []
        unpushed = self._git.lines("rev-list", "HEAD", "--not", "--remotes=origin", *known)
        edited = self._git.lines("status", "--porcelain", "--untracked-files=no")
        found = [f"your {count(len(unpushed), 'unpushed commit')}"] if unpushed else []
        return " or ".join(found + ["your uncommitted edits"] * bool(edited)) or None

    def base_of(self, commit: str, work_branch: str | None, target: str | None) -> str:
        """Where a change left its target. This fetches objects, and moves no ref."""
        ref = f"refs/heads/{target or self.branch}"
        head = self._git("ls-remote", "origin", ref).partition("\t")[0]
        work = f"refs/heads/{work_branch}" if work_branch else commit
        self._git(*FETCH, "--no-tags", "--refmap=", "origin", ref, work)
        return self._git("merge-base", head, commit)

    def files_changed(self, base: str, commit: str) -> str:
        return self._diff(base, commit, "--stat=100", f"--stat-count={_MOST_FILES_SHOWN}")

    def diff(self, base: str, commit: str) -> str:
        return self._diff(base, commit)

    def _diff(self, base: str, commit: str, *options: str) -> str:
        return self._git("diff", "--no-color", "--no-ext-diff", *options, base, commit, "--")

    def _default_branch(self) -> tuple[str, str]:
        """Its name, and its head."""
        try:
            listed = self._git("ls-remote", "--symref", "origin", "HEAD", "refs/heads/*")
        except GitFailed as error:
            raise CannotRun(
                f"origin cannot be read. Make `git fetch` work with no prompt.\n{error}"
            ) from None
        heads = {name: it for it, name in re.findall(r"(?m)^(\w+)\trefs/heads/(.+)", listed)}
        named = re.findall(r"(?m)^ref: refs/heads/(.+)\tHEAD", listed)
        for name in (*named, *self.source.likely_defaults()):
            if name in heads:
                return name, heads[name]
        raise CannotRun("origin has no main branch to land on. Run: git push -u origin HEAD")

    def _require_the_right_to_push(self) -> None:
        tried = self._git.run(*PUSH, "--dry-run", "origin", f"HEAD:refs/heads/onelane/{self.id}")
        folder = Path(self._url.removeprefix("file://"))
        # A dry run asks a host for the right, but writes nothing to a folder.
        is_read_only = folder.is_dir() and not os.access(folder, os.W_OK)
        if tried.code != 0 or is_read_only:
            cause = Git.failure("push", tried) if tried.code else f"{folder} cannot be written."
            raise CannotRun(
                "You cannot push to origin, which is where work is handed over and landed. Sign in "
                f"so that `git push` needs no prompt, or make origin a fork of your own.\n{cause}"
            )


def _require_a_commit(git: Git) -> None:
    if (found := git.run("rev-parse", "--show-toplevel")).code != 0:
        raise CannotRun(
            f"{git.folder} is not in a git checkout. Run this in a clone of the repository that "
            f"the agents are to work on.\n{found.err.strip()}"
        )
    if git.commit_at("HEAD") is None:
        raise CannotRun("This repository has no commit yet. Make one, and push it to origin.")


def _word(name: str, identity: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:20].strip("-") or "repo"
    return f"{readable}-{sha256(os.fsencode(identity)).hexdigest()[:6]}"
