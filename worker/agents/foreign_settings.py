"""Project settings can grant permissions and run programs, and a branch can edit them."""

from collections.abc import Iterable
from pathlib import Path


def are_in(worktree: Path, patterns: Iterable[str]) -> bool:
    """Whether it has any that the worker's own checkout does not."""
    for theirs in (it for pattern in patterns for it in worktree.glob(pattern) if it.is_file()):
        ours = theirs.relative_to(worktree)
        if not (ours.is_file() and ours.read_bytes() == theirs.read_bytes()):
            return True
    return False
