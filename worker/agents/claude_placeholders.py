"""On Linux, Claude's sandbox protects some names by putting an empty file at each of them.

They last as long as a command does. Unless hidden, they break the agent's `git add -A`, and are
taken for its work by a checkpoint, or when it is stopped.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import lexists
from pathlib import Path

_IN_CLAUDES_FOLDER = (
    *("agents", "commands", "hooks", "output-styles", "routines", "skills", "workflows"),
    *("launch.json", "loop.md", "scheduled_tasks.json", "settings.json", "settings.local.json"),
)
_NAMES = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"),
    *(".gitconfig", ".gitmodules", ".idea", ".vscode", ".mcp.json"),
    *(f".claude/{it}" for it in _IN_CLAUDES_FOLDER),
)


@contextmanager
def hidden(folder: Path) -> Iterator[None]:
    """Only meanwhile, so that a real file with such a name is saved."""
    exclude = folder / ".git/info/exclude"
    if not exclude.is_file():
        yield
        return
    absent = [it for it in _NAMES if not lexists(folder / it)]
    patterns = "".join(f"\n/{it}" for it in absent).encode() + b"\n"
    with exclude.open("ab") as file:
        file.write(patterns)
    try:
        yield
    finally:
        for path in (folder / it for it in absent):
            if path.is_file() and not path.stat().st_size:
                path.unlink()
        with suppress(FileNotFoundError):
            exclude.write_bytes(exclude.read_bytes().replace(patterns, b"", 1))
