"""What an agent's program writes in its folder for itself, which is never the task's work."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os.path import lexists
from pathlib import Path

from onelane.worker.git.queries import output

_IN_CLAUDES_FOLDER = (
    *("agents", "commands", "hooks", "output-styles", "routines", "skills", "workflows"),
    *("launch.json", "loop.md", "scheduled_tasks.json", "settings.json", "settings.local.json"),
)
_CLAUDES_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"),
    *(".gitconfig", ".gitmodules", ".idea", ".vscode", ".mcp.json"),
    *(f".claude/{it}" for it in _IN_CLAUDES_FOLDER),
)
_OPENCODES_PACKAGES = tuple(
    f".opencode/{it}" for it in ("package.json", "package-lock.json", "bun.lock", "node_modules")
)
_OPENCODES_SETTINGS = tuple(
    f"{folder}opencode.{kind}" for folder in ("", ".opencode/") for kind in ("json", "jsonc")
)
_WITH_SCHEMA = b'{\n  "$schema": "https://opencode.ai/config.json",'


@contextmanager
def of_claude(folder: Path) -> Iterator[None]:
    """On Linux, its sandbox protects some names with empty files, for as long as a command runs.

    Unless hidden, they break the agent's `git add -A`, and a checkpoint takes them for its work.
    """
    with _hidden(folder, _CLAUDES_PLACEHOLDERS) as new:
        try:
            yield
        finally:
            for path in (folder / it for it in new):
                if path.is_file() and not path.stat().st_size:
                    path.unlink()


@contextmanager
def of_opencode(folder: Path) -> Iterator[Mapping[Path, bytes]]:
    """As it starts, it adds a `$schema` to each file of settings, and installs its packages.

    Yield those files as they were, for a caller that knows when it has finished starting.
    """
    originals = _opencodes_files(folder)
    packages = _OPENCODES_PACKAGES if (folder / ".opencode").is_dir() else ()
    new: list[str] = []
    try:
        with _hidden(folder, packages) as new:
            yield originals
    finally:
        for path, now in _opencodes_files(folder).items():
            was = originals.get(path, now)
            if now != was and now == re.sub(rb"^(\xef\xbb\xbf)?\s*\{", _WITH_SCHEMA, was):
                path.write_bytes(was)
        if new:  # they are spared if they are ignored, as they are by the .gitignore that it writes
            output(folder, "git", "clean", "-dfq", "--", *new)


def _opencodes_files(folder: Path) -> dict[Path, bytes]:
    paths = (folder / it for it in (*_OPENCODES_SETTINGS, *_OPENCODES_PACKAGES))
    return {it: it.read_bytes() for it in paths if it.is_file()}


@contextmanager
def _hidden(folder: Path, names: Iterable[str]) -> Iterator[list[str]]:
    """Those that are absent, and only meanwhile, so that a real file with such a name is saved."""
    exclude = folder / ".git/info/exclude"
    absent = [it for it in names if not lexists(folder / it)]
    if not (absent and exclude.is_file()):
        yield []
        return
    patterns = "".join(f"\n/{it}" for it in absent).encode() + b"\n"
    with exclude.open("ab") as file:
        file.write(patterns)
    try:
        yield absent
    finally:
        with suppress(FileNotFoundError):
            exclude.write_bytes(exclude.read_bytes().replace(patterns, b"", 1))
