"""Which episodes a transaction must look at, so that it need not look at them all.

What happens to a blocker that does not stop merges depends only on the time, its episode, its
tenure and its reporters. Until one of those rows changes, or a deadline comes, nothing can happen.
"""

import math

from onelane.bot.core.model import Model
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Hold, Reporter, Tenure


class Agenda:
    def __init__(self, model: Model) -> None:
        self.blockers = blockers = model[Blockers]
        self.earliest = math.inf  # no deadline comes before this
        self.holds: tuple[Hold, ...] | None = None  # of all but red main, until one changes
        self._pressing = set[int]()
        self._deadlines: dict[int, float] = {}  # of those that are put off
        blockers.episodes.watch(self._episode_changed)
        blockers.tenures.watch(self._tenure_changed)
        blockers.reporters.watch(self._part_changed)

    def pressing(self, now: float) -> list[int]:
        if self.earliest <= now:
            self._pressing.update(id for id, at in self._deadlines.items() if at <= now)
            self.earliest = min(
                (at for at in self._deadlines.values() if at > now), default=math.inf
            )
        return sorted(self._pressing)

    def put_off(self, id: int, deadline: float) -> None:
        self._pressing.discard(id)
        self._deadlines[id] = deadline
        self.earliest = min(self.earliest, deadline)

    def forget(self, id: int) -> None:
        self._pressing.discard(id)
        self._deadlines.pop(id, None)

    def _episode_changed(self, old: Episode | None, new: Episode | None) -> None:
        self.holds = None
        if episode := new or old:
            self._pressing.add(episode.id)

    def _tenure_changed(self, old: Tenure | None, new: Tenure | None) -> None:
        if old is None or new is None or old.lane != new.lane:
            self.holds = None
        self._part_changed(old, new)

    def _part_changed(self, old: Tenure | Reporter | None, new: Tenure | Reporter | None) -> None:
        if part := new or old:
            self._pressing.add(part.episode_id)
