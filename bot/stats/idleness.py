"""Why an agent that could take work has none. The reasons are the allocator's own."""

from collections.abc import Sequence

from onelane.bot.core.text import Text, say
from onelane.bot.scheduling.constraints import misfit
from onelane.bot.scheduling.diagnosis.explain import wanted
from onelane.bot.scheduling.evaluate import evaluate_pair, evaluate_task
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import waits
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage

_KINDS_COMPARED = 8  # in each stage
_NOTHING = {
    Stage.AUTHOR: "Nothing is ready to be written.",
    Stage.REVIEW: "Nothing is ready for review.",
    Stage.INTEGRATE: "Nothing is ready to land.",
}
_KEPT_FROM = {
    Code.TARGET: "is meant for another agent",
    Code.GIVEN_BACK: "was given back by them",
    Code.PROJECT: "is in a project that it does not work on",
    Code.REPOSITORY: "lands in another repository",
    Code.TURN_TAKEN: "goes to the lander that has the branch",
}


def first_in_line(state: Allocator, tenant: str) -> list[Task]:
    """The next task of each of the most urgent kinds."""
    stages = state.pools[tenant].stages.values()
    ranks = (rank for it in stages for rank in it.heads(_KINDS_COMPARED))
    return [state.tasks[id_of(rank)] for rank in sorted(ranks, reverse=True)]


def why_idle(state: Allocator, agent: Agent, first: Sequence[Task]) -> Text:
    stages = {Stage.INTEGRATE} if agent.profile.lands else agent.profile.stages or set(Stage)
    if not (tasks := [it for it in first if it.terms.demand.stage in stages]):
        only = next(iter(stages)) if len(stages) == 1 else None
        return say("{}", (only and _NOTHING.get(only)) or "Nothing is ready for it.")
    task = next((it for it in tasks if not misfit(it.terms.demand, agent)), tasks[0])
    if codes := evaluate_pair(state, task, agent):
        why = _KEPT_FROM.get(codes[0]) or say("needs {}", wanted(task.terms.demand))
    else:
        obstacles = evaluate_task(state, task)
        why = f"is {waits.words_for(obstacles[0].code if obstacles else Code.ASSIGNABLE)}"
    return say("The next task, `{}`, {}.", task.chain_id, why)
