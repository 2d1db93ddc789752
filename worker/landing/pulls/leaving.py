"""Tidying up after a change that the lander no longer holds, so that it cannot land by itself."""

from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.landing.change import Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pulls import record
from onelane.worker.landing.pulls.follower import Follower
from onelane.worker.landing.pulls.target import PullTarget
from onelane.worker.landing.pulls.wording import WITHDRAWN
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import RunOutcome


def let_go(target: PullTarget, held: HeldLeases, follower: Follower) -> bool:
    """Return whether that is done. Raises `GitHubFailed` or `CheckoutFault`."""
    change = follower.change
    if follower.pull is None:
        return True
    try:
        shown: Answer = held.client.call("task show", id=change.task["task_id"])
    except (HubRefused, HubUnreachable) as error:
        follower.leave_the_queue()
        return isinstance(error, HubRefused)
    if any(it["ended_at"] is None and it["lease_id"] != change.lease_id for it in shown["leases"]):
        return True  # it is another lander's now
    follower.leave_the_queue()
    is_cancelled = shown["state"] == "cancelled"
    if not (is_cancelled or follower.may_have_merged):
        return True
    pull = target.api.pull(follower.pull.number)
    if pull.merged_at:
        ending = record.ending(target, change, follower.approved, pull)
        if isinstance(ending, Conclusion) and ending.outcome is RunOutcome.COMPLETED:
            held.conclude(change, ending)
    elif pull.is_open and is_cancelled:
        target.api.close_pull(pull, f"Its task was cancelled. {WITHDRAWN}\n\n{pull.body or ''}")
        log(change.name, f"was cancelled, so {pull.html_url} is closed")
    return True
