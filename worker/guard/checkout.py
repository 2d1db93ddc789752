"""Whether an act lands on main, as far as the checkout can tell."""

from fnmatch import fnmatchcase

from onelane.worker.git.queries import output
from onelane.worker.guard.intents import CURRENT, EVERY, UPSTREAM, Act, Intent
from onelane.worker.guard.script import ShellState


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


def _number_in(reference: str) -> int | None:
    digits = reference.rpartition("/pull/")[2].lstrip("#")
    return int(digits) if digits.isdecimal() else None


def _branch(name: str, place: ShellState) -> str:
    if name not in (CURRENT, UPSTREAM):
        return name
    current = place.branch or output(place.folder, "git", "branch", "--show-current")
    if name == UPSTREAM:
        follows = output(place.folder, "git", "config", "push.default") in ("upstream", "tracking")
        if follows and (to := output(place.folder, "git", "config", f"branch.{current}.merge")):
            return to.removeprefix("refs/heads/")
    return current
