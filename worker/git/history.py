"""Questions about commits, and merges of them, none of which touches a working tree."""

from typing import NamedTuple

from onelane.worker.git.command import Git

_LANDINGS_TRIED = 200


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return older == newer or git.ask("merge-base", "--is-ancestor", older, newer) is not None


def tree_of(git: Git, commit: str) -> str:
    return git("rev-parse", f"{commit}^{{tree}}")


def is_twin(git: Git, one: str, other: str) -> bool:
    """Whether they have the same files and the same parents."""
    return len(set(git.lines("log", "--no-walk", "--format=%T %P", one, other))) == 1


def commit_tree(git: Git, tree: str, parents: list[str], message: str) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    text = message.replace("\0", "").encode(errors="replace").decode()
    return git("commit-tree", tree, *options, stdin=f"{text.strip()}\n")


def merge(git: Git, ours: str, theirs: str) -> Merge:
    options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
    done = git.run("merge-tree", *options, ours, theirs)
    if done.code not in (0, 1) or not done.out:
        raise git.failure("merge-tree", done)
    tree, *paths = filter(None, done.out.split("\0"))
    return Merge(tree, (paths or ["a renamed folder"]) if done.code else [])


def joined(git: Git, ours: str, theirs: str, message: str) -> str | Merge:
    """A commit that descends from both, or the merge that conflicts."""
    if is_ancestor(git, theirs, ours):
        return ours
    if is_ancestor(git, ours, theirs):
        return theirs
    merged = merge(git, ours, theirs)
    return merged if merged.conflicts else commit_tree(git, merged.tree, [ours, theirs], message)


def contains(git: Git, tip: str, work: str) -> bool:
    """Whether all of the work reached `tip`: by a merge, a fast-forward, a rebase or a squash."""
    if is_ancestor(git, work, tip):
        return True
    if (base := git.ask("merge-base", tip, work)) is None:
        return False
    changed = set(git.fields("diff-tree", "-r", "--name-only", base, work))
    if not changed:  # every tree holds a change of nothing, so look for the commit itself
        identity = "--format=%at %ae %s"
        return git("log", "-1", identity, work) in git.lines("log", identity, f"{base}..{tip}")
    # Later commits may have rewritten its lines, so each that could have brought it is tried too.
    listed = git.lines("rev-list", "--reverse", f"{base}..{tip}")
    touching = _touching(git, listed, changed)[:_LANDINGS_TRIED]
    return any(merge(git, it, work) == (tree_of(git, it), []) for it in (tip, *touching))


def is_replay(git: Git, commit: str, work: str, target: str) -> bool:
    """Whether `commit` is only `work`, cleanly rebased on the target or merged with it."""
    base = git.ask("merge-base", commit, target)
    return base is not None and merge(git, base, work) == (tree_of(git, commit), [])


def _touching(git: Git, commits: list[str], paths: set[str]) -> list[str]:
    listed = git("diff-tree", "--stdin", "-r", "-z", "--name-only", stdin="\n".join([*commits, ""]))
    known, found, current = set(commits), {}, ""
    for word in listed.split("\0"):
        if word in known:
            current = word
        elif word in paths:
            found[current] = True
    return list(found)
