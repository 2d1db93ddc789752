"""The unfinished tasks, and what watchers derive from them."""

from functools import lru_cache
from operator import attrgetter

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Index
from onelane.bot.tasks.links import Graph
from onelane.bot.tasks.rows import (
    Collision,
    Edge,
    ImportScope,
    Lease,
    Project,
    StagedImport,
    State,
    Task,
)
from onelane.bot.tasks.terms import DEFAULT_PROJECT


class Backlog:
    def __init__(self, model: Model) -> None:
        self.projects = model.tables.add(Project)
        self.tasks = model.tables.add(Task)
        self.staged_imports = model.tables.add(StagedImport)
        self.import_scopes = model.tables.add(ImportScope)
        self.edges = model.tables.add(Edge)
        self.leases = model.tables.add(Lease)
        self.collisions = model.tables.add(Collision)

        self.named_project = Index(self.projects, attrgetter("tenant", "name"))
        self.asking = Index(  # the projects that ask a person before each landing
            self.projects, lambda it: (it.tenant, it.name) if it.approve_landings else None
        )
        self.import_of: Index[str, StagedImport] = Index(self.staged_imports, attrgetter("tenant"))
        self.collision_of = Index(self.collisions, lambda collision: collision.waiter)
        self.lease_of: dict[int, Lease] = {}  # by task
        self.graph = Graph()
        self.project = lru_cache(1024)(self._project)  # each lease asks twice

        self.projects.watch(lambda old, new: self.project.cache_clear())
        self.edges.watch(self.graph.edge_changed)
        self.leases.watch(self._lease_changed)

    def _project(self, tenant: str, name: str) -> Project | None:
        found = self.named_project.get((tenant, name))
        return found or (Project(0, tenant, name) if name == DEFAULT_PROJECT else None)

    def state_of(self, task: Task) -> State:
        return State.LEASED if task.id in self.lease_of else task.state

    def hidden(self, tenant: str) -> range:
        """The ids of the tasks of an import that is not yet whole."""
        staged = self.import_of.get(tenant)
        return staged.tasks if staged else range(0)

    def _lease_changed(self, old: Lease | None, new: Lease | None) -> None:
        """A task's leases come in the order of their ids, even from another replica."""
        if new is not None:
            self.lease_of[new.task] = new
        elif old is not None:
            del self.lease_of[old.task]
