"""Keeping secrets, and the files that were copied in, out of every commit that is pushed.

# Secrets in commits

Before each push, new commits are checked for the files that `.worktreeinclude` copied in, exact
copies of them, private keys and well-known tokens. A copied file, or a secret that a later commit
removed, is squashed away. A secret in the final files fails the attempt, and the other files are
pushed. The original stays in the slot. The check does not read files over 20 MB or in Git LFS, and
cannot stop a push that the command makes itself.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from onelane.common.redaction import first_secret, redacted
from onelane.worker.git import history, snapshot
from onelane.worker.git.command import Git
from onelane.worker.git.snapshot import FileChange

_LARGEST_SCANNED = 20_000_000
_BATCH_BYTES = 50_000_000
_LINE_OF_A_KEY = re.compile(r"[A-Za-z0-9+/=]{16,}")


class Screened(NamedTuple):
    commit: str
    secrets: dict[str, str]  # the files whose edits were left out, and what each holds


def screened(git: Git, commit: str, public: Sequence[str], withheld: Mapping[str, str]) -> Screened:
    """`commit` if what it adds to `public` is fit to push, or else one squashed commit that is.

    `withheld` has the files that were copied in, each with the hash that would betray a copy of it.
    """
    walk = "\n".join([commit, *(f"^{it}" for it in public), ""])
    listed = git.lines("rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=walk)
    if not (new := [it for it in listed if not it.startswith("-")]):
        return Screened(commit, {})
    edges = [it[1:] for it in listed if it.startswith("-")]
    parents = git.lines("merge-base", "--independent", *edges) if edges else []
    commits = "\n".join([*new, ""])
    # With -c, a merge shows only what it has that none of its parents has.
    changes = snapshot.changes(git, "--stdin", "--no-commit-id", "--root", "-c", stdin=commits)
    messages = git("log", "--no-walk", "--reverse", "--format=%B", "--stdin", stdin=commits)
    unfit = {it.path for it in changes if it.path in withheld and int(it.new_entry[:6])}
    unfit.update(_secrets(git, changes, parents, withheld))
    if not unfit and not first_secret(messages):
        return Screened(commit, {})

    before = parents[0] if parents else git("mktree")
    final = [it for it in snapshot.changes(git, before, commit) if it.path in unfit]
    secrets = _secrets(git, [it for it in final if it.path not in withheld], parents, withheld)
    undone = [it for it in final if it.path in withheld or it.path in secrets]
    tree = snapshot.without(git, commit, undone)
    if len(parents) == 1 and tree == history.tree_of(git, before):
        return Screened(before, secrets)
    return Screened(history.commit_tree(git, tree, parents, redacted(messages)), secrets)


def _secrets(
    git: Git, changes: list[FileChange], parents: list[str], withheld: Mapping[str, str]
) -> dict[str, str]:
    files = [(it.path, it.new_entry[7:]) for it in changes if it.new_entry.startswith("100")]
    kinds = {
        blob: kind
        for blob, text in _contents(git, {blob for _, blob in files})
        if first_secret(text) and (kind := first_secret(_unpublished(git, text, parents)))
    }
    kinds |= {blob: f"a copy of {path}" for path, blob in withheld.items()}
    return {path: kinds[blob] for path, blob in files if blob in kinds}


def _unpublished(git: Git, text: str, parents: list[str]) -> str:
    """Less the lines that the repository already has, as it may in a test's fixture."""
    lines = [it.strip() for it in re.split(r"[\r\n\0]+", text)]
    suspects = [it for it in lines if _LINE_OF_A_KEY.fullmatch(it) or first_secret(it)]
    if not (parents and suspects):
        return text
    search = ("grep", "-hoaF", "--no-color", "--no-line-number", "--no-column", "-f", "-")
    known = set((git.ask(*search, *parents, stdin="\n".join(suspects)) or "").split("\n"))
    return "\n".join(it for it in lines if it not in known)


def _contents(git: Git, blobs: set[str]) -> Iterator[tuple[str, str]]:
    """In batches, so that neither many files nor large ones are a burden."""
    asked = "".join(f"{blob}\n" for blob in blobs)
    batches: list[list[str]] = [[]]
    total = 0
    for blob, _, size in map(str.split, git.lines("cat-file", "--batch-check", stdin=asked)):
        if int(size) <= _LARGEST_SCANNED:
            if (total := total + int(size)) > _BATCH_BYTES:
                batches.append([])
                total = int(size)
            batches[-1].append(blob)
    for batch in filter(None, batches):
        printed = git("cat-file", "--batch=%(objectname)", stdin="\n".join([*batch, ""]))
        start = 0
        for blob, following in zip(batch, [*batch[1:], None], strict=True):
            end = printed.index(f"\n{following}\n", start) if following else len(printed)
            yield blob, printed[start:end]
            start = end
