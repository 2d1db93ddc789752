"""Which of the agents that may run a task should. A preference that nobody meets is passed over."""

from collections.abc import Iterable

from msgspec import Struct

from onelane.bot.scheduling.fleet import Fleet, first
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Ending, Task
from onelane.bot.tasks.terms import Stage

_BLAMELESS = (Ending.REVOKED, Ending.CANCELLED)


class Affinities(Struct, frozen=True):
    """Sets of agents. They depend only on a task's terms and its history."""

    untroubled: int  # all but those who are known to have trouble with it. This outranks load
    suited: list[int]  # what breaks a tie in load, weightiest first
    strong: int

    def best(self, candidates: int, working: int) -> int:
        """`working` are already on the task's project."""
        for preferred in self.suited:
            candidates = candidates & preferred or candidates
        candidates = candidates & ~working or candidates
        return first(candidates & self.strong or candidates)


def affinities_of(state: Allocator, task: Task) -> Affinities:
    fleet, terms = state.pools[task.tenant].fleet, task.terms
    project = state.project(task.tenant, terms.project)
    suited = (
        fleet.advertising.get(terms.project),
        project and project.repository and fleet.warm.get(project.repository),
        # This comes before prior success, which the author has only just earned.
        terms.stage is Stage.REVIEW and ~_authors(fleet, task),
        fleet.proven.get(terms.project),
    )
    strengths = fleet.strengths.items() if terms.strength else ()
    strong = sum(agents for strength, agents in strengths if strength >= terms.strength)
    return Affinities(~_troubled(fleet, task), [it for it in suited if it], strong)


def _troubled(fleet: Fleet, task: Task) -> int:
    troubled = fleet.needing_repair.get(task.terms.project, 0)
    if task.history:
        last = task.history[-1]
        if last.task_id == task.key and last.outcome not in _BLAMELESS:
            troubled |= _named(fleet, [last.agent])
    return troubled


def _authors(fleet: Fleet, task: Task) -> int:
    return _named(
        fleet, (it.agent for it in task.history or () if it.stage in (Stage.AUTHOR, None))
    )


def _named(fleet: Fleet, names: Iterable[str]) -> int:
    return sum(1 << fleet.named[name].id for name in set(names) if name in fleet.named)
