"""Which repository and which branches an act would change, as far as the checkout can tell."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from onelane.worker.git import queries
from onelane.worker.guard.acts import CURRENT, EVERY, UPSTREAM, Act, Intent, as_patterns
from onelane.worker.guard.script import ShellState

_USUAL_REMOTES = ("origin", "upstream")


def git(place: ShellState, *question: str) -> str:
    return queries.output(place.folder, "git", *place.git_options, *question)


def is_about(intent: Intent, home: Path, watched: str | None) -> bool:
    """Whether it concerns the repository of the checkout `home`. In doubt, it does."""
    remotes = _remotes(ShellState(home))
    every = {it for names in remotes.values() for it in names}
    usual = {it for remote in _USUAL_REMOTES for it in remotes.get(remote, ())}
    ours = {watched.lower()} if watched else set()
    if ours.isdisjoint(every):  # otherwise the other remotes are forks and mirrors
        ours |= usual or every
    theirs = _repositories(intent)
    return not ours or theirs is None or not ours.isdisjoint(theirs)


def may_land_on_main(intent: Intent, mains: Sequence[str]) -> bool:
    match intent.act:
        case Act.PUSH | Act.OPEN_PR:
            branches = [it for name in intent.branches for it in _destinations(name, intent)]
            return any(fnmatchcase(main, branch) for main in mains for branch in branches)
        case Act.MERGE_BRANCH:
            is_on_main = any(it in mains for it in _current(intent.place))
            return is_on_main and not all(
                _is_on_origins_main(it, intent.place, mains) for it in intent.branches
            )
        case _:
            return True


def default_branch(home: Path) -> str | None:
    """As origin has it now: `origin/HEAD` is only what it was at the clone."""
    question = ("git", "ls-remote", "--symref", "origin", "HEAD")
    listing = queries.output(home, "env", "GIT_TERMINAL_PROMPT=0", *question)
    return found[1] if (found := re.match(r"ref: refs/heads/(\S+)", listing)) else None


def pull_request(intent: Intent) -> tuple[int | None, str | None]:
    """Its number and its base branch, where they can be found. This asks GitHub, through `gh`."""
    if intent.pr == EVERY:
        return None, None
    which = [intent.pr] if intent.pr else []
    where = ["--repo", intent.repository] if intent.repository else []
    fields = ["--json", "number,baseRefName", "--jq", r'"\(.number) \(.baseRefName)"']
    match queries.output(intent.place.folder, "gh", "pr", "view", *which, *where, *fields).split():
        case [found, base]:
            return _number_in(found), base
    return _number_in(intent.pr or ""), None


def _number_in(reference: str) -> int | None:
    digits = reference.rpartition("/pull/")[2].lstrip("#")
    return int(digits) if digits.isdecimal() else None


def _repositories(intent: Intent) -> set[str] | None:
    """Those that it may change, or None if that cannot be told."""
    place, named = intent.place, intent.repository or intent.remote
    if named and re.search(r"[$`{]", named):
        return None
    if intent.repository:
        return {_name(f"github:{intent.repository}", place)}
    if named and ":" in named:
        return {_name(named, place)}
    if place.is_lost or not place.folder.is_dir():
        return None
    remotes = _remotes(place)
    if intent.act is Act.PUSH and (named or UPSTREAM in intent.branches):
        remote = named or _push_remote(place)
        is_path = "/" in remote or (place.folder / remote).exists()
        return remotes.get(remote) or ({_name(remote, place)} if is_path else None)
    every = {it for names in remotes.values() for it in names}
    return every if git(place, "rev-parse", "--git-dir") else None


def _remotes(place: ShellState) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for remote, url in re.findall(r"(?m)^(.+)\t(.+) \(push\)", git(place, "remote", "-v")):
        found.setdefault(remote, set()).add(_name(url, place))
    return found


def _name(url: str, place: ShellState) -> str:
    """`owner/name` alone, since one repository has many addresses."""
    address = url if ":" in url else os.path.realpath(place.folder / url)
    return (queries.repository_at(address) or "").lower()


def _push_remote(place: ShellState) -> str:
    branch = f"branch.{_current(place)[0]}"
    settings = f"{branch}.pushRemote", "remote.pushDefault", f"{branch}.remote"
    return next(filter(None, (git(place, "config", it) for it in settings)), "origin")


def _current(place: ShellState) -> list[str]:
    if place.branch:
        return as_patterns(place.branch)
    if place.is_lost or not place.folder.is_dir():
        return [EVERY]
    return [git(place, "branch", "--show-current")]


def _destinations(name: str, intent: Intent) -> list[str]:
    place = intent.place
    if name != UPSTREAM:
        return _current(place) if name == CURRENT else [name]
    remote, current = f"remote.{intent.remote or _push_remote(place)}", _current(place)
    if refspecs := git(place, "config", "--get-all", f"{remote}.push").split():
        names = [it.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for it in refspecs]
        return [it for name in names for it in (current if name == CURRENT else [name or EVERY])]
    style = git(place, "config", "push.default")
    if style == "matching" or git(place, "config", "--bool", f"{remote}.mirror") == "true":
        return [EVERY]
    if style in ("upstream", "tracking"):
        followed = git(place, "config", f"branch.{current[0]}.merge") or place.started_from or ""
        return [re.sub(r"^(?:refs/heads|origin)/", "", followed)] if followed else current
    return current


def _is_on_origins_main(source: str, place: ShellState, mains: Sequence[str]) -> bool:
    """Merging such a commit only catches up."""
    tips = [f"{remote}/{main}" for remote in _USUAL_REMOTES for main in mains]
    if source in (*tips, "@{u}", "@{upstream}"):
        return True
    return any(git(place, "rev-list", "--count", f"{tip}..{source}", "--") == "0" for tip in tips)
