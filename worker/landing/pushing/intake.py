"""From a lease to the commit that it is to land, or to the reason why there is none."""

import re
from collections.abc import Iterable

from onelane.worker.git import history
from onelane.worker.git.basis import branches_wanted
from onelane.worker.git.faults import TaskFault
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.pushing import notes
from onelane.worker.landing.pushing.stacker import Patch, Stacker
from onelane.worker.runner.handover import start_of

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def branches_for(changes: Iterable[Change]) -> set[str]:
    """Those to fetch, beside the chains' own."""
    names = set()
    for change in changes:
        try:
            names.update(branches_wanted(start_of(change.task)._replace(prerequisites=()))[1:])
        except TaskFault:
            continue  # `patch_for` finds no such branch, and says so
    return {it for it in names if not it.startswith("onelane/")}


def patch_for(stacker: Stacker, change: Change, branch: str) -> Patch | Conclusion:
    """As of the stacker's last fetch."""
    tips = stacker.tips
    if branch not in tips:
        return notes.impossible(f"The branch {branch} is not on origin. Push it, or edit the task.")
    named = start_of(change.task).earlier_branch or change.branch
    if (commit := change.commit or tips.get(named)) is None or not _COMMIT.fullmatch(commit):
        return notes.impossible(f"No stage left a commit, and {named} is not on origin.")
    landings = stacker.landings(branch)
    if landed := landings.commits.get(commit):
        return notes.landed(commit, branch, landed)
    if not stacker.has(commit):
        return notes.unprepared(
            f"The commit {commit} is not on origin. Push it to {change.branch}, and retry."
        )
    tip = tips.get(change.branch, commit)
    if tip != commit and history.is_ancestor(stacker.git, commit, tip):
        if "review" in change.task["stages"]:
            return notes.overtaken(change, tip)
        commit = tip  # newer work is used, and there is no approval for it to overtake
        if landed := landings.commits.get(commit):
            return notes.landed(commit, branch, landed)
    before = (it for chain, it in change.landed_before.items() if chain in landings.chains)
    return Patch(change.name, commit, change.task["title"], tuple(before))
