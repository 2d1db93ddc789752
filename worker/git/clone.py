"""A slot's own repository and files, kept from one task to the next.

It is a clone, and not a linked worktree, because those share their branches, stash, settings and
shallowness with the user's checkout and with each other.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from onelane.worker.git.command import Git, Patience, full_patience
from onelane.worker.git.source import Habits, Setting, SourceCheckout

KEPT = "refs/onelane/"  # work that is nowhere else, which no reset touches

_LASTING = {
    "HEAD",
    "config",
    "index",
    "lfs",
    "modules",
    "objects",
    "packed-refs",
    "refs",
    "shallow",
}
_HOOKS = "core.hookspath"
_SHARED_FILES = ("info/exclude", "info/attributes")
_OWN_SETTINGS = (
    ("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),
    ("core.logAllRefUpdates", "true"),  # how commits left on a detached HEAD are found
    ("core.sparseCheckout", "false"),
    ("core.fsmonitor", "false"),
    ("core.splitIndex", "false"),
    ("gc.auto", "0"),
)
_UNCHANGED = ("diff-files", "--quiet", "--ignore-submodules=none")
_CLEAN = ("clean", "-ffdq")
_SURVEY = (  # `status`, in halves that can run at once
    _UNCHANGED,
    ("ls-files", "--others", "--exclude-standard"),
)
_STAND_IN = {"name": "Onelane", "email": "onelane@localhost"}
_FEW_FILES = 50
_SUBMODULE_MODE = "160000 "
_RESETS_BETWEEN_PACKING = 50


class SlotClone:
    def __init__(
        self, source: SourceCheckout, home: Path, patience: Patience = full_patience
    ) -> None:
        self.folder = home / source.folder.name
        self.git_folder = self.folder / ".git"
        # Were its .git to go, git must not carry on in a repository further up.
        self.git = Git(self.folder, {"GIT_CEILING_DIRECTORIES": str(home)}, patience)
        self.source = source
        self._first_config = home / ".config"  # as `git init` wrote it. It marks a finished clone
        self._given_config = home / ".config-given"
        self._first_refs: Mapping[str, str] | None = None
        self._first_stamps: list[tuple[int, int, int]] | None = None
        self._checked_out_at = 0.0
        self._resets = 0

    def reset(self, habits: Habits) -> None:
        """Forget the last task's refs, stash, settings, locks and half-done operations."""
        if not (self._first_config.exists() and (self.git_folder / "HEAD").exists()):
            self._create()
        is_stirred = self.is_stirred()
        for entry in self.git_folder.iterdir():
            if entry.name not in _LASTING:
                _remove(entry)
        for lock in (self.git_folder / "refs").rglob("*.lock"):
            lock.unlink()
        self._configure(habits)
        if is_stirred and hidden_paths(self.git):
            (self.git_folder / "index").unlink()
        self._restore_refs()
        self._resets += 1
        if self._resets % _RESETS_BETWEEN_PACKING == 0:
            self.git("-c", "gc.auto=2000", "gc", "--auto", "--quiet")

    def tidy(self) -> str | None:
        """Leave only the index's files and those that they ignore, if none has been edited.

        Return their tree, or None if it takes a whole checkout.
        """
        if not (self.git_folder / "index").exists() or self.git.run(*_UNCHANGED).code:
            return None
        tree = self.git.run("write-tree")
        return None if tree.code or self.git.run(*_CLEAN).code else tree.out.strip()

    def switch(
        self, branch: str, commit: str, others: Mapping[str, str], in_place: str | None = None
    ) -> None:
        """Leave exactly this commit's files, and those that it ignores.

        `in_place` is what `tidy` left. Only the files that differ from it are written.
        """
        branches = {f"refs/heads/{name}": it for name, it in others.items()}
        if in_place and self._update_files(in_place, commit):
            (self.git_folder / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n"))
            branches[f"refs/heads/{branch}"] = commit
        else:
            self.git("checkout", "--quiet", "--force", "--no-track", "-B", branch, commit)
            self._checked_out_at = time.time()
            self.git(*_CLEAN)
        self.git.set_refs(branches)
        upstreams = [
            (f"branch.{name}.{key}", value)
            for name in others
            for key, value in (("remote", "origin"), ("merge", f"refs/heads/{name}"))
        ]
        with (self.git_folder / "config").open("ab") as config:
            config.write(_config_text(upstreams))

    def mark(self) -> None:
        """Note how things stand before the command runs."""
        self._first_refs = self.git.refs()
        self._first_stamps = self._stamps()

    def is_untouched(self) -> bool:
        """Cheap, and may be wrong only by saying no."""
        if self.is_stirred():
            return False
        with ThreadPoolExecutor() as pool:
            answers = pool.map(lambda question: self.git.run(*question)[:2], _SURVEY)
            return self.git.refs() == self._first_refs and all(it == (0, "") for it in answers)

    def is_stirred(self) -> bool:
        """Whether anyone has moved HEAD, or written the index or the settings, since `mark`."""
        return self._first_stamps != self._stamps()

    def restore_origin(self) -> None:
        """A command may have pointed it at a fork, where nobody would look for the work."""
        configs = (self._given_config, self.git_folder / "config")
        urls = ("--get-regexp", r"^remote\.origin\.(push)?url$")
        if len({self.git.run("config", f"--file={it}", *urls).out for it in configs}) > 1:
            shutil.copyfile(*configs)

    def author(self) -> Git:
        """Git with somebody to commit as, even where nobody has been named."""
        stand_ins = {
            f"GIT_{role}_{part.upper()}": value
            for part, value in _STAND_IN.items()
            if not self.git.ask("config", f"user.{part}")
            for role in ("AUTHOR", "COMMITTER")
        }
        return self.git.using({k: v for k, v in stand_ins.items() if not os.environ.get(k)})

    def is_shallow(self) -> bool:
        return (self.git_folder / "shallow").exists()

    def is_damaged(self) -> bool:
        return self.git.run("fsck", "--connectivity-only", "--no-dangling").code != 0

    def abandon(self) -> Path:
        """The next reset starts afresh. Return where the files are, which may be the only copy."""
        self._first_config.unlink(missing_ok=True)
        kept = self.folder.with_name(f"{self.folder.name}.{time.time_ns()}")
        return self.folder.rename(kept) if self.folder.exists() else self.folder

    def _update_files(self, old: str, new: str) -> bool:
        """Return False if a whole checkout would be better."""
        diff = self.git.fields("diff-tree", "-r", old, new)
        modes, changed = diff[::2], diff[1::2]
        leaves_untracked = any(_SUBMODULE_MODE in it for it in modes) or any(
            Path(it).name == ".gitignore" for it in changed
        )
        if leaves_untracked or len(changed) > _FEW_FILES:
            return False
        if changed:
            paths = (f":(literal){it}" for it in changed)
            return self.git.run("restore", "-SW", f"--source={new}", "--", *paths).code == 0
        if (self.git_folder / "index").stat().st_mtime < self._checked_out_at + 1:
            # Until it has a later index, git reads every file of that second again and again.
            self.git("update-index", "--force-write-index")
        return True

    def _create(self) -> None:
        self.abandon()
        self.folder.mkdir(parents=True)
        source = self.source
        self.git("init", "--quiet", "--template=", f"--object-format={source.object_format}")
        refs = source.git.refs()
        for name in ("objects", "lfs/objects"):
            if (shared := source.git_folder / name).exists():
                shutil.copytree(
                    shared,
                    self.git_folder / name,
                    ignore=shutil.ignore_patterns("tmp_*", "*.lock"),
                    copy_function=_link_or_copy,
                    dirs_exist_ok=True,
                )
        self._copy_in("shallow")
        self.git.set_refs({k: v for k, v in refs.items() if k.startswith("refs/remotes/origin/")})
        self.git("pack-refs", "--all")
        self._first_refs = None
        shutil.copy(self.git_folder / "config", self._first_config)

    def _configure(self, habits: Habits) -> None:
        others = [it for it in habits.settings if it[0] != _HOOKS]
        settings = _config_text([*others, *_OWN_SETTINGS, *self._hook_settings(habits)])
        self._given_config.write_bytes(self._first_config.read_bytes() + settings)
        shutil.copyfile(self._given_config, self.git_folder / "config")
        (self.git_folder / "info").mkdir()
        for name in _SHARED_FILES:
            self._copy_in(name)

    def _hook_settings(self, habits: Habits) -> list[Setting]:
        """With one path, since a setup's `git config` fails on a key that has several."""
        in_force = (_HOOKS, str(habits.hooks))
        if not (habits.hooks / "pre-push").exists():
            return [in_force]
        # It may be the guard. Included last, it outranks any path that a setup sets, as husky does.
        (self.git_folder / "hooks.config").write_bytes(_config_text([in_force]))
        relayed_to = next((it for it in habits.settings if it[0] == _HOOKS), in_force)
        return [relayed_to, ("include.path", "hooks.config")]

    def _copy_in(self, name: str) -> None:
        if (original := self.source.git_folder / name).exists():
            shutil.copyfile(original, self.git_folder / name)

    def _restore_refs(self) -> None:
        """Tags that it did not make are spared, when we know which those are, to save a fetch."""
        first, self._first_refs = self._first_refs or {}, None
        self.git.set_refs(
            {
                name: None
                for name, commit in self.git.refs().items()
                if not name.startswith((KEPT, "refs/remotes/origin/"))
                and not (name.startswith("refs/tags/") and first.get(name) == commit)
            }
        )

    def _stamps(self) -> list[tuple[int, int, int]]:
        files = (self.git_folder / name for name in ("index", "HEAD", "logs/HEAD", "config"))
        stats = (file.stat() for file in files if file.exists())
        return [(it.st_ino, it.st_mtime_ns, it.st_size) for it in stats]


def hidden_paths(git: Git) -> list[str]:
    """Those marked assume-unchanged or skip-worktree, whose edits git overlooks."""
    return [it[2:] for it in git.fields("ls-files", "-v") if it[0].islower() or it[0] == "S"]


def _config_text(settings: Iterable[Setting]) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'

    lines = []
    for key, value in settings:
        heading, _, name = key.rpartition(".")
        section, dot, part = heading.partition(".")
        lines.append(
            f"[{section}{f' {quoted(part)}' if dot else ''}]\n\t{name} = {quoted(value)}\n"
        )
    return os.fsencode("".join(lines))


def _link_or_copy(original: str, copy: str) -> None:
    try:
        os.link(original, copy)
    except OSError:  # another file system, or another user's file
        shutil.copy2(original, copy)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
