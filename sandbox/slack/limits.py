"""Slack's rate limits, as its documentation gives them."""

import math
import time
from collections import defaultdict, deque

from onelane.sandbox.slack.model import App

_TIERS = {
    20: "conversations.list",
    100: "auth.test chat.getPermalink chat.postEphemeral users.info"
    " views.open views.publish views.push views.update",
    300: "chat.postMessage",
}
_PER_MINUTE = {method: limit for limit, methods in _TIERS.items() for method in methods.split()}
_USUAL_PER_MINUTE = 50


class RateLimits:
    """Each app is counted alone. A call that is refused is not counted."""

    def __init__(self, speedup: float) -> None:
        self.speedup = speedup
        self.post_burst = 3
        """Slack allows "short bursts" over one post a second, and does not say how short."""
        self._calls: dict[tuple[App, str], deque[float]] = defaultdict(deque)

    def retry_after(self, app: App, method: str, channel: str | None) -> float:
        """Count a call, or say in how many seconds it may be made. `channel` is a post's."""
        if self.speedup == math.inf:
            return 0
        now = time.monotonic() * self.speedup
        windows = [(self._calls[app, method], _PER_MINUTE.get(method, _USUAL_PER_MINUTE), 60)]
        if channel:
            windows.append((self._calls[app, channel], self.post_burst, self.post_burst))
        wait = 0.0
        for calls, most, seconds in windows:
            while calls and calls[0] <= now - seconds:
                calls.popleft()
            if len(calls) >= most:
                wait = max(wait, calls[0] + seconds - now)
        if not wait:
            for calls, _, _ in windows:
                calls.append(now)
        return math.ceil(wait) / self.speedup
