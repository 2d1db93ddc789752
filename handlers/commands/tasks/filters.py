"""Choosing tasks by what they are."""

from onelane.bot.tasks.rows import State, Task
from onelane.handlers.commands.base.binding import Group


class Filter(Group, frozen=True, kw_only=True):
    project: str | None = None
    needs: tuple[str, ...] = ()
    stage: str | None = None
    to: str | None = None
    creator: str | None = None
    matching: str | None = None
    state: tuple[str, ...] = ()

    def states(self, *default: State) -> tuple[State, ...]:
        return tuple(map(State, self.state)) or default

    def admits(self, task: Task) -> bool:
        """By all but its state, which a scan has already chosen it by."""
        terms = task.terms
        return (
            self.project in (None, terms.project)
            and self.stage in (None, terms.stage)
            and self.to in (None, terms.demand.target)
            and self.creator in (None, task.creator)
            and (not self.needs or set(self.needs).issubset(terms.demand.needs))
            and (self.matching is None or self.matching.casefold() in task.title.casefold())
        )
