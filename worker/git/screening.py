"""Keeping secrets, and the files that were copied in, out of every commit that is pushed."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from onelane.common.redaction import first_secret, redacted
from onelane.worker.git import history
from onelane.worker.git.command import Git
from onelane.worker.git.snapshot import scratch_index, set_entries

_LARGEST_SCANNED = 20_000_000
_BATCH_BYTES = 50_000_000


class Screened(NamedTuple):
    commit: str
    secrets: dict[str, str]  # the files whose edits were left out, and what each holds


class Change(NamedTuple):
    path: str
    old_entry: str  # `MODE HASH`
    new_entry: str


def screened(git: Git, commit: str, public: Sequence[str], withheld: Collection[str]) -> Screened:
    """`commit` if what it adds to `public` is fit to push, or else one squashed commit that is."""
    walk = "\n".join([commit, *(f"^{it}" for it in public), ""])
    listed = git.lines("rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=walk)
    if not (new := [it for it in listed if not it.startswith("-")]):
        return Screened(commit, {})
    edges = [it[1:] for it in listed if it.startswith("-")]
    parents = git.lines("merge-base", "--independent", *edges) if edges else []
    commits = "\n".join([*new, ""])
    # With -c, a merge shows only what it has that none of its parents has.
    changes = _changes(git, "--stdin", "--no-commit-id", "--root", "-c", stdin=commits)
    messages = git("log", "--no-walk", "--reverse", "--format=%B", "--stdin", stdin=commits)
    unfit = {it.path for it in changes if it.path in withheld and int(it.new_entry[:6])}
    unfit.update(_secrets(git, changes, parents))
    if not unfit and not first_secret(messages):
        return Screened(commit, {})

    before = parents[0] if parents else git("mktree")
    final = [it for it in _changes(git, before, commit) if it.path in unfit]
    secrets = _secrets(git, [it for it in final if it.path not in withheld], parents)
    with scratch_index(git) as (scratch, _):
        scratch("read-tree", commit)
        undone = [it for it in final if it.path in withheld or it.path in secrets]
        set_entries(scratch, {it.path: it.old_entry for it in undone})
        tree = scratch("write-tree")
    if len(parents) == 1 and tree == history.tree_of(git, before):
        return Screened(before, secrets)
    return Screened(history.commit_tree(git, tree, parents, redacted(messages)), secrets)


def _changes(git: Git, *arguments: str, stdin: str = "") -> list[Change]:
    fields = git("diff-tree", "-r", "-z", "--raw", *arguments, stdin=stdin).split("\0")
    changes = []
    for summary, path in zip(fields[:-1:2], fields[1::2], strict=True):
        *words, _ = summary.lstrip(":").split()
        modes, hashes = words[: len(words) // 2], words[len(words) // 2 :]
        changes.append(Change(path, f"{modes[0]} {hashes[0]}", f"{modes[-1]} {hashes[-1]}"))
    return changes


def _secrets(git: Git, changes: list[Change], parents: list[str]) -> dict[str, str]:
    files = [(it.path, it.new_entry[7:]) for it in changes if it.new_entry.startswith("100")]
    kinds = {
        blob: kind
        for blob, text in _contents(git, {blob for _, blob in files})
        if first_secret(text) and (kind := first_secret(_unpublished(git, text, parents)))
    }
    return {path: kinds[blob] for path, blob in files if blob in kinds}


def _unpublished(git: Git, text: str, parents: list[str]) -> str:
    """Less the lines that the repository already has, as it may in a test's fixture."""
    lines = re.split(r"[\r\n\0]+", text)
    if not parents:
        return text
    search = ("grep", "-h", "-a", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
    found = git.ask(*search, *parents, stdin="\n".join(it for it in lines if len(it) > 16))
    known = {line.strip() for line in (found or "").split("\n")}
    # Every private key starts with the same line, so it is the lines after that which count.
    return "\n".join(it for it in lines if it.strip() not in known or it.startswith("-----"))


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
