"""How an import ends: old tasks change as the new ones appear."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from onelane.bot.core.bulk import BulkOrder
from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import editing, graph, lifecycle, lookup, portions
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import tracked
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.rows import Edge, Task

REVEALS_PER_CHANGE = 3  # that cost as much as changing one task

_CHARACTERS_PER_EDGE = 500  # likewise
_EDGES_PER_CHAIN = 10  # for finding and holding its stages


class ReviseTasks(BulkOrder, frozen=True):
    entries: Sequence[Entry]
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        edges = await edges_of(txn, self.entries)
        ids = {id for entry in self.entries for id in (entry.id, *entry.prerequisites)}
        known = await lookup.by_id(txn, Task, ids)
        for entry in self.entries:
            task = known[entry.id]
            after = [known[id] for id in entry.prerequisites]
            relinked = graph.relink(txn, task, edges[task.id], after)
            editing.revise(txn, task, entry.wanted(task), self.by, relinked=relinked)

    async def in_portions(self, txn: Transaction) -> AsyncIterator[BulkOrder]:
        async for some in portions.of(
            txn, self.entries, attrgetter("id"), with_edges=True, extra_edges=_weight
        ):
            yield ReviseTasks([replace(it, existing=None, after=()) for it in some], self.by)


class FollowTracker(BulkOrder, frozen=True):
    entries: Sequence[Entry]
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        await tracked.follow(txn, self.entries, self.by)

    async def in_portions(self, txn: Transaction) -> AsyncIterator[BulkOrder]:
        """What happens to a stage depends on those before it, so a chain stays together."""
        chains = defaultdict[int, list[Entry]](list)
        async for entries in in_slices(it for it in self.entries if it.is_tracked):
            for entry in entries:
                chains[(entry.existing and entry.existing.chain) or entry.id].append(entry)
        async for some in portions.of(
            txn,
            list(chains),
            int,
            with_edges=True,
            extra_edges=lambda id: sum(1 + _weight(it) for it in chains[id]),
        ):
            yield FollowTracker([entry for id in some for entry in chains[id]], self.by)


class HoldAbsent(BulkOrder, frozen=True):
    chains: Sequence[int]
    by: str

    async def carry_out(self, txn: Transaction) -> None:
        for last in (await lookup.by_id(txn, Task, self.chains)).values():
            for stage in await lookup.stages_of(txn, last) if last.resident else ():
                if stage.resident:
                    tracked.hold_as_gone(txn, stage, self.by)

    async def in_portions(self, txn: Transaction) -> AsyncIterator[BulkOrder]:
        async for some in portions.of(
            txn, self.chains, int, with_edges=False, extra_edges=lambda id: _EDGES_PER_CHAIN
        ):
            yield HoldAbsent(some, self.by)


class RevealTasks(BulkOrder, frozen=True):
    """The first `count` of a staged import's hidden tasks. It ends with the last of them."""

    staged: int
    count: int

    async def carry_out(self, txn: Transaction) -> None:
        staged = txn.model[Backlog].staged_imports[self.staged]
        tasks = await lookup.by_id(txn, Task, staged.tasks[: self.count])
        lifecycle.announce(txn, tasks.values())
        if rest := staged.tasks[self.count :]:
            txn.update(staged, first_task=rest.start, written=len(rest))
        else:
            txn.delete(staged)

    async def in_portions(self, txn: Transaction) -> AsyncIterator[BulkOrder]:
        most = portions.TASKS_PER_TURN * REVEALS_PER_CHANGE
        for _ in range(0, max(self.count, 1), most):
            yield RevealTasks(self.staged, most)


KINDS = (ReviseTasks, FollowTracker, HoldAbsent, RevealTasks)


async def edges_of(txn: Transaction, entries: Sequence[Entry]) -> dict[int, list[Edge]]:
    edges: dict[int, list[Edge]] = {entry.id: [] for entry in entries}
    for edge in await lookup.edges_of(txn, edges):
        edges[edge.task].append(edge)
    return edges


def _weight(entry: Entry) -> int:
    text = len(entry.draft.body) + len(entry.draft.context)
    return len(entry.prerequisites) + text // _CHARACTERS_PER_EDGE
