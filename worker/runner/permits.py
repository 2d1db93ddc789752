"""What lets a child run: a task's lease, or a tenure of red main. Deadlines are on our clock."""

import math
from collections.abc import Callable, Mapping

from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.runner.clock import now

_OVER = ("stale", "forbidden", "not_found")
_UNDATED_SECONDS = 60.0  # for a forced tenure, which has no deadline until Slack is back


class Lost(Exception):
    """The child may not go on. The message says why."""


class QuickClient(HubClient):
    """One thread's connection. It gives up quickly, since its callers try again."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, timeout=10, retries=0)


class Permit:
    deadline = math.inf  # by which the child must be gone
    span = 0.0  # the longest that it has been granted at once
    may_run = False

    def renew(self) -> None:
        """Raises `Lost`, or `HubUnreachable`, after which the deadline stands."""
        raise NotImplementedError

    @property
    def grace(self) -> float:
        """Between SIGTERM and SIGKILL."""
        return min(self.span / 10, 10)

    @property
    def pace(self) -> float:
        return self._working_pace if self.may_run else 0.5

    @property
    def _working_pace(self) -> float:
        return min(self.span / 20, 10)

    def _grant(self, asked_at: float, seconds: float) -> None:
        self.deadline, self.span = asked_at + seconds, max(self.span, seconds)


class LeasePermit(Permit):
    def __init__(
        self,
        client: QuickClient,
        assignment: Answer,
        progress: Callable[[], Mapping[str, object]],
        on_edit: Callable[[Answer], None],
        on_renewal: Callable[[Answer], None],
    ) -> None:
        self._client = client
        self._lease = {name: assignment[name] for name in ("lease_id", "fence")}
        self._version = assignment["version"]
        self._progress = progress
        self._on_edit = on_edit
        self._on_renewal = on_renewal

    def renew(self) -> None:
        asked_at = now()
        try:
            answer = self._ask()
        except HubRefused as refusal:
            raise Lost(refusal.message) from None
        self._grant(asked_at, answer["lease_seconds"])
        self.may_run = True
        self._on_renewal(answer)
        if (version := answer["assignment"]["version"]) != self._version:
            self._version = version
            self._on_edit(answer["assignment"])

    def is_held(self) -> bool:
        """Asked afresh, from any thread. With no answer, it is held until its deadline."""
        try:
            QuickClient(self._client.endpoint).call("lease renew", **self._lease)
        except HubRefused:
            return False
        except HubUnreachable:
            return now() < self.deadline
        return True

    def _ask(self) -> Answer:
        try:
            return self._client.call("lease renew", **self._lease, **self._progress())
        except HubRefused as refusal:
            if refusal.code in _OVER:
                raise
            # Bad evidence must not cost the lease. It is reported when the child ends.
            return self._client.call("lease renew", **self._lease)


class TenurePermit(Permit):
    """While the red is the lane's but it may not work, the child is paused rather than stopped."""

    def __init__(
        self, client: QuickClient, lane: str, repo: str | None, *, awaited: bool = False
    ) -> None:
        self.verdict: str | None = None
        self.pr: int | None = None  # the fix, as the hub has it
        self._client = client
        self._lane = lane.lower()
        self._repo = repo
        self._fence: int | None = None
        self._is_awaited = awaited  # the hub has yet to enter the lane for the election

    def renew(self) -> None:
        asked_at = now()
        try:
            ruling = self._ask()
        except HubRefused as refusal:
            raise Lost(refusal.message) from None
        self.verdict, self.pr = ruling["verdict"], ruling["pr"]
        if ruling["owner"] != self._lane and not self._is_awaited:
            raise Lost(ruling["message"])
        self.may_run = False
        if self.verdict == "yours":
            self._fence, self._is_awaited = ruling["fence"], False
            left = ruling.get("seconds_left", _UNDATED_SECONDS)
            self._grant(asked_at, left)
            # Slack has stopped acknowledging beats, so pause before the watchdog would stop it.
            self.may_run = left > self.grace + 3 * self._working_pace
        if not self.may_run:
            self.deadline = asked_at + max(self.span, _UNDATED_SECONDS)

    def say(self, verb: str, **arguments: object) -> Answer:
        owner = {"lane": self._lane, "repo": self._repo, "fence": self._fence}
        return self._client.call(f"redmain {verb}", **owner, **arguments)

    def _ask(self) -> Answer:
        if self._fence is not None:
            try:
                return self.say("renew")
            except HubRefused as refusal:
                if refusal.code not in _OVER:
                    raise
                self._fence = None  # after an outage, the lane stands again under a new one
        return self.say("status")
