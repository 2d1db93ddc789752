"""Which prefixes of a stack to verify. A prefix is known by its length."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

_ASSUMED_GAP = 16  # changes from one broken change to the next, before any has been seen
_SHORTEST_GAP = 8  # for which prefixes are quicker than a run for each change
_LUCK = 1.5  # broken changes that may have come close together by chance
_MEMORY = 0.995  # what is left of the past after each change
_REACH = 2  # how far all the slots look together, in gaps


@dataclass
class BreakageRate:
    changes: float = 0.0
    broken: float = 0.0

    def count(self, *, is_broken: bool) -> None:
        self.changes = self.changes * _MEMORY + 1
        self.broken = self.broken * _MEMORY + is_broken

    def is_high(self, suspects: int) -> bool:
        """So high that a prefix would seldom get past its first few changes."""
        broken = self.broken + suspects
        return self.changes + suspects < (broken - _LUCK) * _SHORTEST_GAP

    def step(self, slots: int, suspects: int) -> int:
        """How many more changes each prefix has than the one before."""
        gap = (self.changes + _ASSUMED_GAP) / (self.broken + suspects + 1)
        return max(1, round(gap * _REACH / (slots + 1)))


def onward(reached: int, end: int, step: int, count: int) -> list[int]:
    """Up to `count` prefixes that are longer than `reached`, when none is known to fail."""
    if count > 0:  # near the end, slots that would be idle can shorten a search
        step = min(step, max(math.ceil((end - reached) / count), 2))
    lengths = {min(reached + step * number, end) for number in range(1, count + 1)}
    return sorted(it for it in lengths if it > reached)


def between(known: Collection[int], count: int) -> list[int]:
    """Up to `count` prefixes that leave the shortest stretches between those that are known."""
    pieces = dict.fromkeys(pairwise(sorted(known)), 1)
    for _ in range(count):
        low, high = widest = max(pieces, key=lambda it: (it[1] - it[0]) / pieces[it])
        if pieces[widest] < high - low:
            pieces[widest] += 1
    return [
        low + (high - low) * number // parts
        for (low, high), parts in pieces.items()
        for number in range(1, parts)
    ]
