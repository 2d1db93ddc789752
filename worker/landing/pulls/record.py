"""Which pull request is a change's, and what it means if that is no longer open.

Nothing is kept on the lander's machine. GitHub knows a branch's pull requests, and the task's
history knows what has been reported, so a lander that was killed leaves nothing to recover.
"""

from onelane.worker.client.hub import Answer
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.pulls.payloads import Proposal
from onelane.worker.landing.pulls.steps import Waiting, WaitsFor
from onelane.worker.landing.pulls.target import PullTarget
from onelane.worker.landing.pulls.wording import WITHDRAWN
from onelane.worker.runner.verdict import RunOutcome

HEARD = "heard"  # in evidence: what on GitHub a result has dealt with


def heard(change: Change) -> set[str]:
    data = (it.get("data") or {} for it in _evidence(change))
    return {key for it in data if isinstance(it.get(HEARD), list) for key in map(str, it[HEARD])}


def find(target: PullTarget, change: Change, approved: str) -> Proposal | None:
    # The survey's list finds it even if the repository's owner has been renamed.
    found = target.api.pulls_from(change.branch) or target.listed.values()
    pulls = [it for it in found if it.head.ref == change.branch and it.head.repo == it.base.repo]
    if live := [it for it in pulls if it.is_open]:
        return min(live, key=lambda it: it.base.ref != target.name)
    if not pulls or _closing(last := pulls[0]) in heard(change) or WITHDRAWN in (last.body or ""):
        return None
    if (
        last.merged_at
        and last.merge_commit_sha
        and target.precedes(last.merge_commit_sha, approved)
    ):
        return None  # as after a revert, when the work may be only a part of what merged
    if target.holds(last.head.sha, approved):
        return last
    # Work that came after a merge needs a pull request of its own. A refusal covers rework too.
    is_ours = any(it.get("pr") == last.number for it in _evidence(change))
    return last if is_ours and not last.merged_at else None


def ending(
    target: PullTarget, change: Change, approved: str, pull: Proposal
) -> Conclusion | Waiting:
    """GitHub's word that it merged is not enough: the commit must be in the branch on origin."""
    target.fetch()
    number, landed = pull.number, pull.merge_commit_sha
    if pull.merged_at and pull.base.ref == target.name and target.holds(pull.head.sha, approved):
        if landed and target.is_in(landed):
            notes = f"Landed on {target.name} as {landed[:9]}, by {pull.html_url}."
            return Conclusion(RunOutcome.COMPLETED, notes, approved, number, {"landed": landed})
        if not target.holds(target.tip, approved):
            return Waiting(WaitsFor.A_MOMENT, f"its merge to appear in {target.name} on origin")
    if target.holds(target.tip, approved):
        return already_landed(target, approved)._replace(pr=number)
    how = "merged, but not with the approved commit in " + target.name
    notes = (
        f"{pull.html_url} was {how if pull.merged_at else 'closed without being merged'}. "
        f"`onelane task retry {change.task['task_id']}` opens another."
    )
    return Conclusion(RunOutcome.FAILED, notes, None, number, {HEARD: [_closing(pull)]}, final=True)


def already_landed(target: PullTarget, approved: str) -> Conclusion:
    notes = f"It is already in {target.name}."
    return Conclusion(RunOutcome.COMPLETED, notes, approved, evidence={"landed": target.tip})


def _closing(pull: Proposal) -> str:
    return f"closing {pull.number}"


def _evidence(change: Change) -> list[Answer]:
    """Only what landers have left: an author must not be able to mark a comment as heard."""
    attempts = (it for it in change.task["history"] if it.get("stage") == "integrate")
    return [it["evidence"] for it in attempts if it.get("evidence")]
