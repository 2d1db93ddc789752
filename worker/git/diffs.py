"""What a commit would change on its target branch, for whoever approves its landing."""

from pathlib import Path
from typing import Any

from onelane.worker.git.command import Git

_MOST_NAMED = 20
_LONGEST_PATH = 200


def summary(folder: Path, target: str, commit: str) -> dict[str, Any]:
    """Raises `GitFailed` if the two have no common ancestor here, as in a shallow clone."""
    options = ("--numstat", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-relative")
    files = [*map(_file, Git(folder).fields("diff", *options, f"{target}...{commit}", "--"))]
    return {
        "commit": commit,
        "files": len(files),
        "added": sum(added for _, added, _ in files),
        "removed": sum(removed for _, _, removed in files),
        "largest": sorted(files, key=lambda it: -(it[1] + it[2]))[:_MOST_NAMED],
    }


def _file(record: str) -> tuple[str, int, int]:
    """A binary file has a dash for each count, and a path need not be UTF-8."""
    added, removed, path = record.split("\t", 2)
    shown = path.encode(errors="replace").decode()[-_LONGEST_PATH:]
    return shown, int(added.replace("-", "0")), int(removed.replace("-", "0"))
