"""A working tree as a commit, made without touching its files, index or refs."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from onelane.worker.git import history, submodules
from onelane.worker.git.clone import hidden_paths
from onelane.worker.git.command import Git, terminated


class FileChange(NamedTuple):
    path: str
    old_entry: str  # `MODE HASH`
    new_entry: str


def changes(git: Git, *arguments: str, stdin: str = "") -> list[FileChange]:
    """What `diff-tree` finds."""
    fields = git("diff-tree", "-r", "-z", "--raw", *arguments, stdin=stdin).split("\0")
    found = []
    for summary, path in zip(fields[:-1:2], fields[1::2], strict=True):
        *words, _ = summary.lstrip(":").split()
        modes, hashes = words[: len(words) // 2], words[len(words) // 2 :]
        found.append(FileChange(path, f"{modes[0]} {hashes[0]}", f"{modes[-1]} {hashes[-1]}"))
    return found


def without(git: Git, tree: str, undone: list[FileChange]) -> str:
    with scratch_index(git) as (scratch, _):
        scratch("read-tree", tree)
        set_entries(scratch, {it.path: it.old_entry for it in undone})
        return scratch("write-tree")


def entries(git: Git) -> dict[str, str]:
    """The index: for each path, `MODE HASH STAGE`."""
    listed = (it.partition("\t") for it in git.fields("ls-files", "--stage"))
    return {path: entry for entry, _, path in listed}


@contextmanager
def scratch_index(git: Git) -> Iterator[tuple[Git, Path]]:
    with TemporaryDirectory(prefix="onelane-") as folder:
        index = Path(folder, "index")
        yield git.using({"GIT_INDEX_FILE": str(index)}), index


def set_entries(git: Git, wanted: Mapping[str, str]) -> None:
    """Each is `MODE HASH`, where a mode of 0 removes the path."""
    if wanted:
        lines = terminated(f"{entry}\t{path}" for path, entry in wanted.items())
        git("update-index", "-z", "--index-info", stdin=lines)


def working_tree(git: Git, withheld: Collection[str], links: Mapping[str, str]) -> str:
    """The tree of every file that is not ignored or withheld, with submodules at `links`."""
    with scratch_index(git) as (scratch, index):
        if (original := git.path_of("index")).exists():
            shutil.copy2(original, index)  # with its time, by which git knows what to read again
        if hidden := [it for it in hidden_paths(scratch) if (git.folder / it).exists()]:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                scratch("update-index", flag, "-z", "--stdin", stdin=terminated(hidden))
        _open_nested_repositories(scratch)
        scratch("add", "--all", "--sparse")
        if withheld:
            scratch("update-index", "--force-remove", "-z", "--stdin", stdin=terminated(withheld))
        set_entries(scratch, {path: f"{submodules.GITLINK} {it}" for path, it in links.items()})
        return scratch("write-tree")


def committed(git: Git, tree: str, parents: list[str], message: str) -> str:
    """The first parent itself, if this would add nothing to it."""
    if len(parents) == 1 and history.tree_of(git, parents[0]) == tree:
        return parents[0]
    return history.commit_tree(git, tree, parents, message)


def stash_as_commit(git: Git, stash: str) -> str:
    """A stash keeps new files in a third parent, where nobody would look for them."""
    with scratch_index(git) as (scratch, _):
        scratch("read-tree", stash, *filter(None, [git.commit_at(f"{stash}^3")]))
        tree = scratch("write-tree")
    return history.commit_tree(git, tree, [f"{stash}^"], git("log", "-1", "--format=%s", stash))


def _open_nested_repositories(git: Git) -> None:
    """Have their files added, and not a link to a commit that nobody else can fetch.

    git walks into any folder under which its index has an entry, so each is given one, which
    `add` then drops because there is no such file.
    """
    declared = submodules.declared(git)
    links = [
        path
        for path, entry in entries(git).items()
        if entry.startswith(submodules.GITLINK) and (git.folder / path / ".git").exists()
    ]
    nested = [f"{path}/" for path in links if path not in declared]
    while nested := nested + [
        path
        for path in git.fields("ls-files", "--others", "--exclude-standard")
        if path.endswith("/") and path[:-1] not in declared
    ]:
        nothing = git("hash-object", "-w", "--stdin")
        set_entries(git, {f"{path}.onelane-placeholder": f"100644 {nothing}" for path in nested})
        nested = []
