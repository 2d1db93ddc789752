"""The mode for an origin on GitHub: each branch takes pushes or pull requests, as its rules say."""

from collections import defaultdict
from collections.abc import Sequence

from onelane.common.github.client import GitHubFailed
from onelane.worker.git.clone import SlotClone
from onelane.worker.landing.change import Change
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.hosting import GitHubOrigin, ModeOptions
from onelane.worker.landing.mode import Progress
from onelane.worker.landing.pulls.api import PullsApi
from onelane.worker.landing.pulls.branch import PullQueue
from onelane.worker.landing.pulls.rules import read_rules
from onelane.worker.landing.pulls.target import PullSettings, PullTarget
from onelane.worker.landing.pushing import notes
from onelane.worker.landing.pushing.pusher import Pusher
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.output import log

_POLLS_BETWEEN_READINGS = 2  # of the rules of a branch that is being pushed to


class GitHubLanding:
    """The pusher runs verify for both, so that flakes and a failing base are judged in one way."""

    def __init__(
        self,
        origin: GitHubOrigin,
        options: ModeOptions,
        pusher: Pusher,
        held: HeldLeases,
        clone: SlotClone,
        secrets: Sequence[str],
    ) -> None:
        """Raises `CannotWork`."""
        access = origin.access
        self._api = PullsApi(origin.api_url, origin.name, origin.credential, access.write_seconds)
        self._settings = PullSettings(access.gate, access.poll_seconds, options.patience, secrets)
        self._is_forced = options.mode == "pulls"
        self._pusher = pusher
        self._held = held
        self._clone = clone
        self._queues: dict[str, PullQueue] = {}
        self._pushed_until: dict[str, float] = {}
        try:
            self._choose(self._pusher.default)
        except GitHubFailed as failure:
            self._api.close()
            raise CannotWork(
                f"The rules of {self._pusher.default} cannot be read from GitHub, so nothing "
                f"lands: {failure}. If you know that it takes direct pushes, give --mode push."
            ) from None

    def advance(self, changes: Sequence[Change]) -> Progress:
        shares, pushed = defaultdict[str, list[Change]](list), list[Change]()
        for change in changes:
            branch = change.target or self._pusher.default
            if not self._is_chosen(branch):
                why = f"GitHub has no branch {branch}. Push it, or edit the task."
                self._held.conclude(change, notes.impossible(why))
            else:
                (shares[branch] if branch in self._queues else pushed).append(change)
        for branch, queue in self._queues.items():
            queue.advance(shares[branch])
        candidates = filter(None, (it.candidate for it in self._queues.values()))
        progress = self._pusher.advance([*pushed, *candidates])
        for branch, queue in self._queues.items():
            if passed := self._pusher.passed(branch):
                queue.merge_if_still(*passed)
        waiting = (it.lease_id for share in shares.values() for it in share)
        return progress._replace(queue=list(dict.fromkeys([*progress.queue, *waiting])))

    def close(self) -> None:
        self._pusher.close()
        for queue in self._queues.values():
            queue.close()
        self._api.close()

    def _is_chosen(self, branch: str) -> bool:
        if branch not in self._queues and now() >= self._pushed_until.get(branch, 0):
            try:
                self._choose(branch)
            except GitHubFailed as failure:
                if failure.status == 404 and branch != self._pusher.default:
                    return False
                self._in_doubt(branch, failure)
        return True

    def _choose(self, branch: str) -> None:
        """Raises `GitHubFailed` for what a person must mend."""
        try:
            why = read_rules(self._api, branch).against_pushing
        except GitHubFailed as failure:
            if failure.status in (401, 403, 404):
                raise
            self._in_doubt(branch, failure)
            return
        if why or self._is_forced:
            self._use_pulls(branch, why or "--mode says so")
            return
        if branch not in self._pushed_until:
            log(self._held.name, self._pusher.describe(branch, "no rule on GitHub forbids it"))
        self._keep_pushing(branch)

    def _in_doubt(self, branch: str, failure: GitHubFailed) -> None:
        """A pull request breaks no rule, whatever they are."""
        if branch in self._pushed_until:
            log(branch, f"its rules cannot be read again, so the last reading stands: {failure}")
            self._keep_pushing(branch)
        else:
            self._use_pulls(branch, f"its rules cannot be read from GitHub just now: {failure}")

    def _keep_pushing(self, branch: str) -> None:
        self._pushed_until[branch] = now() + _POLLS_BETWEEN_READINGS * self._settings.poll_seconds

    def _use_pulls(self, branch: str, why: str) -> None:
        log(self._held.name, f"lands on {branch} by pull request, because {why}")
        self._pusher.never_pushed.add(branch)
        target = PullTarget(branch, self._api, self._clone, self._settings)
        self._queues[branch] = PullQueue(target, self._held)
