"""What an import is to do, worked out before anything is written."""

from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.source import AN_OUTSIDER, ANYBODY, WRITTEN_BY

_TRACKERS_DETAILS = ("assignee", "labels", "tracker_priority")  # which a record omits once empty


class Entry(Struct, gc=False, omit_defaults=True):
    """A bulk change stores these, as JSON."""

    place: str  # such as "line 7"
    name: str
    draft: Task
    after: tuple[str, ...]
    last_stage: str | None = None  # of its chain
    stages: tuple[str, ...] = ()  # the pipeline that it asks for
    id: int = 0
    existing: Task | None = None
    prerequisites: tuple[int, ...] = ()
    is_implied: bool = False  # a stage that a pipeline put before its record's own
    is_tracked: bool = False  # it is from another tool, which has the say on its state too
    left_out: bool = False  # it is not work, and matters only if it once was
    is_running: bool = False
    is_spared: bool = False  # it differs from its task, which is left as it is

    @property
    def record(self) -> str:
        """The name of the record that it comes from."""
        return (self.is_implied and self.last_stage) or self.name

    def wanted(self, task: Task) -> Task:
        """What a file has no way to say, such as the chain, stays as it is."""
        if self.is_tracked:
            return self._as_tracked(task)
        draft = self.draft if self.draft.chain else replace(self.draft, chain=task.chain)
        old, new = task.terms.demand, draft.terms.demand
        if old.binds_landers != new.binds_landers and old.needs == new.needs:
            draft = with_binding(draft, old.binds_landers)
        if task.terms.awaits_green:
            return replace(draft, terms=replace(draft.terms, awaits_green=True))
        return draft

    def _as_tracked(self, task: Task) -> Task:
        """A tracker knows nothing of projects, needs or budgets."""
        it, old = self.draft, task.metadata or {}
        metadata = {k: v for k, v in old.items() if k not in _TRACKERS_DETAILS} | (
            it.metadata or {}
        )
        writer = (it.metadata or {}).get(WRITTEN_BY)
        if writer is None:
            metadata.pop(WRITTEN_BY, None)
        elif writer == ANYBODY and old.get(WRITTEN_BY) == AN_OUTSIDER:
            metadata[WRITTEN_BY] = AN_OUTSIDER  # this file says less than an earlier one did
        # A failed task cannot be held for approval, and a retry would run the new text.
        is_kept = task.state is State.FAILED and metadata.get(WRITTEN_BY) == AN_OUTSIDER
        if self.left_out or is_kept:
            return replace(task, metadata=metadata)
        return replace(
            task,
            title=it.title,
            body=it.body,
            context=it.context or task.context,
            priority=it.priority,
            unresolved=it.unresolved,
            metadata=metadata,
        )


@dataclass(slots=True)
class Plan:
    new: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)  # from the task that has its id
    updates: list[Entry] = field(default_factory=list)  # those that it was asked to make
    absent: list[Task] = field(default_factory=list)  # unfinished, and no longer in the file
    holds_absent: bool = False
    renumbered: int = 0
    records: int = 0  # less those that are left out
    expanded: dict[str, str] = field(default_factory=dict)


def with_binding(task: Task, binds_landers: bool) -> Task:
    demand = replace(task.terms.demand, binds_landers=binds_landers)
    return replace(task, terms=replace(task.terms, demand=demand))
