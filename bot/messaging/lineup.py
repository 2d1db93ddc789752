"""Which notices go next: in order within a line, and by rank between the lines of one quota."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import bursts
from onelane.bot.messaging.bursts import Parcel
from onelane.bot.messaging.outbox import Notice, Outbox
from onelane.bot.messaging.pacing import POST, Fairness, Pacer, Quota, Rank

_URGENT_EDIT_SECONDS = 0.5  # between looks at whether they are through
_NEXT_LOOK_SECONDS = 0.1  # at a quota that has just been used
# After each of a burst's messages, so that a steady stream also becomes a few summaries.
_BURST_PAUSES = (0, 0, 10, 60, 240)
_UNHURRIED_SECONDS = 30  # news that comes no oftener than this is not a burst
_CLAIM_SECONDS = 3  # for an election to read the board and post

Line = list[Notice]


class _Streak(NamedTuple):
    sent: int
    last_at: float

    @property
    def pause(self) -> float:
        return _BURST_PAUSES[min(self.sent, len(_BURST_PAUSES)) - 1]


class Lineup:
    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self._fairness: dict[Quota | None, Fairness] = defaultdict(Fairness)
        self._streaks: dict[Hashable, _Streak] = {}  # by line
        self._waiting: dict[int, Quota | None] = {}  # by id, those left at the last look
        self._used_at: dict[Quota | None, float] = {}

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def due(
        self, txn: Transaction, taken: Sequence[Notice], room: int
    ) -> tuple[list[Parcel], float]:
        """What to send now, and how long until it is worth looking again."""
        pause = _URGENT_EDIT_SECONDS if txn.model[Outbox].urgent_edits else math.inf
        self._count_others_calls(txn, taken)
        ready: dict[Quota | None, list[Line]] = defaultdict(list)
        for line in free_lines(txn, taken):
            if (wait := max((line[0].due_at or 0) - txn.now, self._burst_pause(line[0]))) > 0:
                pause = min(pause, wait)
            else:
                ready[line[0].quota].append(line)
        parcels: list[Parcel] = []
        for quota, lines in sorted(ready.items(), key=lambda it: min(map(_rank, it[1]))):
            if quota is not None and (wait := self._delay(txn, quota)) > 0:
                pause = min(pause, wait)
                continue
            is_paced = quota is not None and self._pacer.is_limited
            while lines and len(parcels) < room:
                parcels.append(self._next(quota, lines, is_paced=is_paced))
                self._used_at[quota] = txn.now
                if is_paced and lines:
                    pause = min(pause, _NEXT_LOOK_SECONDS)
                    break
        for notice in (it for parcel in parcels for it in parcel.covers):
            del self._waiting[notice.id]
        return parcels, pause

    def sent(self, parcel: Parcel) -> None:
        if (first := parcel.covers[0]).burst is None:
            return
        now, count = self._pacer.clock(), sum(notice.stands_for for notice in parcel.covers)
        last = self._streaks.get(first.line)
        if last is None or (now - last.last_at) * self._pacer.speedup > count * _UNHURRIED_SECONDS:
            last = _Streak(0, now)
        self._streaks[first.line] = _Streak(last.sent + 1, now)

    def _count_others_calls(self, txn: Transaction, taken: Sequence[Notice]) -> None:
        """What was left waiting, and no longer waits, is another replica's call to the same app."""
        ids = {notice.id for notice in taken}
        waiting = {it.id: it.quota for it in txn.model[Outbox].unsent[True] if it.id not in ids}
        for quota in filter(None, {it for id, it in self._waiting.items() if id not in waiting}):
            self._pacer.count(quota)
        self._waiting = waiting

    def _delay(self, txn: Transaction, quota: Quota) -> float:
        """One answer may go ahead of a claim that is about to be posted, but not a second."""
        used_at, delay = self._used_at.get(quota, 0), self._pacer.delay(quota)
        elections = txn.model[Outbox].elections.values()
        gives_way = any(txn.now - _CLAIM_SECONDS < began <= used_at for began in elections)
        if gives_way and quota.method == POST and self._pacer.is_limited:
            return max(delay, _NEXT_LOOK_SECONDS)
        return delay

    def _next(self, quota: Quota | None, lines: list[Line], *, is_paced: bool) -> Parcel:
        fairness, ranks = self._fairness[quota], set(map(_rank, lines))
        rank = fairness.next_of(ranks)
        fairness.give(rank, ranks)
        line = lines.pop(next(n for n, it in enumerate(lines) if _rank(it) is rank))
        if line[0].burst is not None and self._has_piled_up(line):
            return bursts.summary(line[0].burst, line)
        return bursts.packed(line, [it[0] for it in lines]) if is_paced else bursts.alone(line[0])

    def _has_piled_up(self, line: Line) -> bool:
        streak = self._streaks.get(line[0].line)
        was_held = streak is not None and streak.pause > 0 and self._pacer.is_limited
        return (was_held and len(line) > 1) or any(notice.stands_for > 1 for notice in line)

    def _burst_pause(self, notice: Notice) -> float:
        if notice.burst is None or (streak := self._streaks.get(notice.line)) is None:
            return 0
        return streak.last_at + streak.pause / self._pacer.speedup - self._pacer.clock()


def free_lines(txn: Transaction, taken: Sequence[Notice]) -> list[Line]:
    """The lines of which nothing is on its way, and whose first notice waits for no other."""
    outbox, ids = txn.model[Outbox], {notice.id for notice in taken}
    lines: dict[Hashable, Line] = defaultdict(list)
    for notice in outbox.unsent[True]:
        lines[notice.line].append(notice)
    busy = {notice.line for notice in taken}
    return [
        line
        for key, line in lines.items()
        if key not in busy
        and ids.isdisjoint(notice.id for notice in line)
        and not (outbox.urgent_edits and line[0].ts)
        and not _awaits_parent(outbox, line[0])
    ]


def _awaits_parent(outbox: Outbox, notice: Notice) -> bool:
    parent = None if notice.parent_id is None else outbox.notices.rows.get(notice.parent_id)
    return parent is not None and parent.due_at is not None


def _rank(line: Line) -> Rank:
    """Whatever stands before an urgent notice is as urgent."""
    return min(notice.rank for notice in line)
