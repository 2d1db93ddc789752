"""Sets of agents as integers, so that asking who is able, free and preferred costs a few `&`s.

Each agent has one bit while it stays, and the next to come takes the lowest that is vacant. So a
set is as small as the fleet, however many agents have come and gone.
"""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import TypeAlias, TypeVar

AgentSet: TypeAlias = int
K = TypeVar("K")


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


class Positions:
    """Between agents' ids and their sets."""

    def __init__(self) -> None:
        self.bit: dict[int, AgentSet] = {}  # by id
        self._id_at: dict[int, int] = {}
        self._vacant: list[int] = []

    def admit(self, id: int) -> None:
        position = heappop(self._vacant) if self._vacant else len(self._id_at)
        self.bit[id], self._id_at[position] = 1 << position, id

    def vacate(self, id: int) -> None:
        """The agent must be in no set that is kept."""
        position = lowest_bit(self.bit.pop(id))
        del self._id_at[position]
        heappush(self._vacant, position)

    def of(self, ids: Iterable[int]) -> AgentSet:
        """Those that have left are in no set."""
        return sum(self.bit.get(id, 0) for id in set(ids))

    def first(self, agents: AgentSet) -> int:
        return self._id_at[(agents & -agents).bit_length() - 1]

    def members(self, agents: AgentSet) -> Iterator[int]:
        while agents:
            yield self.first(agents)
            agents &= agents - 1


class SetsByKey(dict[K, AgentSet]):
    """A key with no agents is absent."""

    def toggle(self, key: K, agent: AgentSet) -> None:
        if agents := self.pop(key, 0) ^ agent:
            self[key] = agents
