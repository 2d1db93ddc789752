"""Sets of agents as integers, so that asking who is able, free and preferred costs a few `&`s.

Each agent has one bit while it stays, and the next to come takes the lowest that is vacant. So a
set is as small as the fleet, however many agents have come and gone.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple, TypeAlias, TypeVar

AgentSet: TypeAlias = int
K = TypeVar("K")


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


class _Seniority(NamedTuple):
    ids: list[int]
    up_to: list[AgentSet]  # each of those agents, with all that came before it
    is_by_position: bool


class Positions:
    """Between agents' ids and their sets."""

    def __init__(self) -> None:
        self.bit: dict[int, AgentSet] = {}  # by id
        self._id_at: dict[int, int] = {}
        self._vacant: list[int] = []
        self._seniority: _Seniority | None = None  # until somebody comes or goes

    def admit(self, id: int) -> None:
        position = heappop(self._vacant) if self._vacant else len(self._id_at)
        self.bit[id], self._id_at[position] = 1 << position, id
        self._seniority = None

    def vacate(self, id: int) -> None:
        """The agent must be in no set that is kept."""
        position = lowest_bit(self.bit.pop(id))
        del self._id_at[position]
        heappush(self._vacant, position)
        self._seniority = None

    def of(self, ids: Iterable[int]) -> AgentSet:
        """Those that have left are in no set."""
        return sum(self.bit.get(id, 0) for id in set(ids))

    def first(self, agents: AgentSet) -> int:
        """The earliest to have registered, so that a tie does not depend on who has which bit."""
        ids, up_to, is_by_position = self._seniority or self._rank()
        if is_by_position:
            return self._id_at[(agents & -agents).bit_length() - 1]
        return ids[bisect_right(up_to, 0, key=agents.__and__)]

    def members(self, agents: AgentSet) -> Iterator[int]:
        while agents:
            yield self._id_at[lowest_bit(agents)]
            agents &= agents - 1

    def _rank(self) -> _Seniority:
        ids = sorted(self.bit)
        bits = [self.bit[id] for id in ids]
        self._seniority = _Seniority(ids, list(accumulate(bits)), bits == sorted(bits))
        return self._seniority


class SetsByKey(dict[K, AgentSet]):
    """A key with no agents is absent."""

    def toggle(self, key: K, agent: AgentSet) -> None:
        if agents := self.pop(key, 0) ^ agent:
            self[key] = agents
