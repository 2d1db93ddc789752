"""The task graph's edges that still matter, from either end."""

from onelane.bot.tasks.rows import Edge, Wait

Links = dict[int, dict[int, Edge]]


class Graph:
    """`pending` and `broken` map a task to its prerequisites."""

    def __init__(self) -> None:
        self.pending: Links = {}
        self.broken: Links = {}
        self.dependents: Links = {}

    def add(self, edge: Edge) -> None:
        self._side(edge).setdefault(edge.task, {})[edge.prerequisite] = edge
        self.dependents.setdefault(edge.prerequisite, {})[edge.task] = edge

    def remove(self, edge: Edge) -> None:
        for links, near, far in (
            (self._side(edge), edge.task, edge.prerequisite),
            (self.dependents, edge.prerequisite, edge.task),
        ):
            del links[near][far]
            if not links[near]:
                del links[near]

    def waits_of(self, task: int) -> list[Edge]:
        return [*self.broken.get(task, {}).values(), *self.pending.get(task, {}).values()]

    def _side(self, edge: Edge) -> Links:
        return self.pending if edge.wait is Wait.PENDING else self.broken
