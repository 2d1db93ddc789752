"""Which of the agents that may run a task should. A preference that nobody meets is passed over.

# Who gets a task

Tasks go by priority, then age. Among the free agents that may run one, each of these narrows the
choice, unless nobody meets it. The earliest to register wins a tie.

1. It has no open repair on the project, and did not last fail or return this task.
2. For a review, it is not the author. Otherwise it has this stage's conversation, wrote the work
   that was sent back, or asked the question that was answered.
3. It has the fewest running tasks.
4. It prefers the project; has its repository; has succeeded on it; is not already working on it.
5. It has the task's `--strength`.

A worker is offline after 90 seconds of silence. A person is asked "still on it?" after twice
`CLAIM_TTL_MS`, and loses the task if they do not answer within `CLAIM_TTL_MS`.

A failure with a `condition` opens a repair, which makes the hub prefer other agents for that
project. An agent with the capability `prepare` gets one task to mend it. A success, that task or
`agent repaired` closes the repair.
"""

from msgspec import Struct

from onelane.bot.scheduling.agent_sets import AgentSet
from onelane.bot.scheduling.fleet import Fleet
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Ending, Task
from onelane.bot.tasks.terms import WRITING, Stage

_TROUBLE = {
    *(Ending.FAILED, Ending.EXPIRED, Ending.RETURNED),
    *(Ending.REFUSED, Ending.UNPREPARED, Ending.RESTING),
}


class Affinities(Struct, frozen=True):
    """Sets of agents. They depend only on a task's terms and its history."""

    untroubled: AgentSet  # all but those who are known to have trouble with it. This outranks load
    fitting: AgentSet  # for rework, its author; for a review, anyone else. This does too
    conversing: AgentSet  # whoever can continue its conversation. So does this
    suited: list[AgentSet]  # what breaks a tie in load, weightiest first
    strong: AgentSet

    def best(self, candidates: AgentSet, working: AgentSet) -> AgentSet:
        """`working` are already on the task's project."""
        for preferred in self.suited:
            candidates = candidates & preferred or candidates
        candidates = candidates & ~working or candidates
        return candidates & self.strong or candidates


def affinities_of(state: Allocator, task: Task) -> Affinities:
    fleet, terms = state.pools[task.tenant].fleet, task.terms
    project = state.project(task.tenant, terms.project)
    suited = (
        fleet.advertising.get(terms.project),
        project and project.repository and fleet.warm.get(project.repository),
        fleet.proven.get(terms.project),
    )
    strengths = fleet.strengths.items() if terms.strength else ()
    strong = sum(agents for strength, agents in strengths if strength >= terms.strength)
    untroubled = ~_troubled(state, fleet, task)
    conversing = fleet.by_name([task.conversation.worker]) if task.conversation else 0
    fitting = _fitting(fleet, task)
    if terms.stage is Stage.REVIEW:  # a second pair of eyes matters more
        conversing &= fitting
    return Affinities(untroubled, fitting, conversing, [it for it in suited if it], strong)


def _troubled(state: Allocator, fleet: Fleet, task: Task) -> AgentSet:
    seen = state.observations_in[task.tenant, task.terms.project]
    troubled = fleet.positions.of(it.agent for it in seen) if seen else 0
    if task.history:
        last = task.history[-1]
        if last.task_id == task.key and last.outcome in _TROUBLE:
            troubled |= fleet.by_name([last.agent])
    return troubled


def _fitting(fleet: Fleet, task: Task) -> AgentSet:
    history = task.history or ()
    author = task.work and task.work.author
    if task.terms.stage is Stage.REVIEW:
        # Outside a chain, a review's author is whoever did its prerequisites.
        authors = [author] if author else [it.agent for it in history if it.stage in WRITING]
        return ~fleet.by_name(authors)
    if len(history) > 1 and history[-2].outcome is Ending.QUESTION:
        return fleet.by_name([history[-2].agent])
    author = author or (task.work and task.work.preferred)
    return fleet.by_name([author]) if author and task.terms.stage in WRITING else 0
