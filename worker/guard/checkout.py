"""Whether an act lands on main, as far as the checkout can tell."""

import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

from onelane.worker.guard.intents import CURRENT, EVERY, UPSTREAM, Act, Intent
from onelane.worker.guard.script import Place

_USUAL_NAMES = ("main", "master")
_PATIENCE_SECONDS = 5


def main_names(folder: Path, given: str | None) -> tuple[str, ...]:
    if given:
        return (given,)
    default = output(folder, "git", "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    return (default.removeprefix("origin/"),) if default else _USUAL_NAMES


def repository(folder: Path) -> str | None:
    """origin's `owner/name`."""
    url = output(folder, "git", "remote", "get-url", "origin").rstrip("/").removesuffix(".git")
    return "/".join(url.replace(":", "/").split("/")[-2:]) or None


def may_land_on_main(intent: Intent, mains: tuple[str, ...]) -> bool:
    match intent.act:
        case Act.PUSH:
            branches = [_branch(name, intent.place) for name in intent.branches]
            return any(fnmatchcase(main, branch) for main in mains for branch in branches)
        case Act.MERGE_BRANCH:
            catching_up = {
                f"{remote}/{main}" for remote in ("origin", "upstream") for main in mains
            }
            others = set(intent.branches) - catching_up - {"@{u}", "@{upstream}"}
            return bool(others) and _branch(CURRENT, intent.place) in mains
        case _:
            return intent.act in (Act.MERGE_PR, Act.UNKNOWN)


def pull_request(intent: Intent) -> tuple[int | None, str | None]:
    """Its number and its base branch, where they can be found. This asks GitHub, through `gh`."""
    if intent.pr == EVERY:
        return None, None
    which = [intent.pr] if intent.pr else []
    where = ["--repo", intent.repository] if intent.repository else []
    fields = ["--json", "number,baseRefName", "--jq", r'"\(.number) \(.baseRefName)"']
    match output(intent.place.folder, "gh", "pr", "view", *which, *where, *fields).split():
        case [found, base]:
            return _number_in(found), base
    return _number_in(intent.pr or ""), None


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
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def _number_in(reference: str) -> int | None:
    digits = reference.rpartition("/pull/")[2].lstrip("#")
    return int(digits) if digits.isdecimal() else None


def _branch(name: str, place: Place) -> str:
    if name not in (CURRENT, UPSTREAM):
        return name
    current = place.branch or output(place.folder, "git", "branch", "--show-current")
    if name == UPSTREAM:
        follows = output(place.folder, "git", "config", "push.default") in ("upstream", "tracking")
        if follows and (to := output(place.folder, "git", "config", f"branch.{current}.merge")):
            return to.removeprefix("refs/heads/")
    return current
