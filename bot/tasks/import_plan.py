"""What an import is to do, worked out before anything is written."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from onelane.bot.tasks.rows import Task


@dataclass(slots=True)
class Entry:
    place: str  # such as "line 7"
    name: str
    draft: Task
    after: tuple[str, ...]
    last_stage: str | None = None  # of its chain
    stages: tuple[str, ...] = ()  # the pipeline that it asks for
    id: int = 0
    existing: Task | None = None
    prerequisites: tuple[int, ...] = ()

    def wanted(self, task: Task) -> Task:
        """What a file has no way to say, such as the chain, stays as it is."""
        draft = self.draft if self.draft.chain else replace(self.draft, chain=task.chain)
        old, new = task.terms.demand, draft.terms.demand
        if old.binds_landers != new.binds_landers and old.needs == new.needs:
            draft = with_binding(draft, old.binds_landers)
        if task.terms.awaits_green:
            return replace(draft, terms=replace(draft.terms, awaits_green=True))
        return draft


@dataclass(slots=True)
class Plan:
    new: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)  # from the task that has its id
    unchanged: int = 0
    expanded: dict[str, str] = field(default_factory=dict)


def with_binding(task: Task, binds_landers: bool) -> Task:
    demand = replace(task.terms.demand, binds_landers=binds_landers)
    return replace(task, terms=replace(task.terms, demand=demand))
