"""Keeping out of a loop with another bot. One silence ends it, so the limits can be generous."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable

from onelane.bot.core.actors import Actor

_HOUR = 3600
_LANE = re.compile(r"lane[\s=]+(\S+)", re.IGNORECASE)  # many may share a bot and a thread


class LoopBreaker:
    def __init__(self) -> None:
        self._answered: defaultdict[Hashable, deque[float]] = defaultdict(deque)
        self._swept_at = 0.0

    def allows(self, bot: Actor, text: str, refused: bool, now: float) -> bool:
        """Whether to answer a bot. Its command runs either way."""
        thread = bot.address and bot.address.thread_ts
        limits: list[tuple[Hashable, int, float]] = [
            ((bot.account, "same words", hash(text)), 5, 60),
            ((bot.account, "same thread", thread, *_LANE.findall(text)[:1]), 30, 600),
            ((bot.account, "anything"), 2_000, _HOUR),
        ]
        if refused:
            limits += [
                ((bot.account, "refused", thread), 3, _HOUR),
                ((bot.account, "refused"), 20, 600),
            ]
        self._sweep(now)
        if any(self._recent(key, now - seconds) >= most for key, most, seconds in limits):
            return False
        for key, _, _ in limits:
            self._answered[key].append(now)
        return True

    def _recent(self, key: Hashable, since: float) -> int:
        times = self._answered[key]
        while times and times[0] <= since:
            times.popleft()
        return len(times)

    def _sweep(self, now: float) -> None:
        if now - self._swept_at > _HOUR:
            self._swept_at = now
            for key in [key for key in self._answered if not self._recent(key, now - _HOUR)]:
                del self._answered[key]
