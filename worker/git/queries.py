"""Questions about a checkout."""

import subprocess
from pathlib import Path

_USUAL_NAMES = ("main", "master")
_TIMEOUT_SECONDS = 5


def main_names(folder: Path, given: str | None) -> tuple[str, ...]:
    if given:
        return (given,)
    default = output(folder, "git", "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    name = default.removeprefix("origin/")
    # It dates from the clone, and the commonest rename is from master to main.
    return (name,) if name not in ("", "master") else _USUAL_NAMES


def repository(folder: Path) -> str | None:
    """origin's `owner/name`."""
    return repository_at(output(folder, "git", "remote", "get-url", "origin"))


def repository_at(url: str) -> str | None:
    url = url.rstrip("/").removesuffix(".git")
    return "/".join(url.replace(":", "/").split("/")[-2:]) or None


def is_in_a_checkout(folder: Path) -> bool:
    """Whether or not git can use it."""
    return any((it / ".git").exists() for it in (folder, *folder.parents))


def output(folder: Path, *command: str) -> str:
    """What a question to git or gh printed. It is empty when there is no answer."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""
