"""The ignored files, such as `.env`, that `.worktreeinclude` has copied into each worktree."""

import json
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from onelane.worker.git import snapshot
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.command import terminated
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.source import SourceCheckout

_LIST = ".worktreeinclude"
_TELLING_SIZES = range(8, 1_000_000)  # in bytes. Less could be chance, and more is no secret


def listed(source: SourceCheckout) -> list[str]:
    """Those that the list matches and that the checkout ignores."""
    if not (file := source.folder / _LIST).exists():
        return []
    if b"\0" in file.read_bytes():  # git would match nothing, and not say so
        raise CheckoutFault(f"{file} is not UTF-8 text. Save it again as UTF-8.")
    matched = source.git.fields("ls-files", "--others", "--ignored", f"--exclude-from={file}")
    files = terminated(f"./{it}" for it in matched if (source.folder / it).is_file())
    ignored = source.git.ask("check-ignore", "-z", "--stdin", stdin=files) or ""
    return [it.removeprefix("./") for it in ignored.split("\0")[:-1]]


def copy_in(clone: SlotClone, paths: Collection[str]) -> dict[str, str]:
    """Return those that were copied, each with its hash if no file of the branch could share it.

    The branch's own files, and its links, are left alone.
    """
    if not paths:
        return {}
    tracked = snapshot.entries(clone.git)
    copied = [it for it in paths if tracked.keys().isdisjoint([it, *map(str, Path(it).parents)])]
    remove(clone, copied)
    for path in copied:
        (clone.folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(clone.source.folder / path, clone.folder / path)
    hide(clone, copied)
    telling = [it for it in copied if (clone.folder / it).stat().st_size in _TELLING_SIZES]
    quoted = "".join(f"{json.dumps(it, ensure_ascii=False)}\n" for it in telling)
    hashes = zip(
        telling, clone.git.lines("hash-object", "--stdin-paths", stdin=quoted), strict=True
    )
    public = {entry.split()[1] for entry in tracked.values()}
    return dict.fromkeys(copied, "") | {path: it for path, it in hashes if it not in public}


def remove(clone: SlotClone, paths: Iterable[str]) -> None:
    for path in paths:
        for step in (*reversed(Path(path).parents[:-1]), Path(path)):
            if (file := clone.folder / step).is_symlink() or file.is_file():
                file.unlink()


def hide(clone: SlotClone, paths: Iterable[str]) -> None:
    """From the command's own `git add`, whatever the branch's .gitignore says."""
    patterns = "".join(
        "\n/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", it).replace("\n", "?") for it in paths
    )
    with (clone.git_folder / "info/exclude").open("a", errors="surrogateescape") as exclude:
        exclude.write(f"{patterns}\n")
