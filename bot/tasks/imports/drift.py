"""What ids alone do not show in a new export: items that are renumbered, reworded or gone."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid
from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import live_issues, lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import tracked
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.imports.staged_imports import Turns
from onelane.bot.tasks.imports.tracker_words import plainly
from onelane.bot.tasks.rows import HoldKind, ImportScope, State, Task
from onelane.bot.tasks.source import BacklogSource, Ids, digest

_BEFORE_AN_ID = re.compile(".*[:#]")
_ID_COLUMNS = ("number", "issue key")
_ALIKE = 0.75
_MOST_COMPARISONS = 20_000
_CHARACTERS_COMPARED = 150


class Drift(NamedTuple):
    absent: list[Task]  # the unfinished ones. Each stands for its chain
    renumbered: int


async def follow(
    turns: Turns, source: BacklogSource, scope: ImportScope, entries: Sequence[Entry]
) -> Drift:
    """A renumbered entry gets the name that its task has, and a doubtful one is held."""
    if not scope.id:
        if not source.is_prefix_chosen:
            await _refuse_if_imported_plainly(turns, entries)
        return Drift([], 0)
    is_in_doubt = source.is_whole and await _has_new_titles(turns, entries)
    states = [*State] if is_in_doubt else [State.OPEN, State.LEASED]
    tasks = await _imported(turns, states, await turns.take(_test_for, scope))
    renumbered = 0
    if is_in_doubt and source.ids is Ids.COUNTED:
        renumbered = await _restore_names(entries, tasks)
    names = {it.name for it in entries}
    # Backlogs that have keys of their own, such as SHOP-7, share the empty prefix.
    keys = {_key_of(it) for it in names} if not scope.prefix else None
    gone = [
        it
        for name, it in tasks.items()
        if name not in names and (not keys or _key_of(name) in keys)
    ]
    if is_in_doubt:
        running = await turns.take(_running)
        begun = [it for it in gone if it.state is State.DONE or it.id in running]
        await _hold_rewordings([it for it in entries if it.name not in tasks], begun)
    return Drift(
        [it for it in gone if it.resident and not tracked.is_known_to_be_gone(it)], renumbered
    )


async def _has_new_titles(turns: Turns, entries: Sequence[Entry]) -> bool:
    async for some in in_slices(it for it in entries if not it.left_out):
        tasks = await turns.take(lookup.exactly, turns.staged.tenant, [it.name for it in some])
        if any(it.name not in tasks or tasks[it.name].title != it.draft.title for it in some):
            return True
    return False


async def _refuse_if_imported_plainly(turns: Turns, entries: Sequence[Entry]) -> None:
    """Read as Onelane's own, as it was before there were readers, a file gave other names."""
    items = {(_BEFORE_AN_ID.sub("", it.name), it.draft.title): it for it in entries}

    def twin_of(task: Task) -> Entry | None:
        if task.source is None or "tracker" in (columns := task.metadata or {}):
            return None
        ids = (str(it).lower() for name, it in columns.items() if plainly(name) in _ID_COLUMNS)
        twins = (items.get((id, task.title)) for id in (task.source, *ids))
        return next((it for it in twins if it and it.name != task.source), None)

    for task in (await _imported(turns, [*State], twin_of)).values():
        twin = twin_of(task)
        raise Invalid(
            "{} is here already, from a file that was read as Onelane's own. `--plain` reads this "
            "one so too. To add its items anew, cancel the old ones and give `--prefix {}`.",
            *(
                lookup.label(task),
                "".join(_BEFORE_AN_ID.findall(twin.name if twin else "")) or "new:",
            ),
        )


async def _imported(
    turns: Turns, states: Collection[State], is_wanted: Callable[[Task], object]
) -> dict[str, Task]:
    """By their names. Each stands for its chain."""

    async def page(txn: Transaction, after: int) -> lookup.Page:
        async for first in lookup.scan(txn, turns.staged.tenant, states, after):
            return first
        return lookup.Page([], None)

    found: dict[str, Task] = {}
    after: int | None = 0
    while after is not None:
        tasks, after = await turns.take(page, after)
        ends = (it for it in tasks if it.chain in (None, it.id) and not live_issues.is_live(it))
        found.update((it.source, it) for it in ends if it.source and is_wanted(it))
    return found


async def _test_for(txn: Transaction, scope: ImportScope) -> Callable[[Task], bool]:
    prefixes = (it.prefix for it in txn.model[Backlog].import_scopes if it.tenant == scope.tenant)
    longer = tuple(it for it in prefixes if len(it) > len(scope.prefix))

    def belongs(task: Task) -> bool:
        name, tracker = task.source or "", (task.metadata or {}).get("tracker")
        is_named_so = name.startswith(scope.prefix) and not name.startswith(longer)
        return is_named_so and tracker == scope.tracker

    return belongs


async def _running(txn: Transaction) -> set[int]:
    return tracked.running_chains(txn)


async def _restore_names(entries: Sequence[Entry], tasks: dict[str, Task]) -> int:
    """Putting an item into a plan renumbers those after it. A title that is unique follows it."""
    here, there = (
        Counter(it.title for it in tasks.values()),
        Counter(it.draft.title for it in entries),
    )
    named = {it.title: name for name, it in tasks.items() if here[it.title] == there[it.title] == 1}
    moves = {it.name: to for it in entries if (to := named.get(it.draft.title, it.name)) != it.name}
    taken = set(moves.values())
    names = moves | {
        it.name: f"{it.name}-{digest(it.draft.title)[:6]}"
        for it in entries
        if it.name in taken and it.name not in moves
    }
    async for some in in_slices(entries if names else ()):
        for entry in some:
            entry.name = names.get(entry.name, entry.name)
            entry.after = tuple(names.get(it, it) for it in entry.after)
    return len(moves)


async def _hold_rewordings(new: Sequence[Entry], begun: Sequence[Task]) -> None:
    """Only a person can tell the same work in other words from the next of its kind."""
    new = [it for it in new if it.draft.state is State.OPEN and not (it.draft.hold or it.left_out)]
    latest = begun[-1 - _MOST_COMPARISONS // (len(new) or 1) :]
    titles = {_compared(it): it.source for it in latest}
    for entry in new if titles else ():
        for title in get_close_matches(_compared(entry.draft), titles, 1, _ALIKE):
            reason = f"it may be a rewording of work that is done or running ({titles[title]})"
            entry.draft = replace(entry.draft, hold=HoldKind.MANUAL, hold_reason=reason)
        await asyncio.sleep(0)


def _compared(task: Task) -> str:
    return task.title[:_CHARACTERS_COMPARED].casefold()


def _key_of(name: str) -> str:
    return name.rpartition("#" if "#" in name else "-")[0]
