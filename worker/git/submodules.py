"""Submodules, checked out as the commit has them."""

from onelane.worker.git.command import Git, GitFailed
from onelane.worker.git.source import SourceCheckout

GITLINK = "160000"
BEGAN = "refs/onelane/began"  # in each, the commit that the run found it at

_UPDATE = ("submodule", "--quiet", "update", "--init", "--recursive", "--force")
_FORGET = (
    'rm -rf "$(git rev-parse --git-path rebase-merge)" "$(git rev-parse --git-path rebase-apply)"'
    " && git reset --quiet --hard && git clean -ffdq && git update-ref -d refs/stash"
    f" && git update-ref {BEGAN} HEAD"
)


def declared(git: Git) -> list[str]:
    if not (git.folder / ".gitmodules").is_file():
        return []
    found = git.ask("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return [entry.partition("\n")[2] for entry in (found or "").split("\0")[:-1]]


def present(git: Git) -> list[str]:
    return [path for path in declared(git) if (git.folder / path / ".git").exists()]


def update(git: Git, source: SourceCheckout) -> list[str]:
    """Return notes. One that the user's own checkout does without may be left empty."""
    if not (paths := declared(git)):
        return []
    for lock in git.path_of("modules").rglob("index.lock"):
        lock.unlink()
    notes = []
    for path in paths:
        is_used = (source.folder / path / ".git").exists()
        # One that the user has is wanted whatever its `update` says, and even from a local path.
        options = ("-c", "protocol.file.allow=always", *_UPDATE, "--checkout")
        try:
            git(*(options if is_used else _UPDATE), "--", f":(literal){path}")
        except GitFailed as why:
            if is_used or (git.folder / path / ".git").exists():
                raise
            notes.append(f"The submodule {path} is empty, since {why}")
    git("submodule", "--quiet", "foreach", "--recursive", _FORGET)
    return notes
