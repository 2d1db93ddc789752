"""What each part is asked to do, in our words or in the repository's own."""

from pathlib import Path

from onelane.worker.git.queries import output
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.verdict import FIXER

_FOLDER = ".onelane/prompts"
_LARGEST_BYTES = 100_000
_USUAL = {
    "author": (
        "Do the task here, following the repository's AGENTS.md or CLAUDE.md if it has one, and "
        "run the tests that bear on it. Deal with every review comment."
    ),
    "review": (
        "Review the change against the task: is it correct, complete, tested and safe? You may "
        "read any file and run tests, but leave the files as you found them: mending is the "
        "author's job. Ask for changes only for what matters, naming the file and the line. "
        "Without a verdict, it is not approved."
    ),
    FIXER: (
        "Main is red, and you own the fix while everyone else waits. Reproduce the failure, and "
        "make the smallest change that mends its cause. Do not disable or weaken a test."
    ),
    "integrate": "Land the approved commit on the target branch of origin.",
    "test": "",
    "publish": "",
    "finalize": "",
}
_HANDED_OVER = "What you leave is committed and passed on for you: do not push or merge."
_FIX_BY_HAND = (
    "Commit the fix on a branch, push it, and open a pull request: until then it is not done. "
    "Run each `git push` and `gh` as a command of its own, or a sandbox may deny it the network."
)


class Duties:
    """Read once, from where the worker starts, so that no task or branch can change them."""

    def __init__(self, folder: Path) -> None:
        top = Path(output(folder, "git", "rev-parse", "--show-toplevel") or folder)
        self._texts = _USUAL | dict(map(_read, sorted((top / _FOLDER).glob("[!.]*.md"))))

    def of(self, role: str | None, *, is_handed_over: bool) -> str:
        """A task with no stage is an author's."""
        role, handing_over = role or "author", ""
        if role in ("author", FIXER) and is_handed_over:
            handing_over = _HANDED_OVER
        elif role == FIXER:
            handing_over = _FIX_BY_HAND
        return f"{self._texts.get(role, '')}\n\n{handing_over}".strip()


def _read(file: Path) -> tuple[str, str]:
    if (role := file.stem.lower()) not in (*_USUAL, "readme"):
        names = ", ".join(f"{it}.md" for it in _USUAL)
        raise CannotWork(f"{file} would never be used. Name it one of: {names}.")
    try:
        if len(saved := file.read_bytes()) > _LARGEST_BYTES:
            raise CannotWork(f"{file} has more than {_LARGEST_BYTES:,} bytes. Shorten it.")
        text = saved.decode("utf-16" if saved[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise CannotWork(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise CannotWork(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    return role, "\n".join(text.splitlines()).strip()
