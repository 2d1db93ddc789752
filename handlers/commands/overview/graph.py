"""The graph around one task: two steps each way, with a chain as one node."""

from collections.abc import Sequence
from itertools import chain, islice

from msgspec import Struct

from onelane.bot.core import steps
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, count, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import rounds
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.rows import Edge, Join, State, Task, Wait
from onelane.handlers.commands.base.paging import cells
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.overview.stages import standing_of

_STEPS = 2
_MOST_PER_STEP = 8
_EDGES_READ = 200


class GraphNode(Struct, frozen=True):
    id: str  # its chain's
    title: str
    state: State  # of the stage that it has got to
    standing: str
    step: int  # below 0 for what the task waits for, and above for what waits for it
    blocks: bool  # the task cannot go on until this is done


class GraphLink(Struct, frozen=True):
    prerequisite: str
    task: str
    blocks: bool


class Neighbourhood(Result, frozen=True):
    id: str
    nodes: list[GraphNode]
    links: list[GraphLink]
    cut_short: list[int]  # the steps that have more tasks than are listed

    def describe(self) -> Text:
        blocking = sum(it.blocks for it in self.nodes)
        others = count(blocking, "task") if blocking else "no task"
        rest = " There are more around it than are listed." * bool(self.cut_short)
        if len(self.nodes) == 1:
            return say("`{}` waits for no other task, and none waits for it.", self.id)
        return say("`{}` is blocked by {}.{}", self.id, others, rest)

    def listing(self) -> Listing:
        rows = [
            cells(say("`{}` {}", it.id, shortened(it.title, 80)), it.standing, relation)
            for it in self.nodes
            if it.step
            for relation in [
                "blocks it" if it.blocks else "before it" if it.step < 0 else "after it"
            ]
        ]
        return Listing(("Task", "Status", "Relation"), rows)


async def around(txn: Transaction, actor: Actor, id: str) -> Neighbourhood:
    task = await lookup.task_named(txn, actor.tenant, id)
    await steps.take(txn, rounds.STEP)
    walk = _Walk(txn)
    centre = walk.add(await lookup.stages_of(txn, txn.latest(task)), 0)
    for direction in (-1, 1):
        frontier = [centre]
        for step in range(direction, direction * (_STEPS + 1), direction):
            frontier = await walk.take_step(frontier, step)
    return walk.result(centre)


class _Walk:
    def __init__(self, txn: Transaction) -> None:
        self._txn = txn
        self._state = txn.model[Allocator]
        self._stages: dict[str, Sequence[Task]] = {}
        self._steps: dict[str, int] = {}
        self._node_of: dict[int, str] = {}  # by stage
        self._edges: dict[int, Edge] = {}
        self._cut_short: list[int] = []

    def add(self, stages: Sequence[Task], step: int) -> str:
        key = stages[-1].key
        self._stages[key], self._steps[key] = stages, step
        self._node_of.update(dict.fromkeys((it.id for it in stages), key))
        return key

    async def take_step(self, frontier: list[str], step: int) -> list[str]:
        if not (ids := [it.id for key in frontier for it in self._stages[key]]):
            return []
        txn, graph, found = self._txn, self._state.graph, list[str]()
        # Those that still matter come first, so that the finished do not crowd them out.
        sides = (graph.broken, graph.pending) if step < 0 else (graph.dependents,)
        live = chain.from_iterable(side.get(id, {}).values() for side in sides for id in ids)
        query = "some_edges_of" if step < 0 else "some_edges_to"
        stored = await txn.store.select(Edge, query, ids, _EDGES_READ)
        hidden = self._state.backlog.hidden(self._stages[frontier[0]][0].tenant)
        for edge in (*islice(live, _EDGES_READ), *map(txn.latest, stored)):
            self._edges[edge.id] = edge
            far = edge.prerequisite if step < 0 else edge.task
            if far in self._node_of or far in hidden:
                continue
            if len(found) == _MOST_PER_STEP:
                self._cut_short.append(step)
                break
            for task in (await lookup.by_id(txn, Task, [far])).values():
                found.append(self.add(await lookup.stages_of(txn, task), step))
        return found

    def result(self, centre: str) -> Neighbourhood:
        waits: dict[tuple[str, str], bool] = {}
        for edge in self._edges.values():
            before, after = self._node_of.get(edge.prerequisite), self._node_of.get(edge.task)
            if before and after and before != after:
                waits[before, after] = waits.get((before, after)) or self._holds_back(edge)
        blocked = {centre}
        for _ in range(_STEPS):
            blocked |= {before for (before, after), it in waits.items() if it and after in blocked}
        nodes = [
            GraphNode(
                *(key, stage.title, self._state.state_of(stage), standing_of(self._state, stage)),
                step=self._steps[key],
                blocks=key in blocked and key != centre,
            )
            for key, stages in self._stages.items()
            for stage in [chains.current(stages)]
        ]
        return Neighbourhood(
            id=centre,
            nodes=sorted(nodes, key=lambda it: it.step),
            links=[GraphLink(*ends, it and ends[1] in blocked) for ends, it in waits.items()],
            cut_short=self._cut_short,
        )

    def _holds_back(self, edge: Edge) -> bool:
        if edge.wait is Wait.BROKEN:
            return self._state.tasks[edge.task].join_policy is Join.ALL_SUCCESS
        return edge.wait is Wait.PENDING
