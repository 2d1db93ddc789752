"""What `onelane up` chose for a checkout, so that every command run there agrees with it.

It is kept under `.git`, where no clone or pull can put anything.
"""

from pathlib import Path
from typing import Literal

Choice = Literal["hub", "project", "project-url", "verify", "setup", "guard"]

FOLDER = "onelane-up"


def recall(choice: Choice) -> str | None:
    try:
        return path_of(choice).read_text("utf-8", "surrogateescape").strip() or None
    except (FileNotFoundError, NotADirectoryError):
        return None


def keep(choice: Choice, value: str | None) -> None:
    from onelane.common import atomic

    if value is None:
        path_of(choice).unlink(missing_ok=True)
    else:
        atomic.write(path_of(choice), f"{value}\n".encode(errors="surrogateescape"))


def path_of(choice: Choice) -> Path:
    """Raises `FileNotFoundError` outside a checkout. Asking git would slow the guard."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (git := folder / ".git").is_file():  # a linked worktree's, or a submodule's
            git = folder / git.read_text("utf-8", "surrogateescape").partition(":")[2].strip()
            if (common := git / "commondir").is_file():
                git /= common.read_text("utf-8", "surrogateescape").strip()
        if git.is_dir():
            return git / FOLDER / choice
    raise FileNotFoundError(f"{here} is not in a git checkout")
