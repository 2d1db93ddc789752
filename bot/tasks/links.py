"""The task graph's edges that still matter, from either end."""

from onelane.bot.tasks.rows import PENDING, Edge

Links = dict[int, dict[int, Edge]]


class Graph:
    """`pending` and `broken` map a task to its prerequisites."""

    def __init__(self) -> None:
        self.pending: Links = {}
        self.broken: Links = {}
        self.dependents: Links = {}

    def edge_changed(self, old: Edge | None, new: Edge | None) -> None:
        if old is not None:
            _unlink(
                self.pending if old.wait is PENDING else self.broken, old.task, old.prerequisite
            )
            _unlink(self.dependents, old.prerequisite, old.task)
        if new is not None:
            side = self.pending if new.wait is PENDING else self.broken
            side.setdefault(new.task, {})[new.prerequisite] = new
            self.dependents.setdefault(new.prerequisite, {})[new.task] = new

    def waits_of(self, task: int) -> list[Edge]:
        return [*self.broken.get(task, {}).values(), *self.pending.get(task, {}).values()]


def _unlink(links: Links, near: int, far: int) -> None:
    del links[near][far]
    if not links[near]:
        del links[near]
