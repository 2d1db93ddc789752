"""Tasks that have no obstacle of their own, in the order in which they should run.

A rank is one integer: greater runs sooner. Tasks with equal terms share a queue, and the queues
with one demand share a line, so a round passes over any number of like tasks in one step.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from heapq import nlargest

from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Terms

_ID_BITS = 48
_FEW = 64


def rank_of(task: Task) -> int:
    return (task.priority << _ID_BITS) - task.id


def id_of(rank: int) -> int:
    return -rank & ((1 << _ID_BITS) - 1)


class StageQueues:
    """The queues of one stage, whichever lines they are in."""

    def __init__(self) -> None:
        self.by_head: dict[int, list[int]] = {}
        self.size = 0

    def heads(self, most: int) -> list[int]:
        return nlargest(most, self.by_head)

    def first(self, most: int) -> list[int]:
        return nlargest(
            most, (it for head in self.heads(most) for it in self.by_head[head][-most:])
        )


class Line:
    """Each list is sorted, with its best rank last."""

    def __init__(self, stage: StageQueues) -> None:
        self._stage = stage
        self.queues: dict[Terms, list[int]] = {}
        self.heads: list[int] = []  # the best of each queue
        self.size = 0

    def change(self, terms: Terms, leaving: Sequence[int], entering: Sequence[int]) -> None:
        queue = self.queues.setdefault(terms, [])
        head = queue[-1:]
        _change(queue, leaving, entering)
        self.size += (growth := len(entering) - len(leaving))
        self._stage.size += growth
        if queue[-1:] != head:
            _change(self.heads, head, queue[-1:])
            # A task whose terms were edited may have come to head its new queue already.
            if head and self._stage.by_head.get(head[0]) is queue:
                del self._stage.by_head[head[0]]
            if queue:
                self._stage.by_head[queue[-1]] = queue
        if not queue:
            del self.queues[terms]


def _change(ranks: list[int], leaving: Sequence[int], entering: Sequence[int]) -> None:
    if len(leaving) > _FEW and sorted(leaving) == ranks[-len(leaving) :]:  # as after most rounds
        del ranks[-len(leaving) :]
    else:
        for rank in leaving:
            del ranks[bisect_left(ranks, rank)]
    if len(entering) > _FEW:
        ranks.extend(entering)
        ranks.sort()
    else:
        for rank in entering:
            insort(ranks, rank)
