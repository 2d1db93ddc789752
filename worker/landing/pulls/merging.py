"""The step that cannot be taken back."""

from onelane.common.github.client import GitHubFailed
from onelane.worker.landing.change import Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pulls import wording
from onelane.worker.landing.pulls.follower import Follower, Step
from onelane.worker.landing.pulls.payloads import Proposal
from onelane.worker.landing.pulls.steps import Waiting, WaitsFor
from onelane.worker.landing.pulls.target import PullTarget
from onelane.worker.runner.clock import now


def merge(target: PullTarget, held: HeldLeases, follower: Follower, pull: Proposal) -> Step:
    """Merge this head and no other, or queue it, if the hub allows."""
    change, api = follower.change, target.api
    methods = [it for it in target.rules.methods if it not in target.refused_methods]
    if not (methods or target.rules.has_queue):
        return _no_method(target, follower)
    api.await_write_turn()
    deadline = held.begin([change], pull.head.sha)
    if deadline is None or now() >= deadline:
        return Waiting(WaitsFor.THE_HUB, "the hub to allow the merge")
    follower.may_have_merged = True
    if target.rules.has_queue:
        follower.is_queued = True
        api.enqueue(pull)
        follower.note_enqueued()
        return Waiting(WaitsFor.THE_QUEUE, "GitHub's merge queue")
    title = f"{wording.title_of(change, target.settings.secrets)} (#{pull.number})"
    try:
        api.merge(pull, methods[0], title, wording.trailers(change.name, follower.approved))
    except GitHubFailed as failure:
        if failure.status == 405 and "are not allowed" in str(failure):
            target.refused_methods.add(methods[0])  # these credentials are not shown the setting
        raise
    return follower.look()


def _no_method(target: PullTarget, follower: Follower) -> Conclusion:
    target.refused_methods.clear()
    return follower.ask(
        f"cannot be merged: the repository's settings and the rules of {target.name} have no "
        "merge method in common"
    )
