"""The matcher against networkx's maximum flow, with slots as the only capacity."""

from collections import Counter

import networkx
from hypothesis import example, given, settings
from hypothesis import strategies as st

from onelane.bot.core.model import Model
from onelane.bot.scheduling.matching import Matching
from onelane.bot.scheduling.rows import Agent, Hints, Profile
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Demand, Terms

AGENTS = st.lists(
    st.tuples(st.frozensets(st.sampled_from("abcde"), min_size=1, max_size=3), st.integers(1, 2)),
    min_size=2,
    max_size=7,
)
TASKS = st.lists(
    st.tuples(st.sampled_from([*"abcde", "ab", ""]), st.integers(-1, 2)), min_size=4, max_size=14
)


def match(agents, tasks, limit, order=list):
    state = Model([Backlog, Allocator])[Allocator]
    for id, (can, slots) in order(list(enumerate(agents, start=1))):
        state.agents.put(Agent(id, "t", f"w{id}", "", False, 0, Profile(can), Hints(), slots))
    for id, (needs, priority) in order(list(enumerate(tasks, start=1))):
        terms = Terms(Demand("t", tuple(needs)))
        state.tasks.put(Task(id, str(id), "t", "", terms, "", 0, 0, priority=priority))
    state.refresh(len(tasks))
    return {pick.task.id: pick.agent for pick in Matching(state, "t").run(limit).picks}


def most_assignable(agents, tasks, ids):
    graph = networkx.DiGraph()
    for agent, (can, slots) in enumerate(agents):
        graph.add_edge(("agent", agent), "sink", capacity=slots)
        graph.add_edges_from((id, ("agent", agent)) for id in ids if can >= set(tasks[id - 1][0]))
    graph.add_edges_from((("source", id) for id in ids), capacity=1)
    return networkx.maximum_flow_value(graph, "source", "sink")


@settings(max_examples=200)
@given(AGENTS, TASKS, st.sampled_from([3, 100, 100]))
@example(
    [(frozenset(can), 1) for can in ("ab", "bc", "cd", "d")],
    [(need, 0) for need in "bcda"],
    100,
).via("a path of three moves")
def test_a_round_assigns_the_most_tasks_and_never_drops_a_better_one(agents, tasks, limit):
    picks = match(agents, tasks, limit)
    ranked = sorted(range(1, len(tasks) + 1), key=lambda id: (-tasks[id - 1][1], id))
    best = []
    for id in ranked:
        if len(best) < limit and most_assignable(agents, tasks, [*best, id]) > len(best):
            best.append(id)
    assert list(picks) == best
    assert len(picks) == min(limit, most_assignable(agents, tasks, ranked))
    assert all(agents[agent - 1][0] >= set(tasks[id - 1][0]) for id, agent in picks.items())
    assert all(load <= agents[agent - 1][1] for agent, load in Counter(picks.values()).items())
    assert match(agents, tasks, limit, order=reversed) == picks
