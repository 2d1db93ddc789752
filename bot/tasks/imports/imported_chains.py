"""Chains in an import: those that a file spells out, and those that a pipeline makes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import chains, lifecycle, lookup
from onelane.bot.tasks.follow_ups import FollowUps
from onelane.bot.tasks.imports.import_plan import Entry, with_binding
from onelane.bot.tasks.rows import Join, State, Task
from onelane.bot.tasks.terms import Stage, Terms


def most_tasks(txn: Transaction, entries: Iterable[Entry]) -> int:
    return sum(len(_pipeline(txn, entry)) or 1 for entry in entries)


async def staged(txn: Transaction, tenant: str, entries: Sequence[Entry]) -> list[Entry]:
    """The entries, matched with their tasks. A record that has a pipeline becomes its stages."""
    existing = await lookup.exactly(txn, tenant, [it.name for it in entries])
    found, earlier = list[Entry](), list[Entry]()
    for entry in entries:
        words = _pipeline(txn, entry)
        if task := existing.get(entry.name):
            entry.existing, words = task, await _as_imported(txn, entry, task, words)
        elif entry.left_out:
            continue
        if words:
            earlier += (stages := _earlier_stages(entry, words))
            found += stages
        found.append(entry)
    existing = await lookup.exactly(txn, tenant, [it.name for it in earlier])
    for entry in earlier:
        entry.existing = existing.get(entry.name)
    return found


def group(named: dict[str, Entry]) -> list[list[Entry]]:
    """Each chain's stages, in the order in which they run."""
    earlier = defaultdict[str, list[Entry]](list)
    for entry in named.values():
        if entry.last_stage is None:
            continue
        if entry.last_stage not in named:
            raise Invalid(
                "{}: its last stage, `{}`, is not in the file. Add it, or empty `last_stage`.",
                *(entry.place.capitalize(), entry.last_stage),
            )
        earlier[entry.last_stage] += [entry] * (entry.name != entry.last_stage)
    return [_in_order(stages, named[last]) for last, stages in earlier.items()]


def join(stages: Sequence[Entry]) -> None:
    """Make a chain of entries that have their ids."""
    last = stages[-1]
    if len({stage.existing is None for stage in stages}) > 1:
        raise Invalid(
            "{}: only some of its chain's stages are new, and a chain's stages cannot change. "
            "`--prefix NAME` adds it as a new chain.",
            last.place.capitalize(),
        )
    work = None
    if last.existing is None:
        _require_review_to_bind(stages)
        for stage, id in zip(stages, sorted(it.id for it in stages), strict=True):
            stage.id = id  # which is what orders a chain
        last.draft = replace(last.draft, key=lifecycle.new_key())
        work = chains.outlined(None, last.draft.key, (it.draft.terms for it in stages))
    for stage in stages:
        stage.draft = replace(stage.draft, chain=last.id, work=work)
        # An export gives each stage's needs, and not that they were asked of that stage alone.
        terms, usual = stage.draft.terms, stages[0].draft.terms.demand.needs
        if terms.stage is Stage.INTEGRATE and terms.demand.needs not in ((), usual):
            stage.draft = with_binding(stage.draft, True)


async def admit_follow_ups(txn: Transaction, lease_id: int, new: Sequence[Entry]) -> None:
    follow_ups, whole = FollowUps(txn, lease_id), defaultdict[int, list[Entry]](list)
    for entry in new:
        whole[entry.draft.chain or entry.id].append(entry)
    for stages in whole.values():
        to_run = [it.draft.terms.stage for it in stages if it.draft.state is not State.DONE]
        first = follow_ups.admit(stages[0].draft, to_run)
        for it in stages:
            it.draft = replace(it.draft, parent=first.parent)
            if first.hold:
                it.draft = replace(it.draft, hold=first.hold, hold_reason=first.hold_reason)


def stage_names(last: str, earlier: Iterable[Terms]) -> Iterator[str]:
    """The sources of a chain's earlier stages, from that of its last."""
    seen = Counter[Stage | None]()
    for terms in earlier:
        seen[terms.stage] += 1
        yield f"{terms.stage}{seen[terms.stage] if seen[terms.stage] > 1 else ''}/{last}"


def _pipeline(txn: Transaction, entry: Entry) -> Sequence[str]:
    if entry.last_stage or entry.draft.state is not State.OPEN:
        return ()
    return chains.pipeline_for(txn, entry.draft.terms, entry.stages)


async def _as_imported(
    txn: Transaction, entry: Entry, task: Task, words: Sequence[str]
) -> Sequence[str]:
    """A record keeps the shape that it was first given, whatever its project's pipeline is now."""
    if task.chain != task.id or entry.last_stage or entry.draft.terms.stage or not task.work:
        return ()
    if tuple(word.partition(":")[0] for word in words) == task.work.stages:
        return words
    stages = await lookup.stages_of(txn, task)
    return [":".join((it.terms.stage or Stage.AUTHOR, *it.terms.demand.needs)) for it in stages]


def _earlier_stages(entry: Entry, words: Sequence[str]) -> list[Entry]:
    """The entry itself becomes the last stage, so that its id stands for the whole chain."""
    *earlier, last = chains.stages_for(entry.draft.terms, words)
    draft, after = entry.draft, entry.after
    stages = []
    for terms, name in zip(earlier, stage_names(entry.name, earlier), strict=True):
        stage = Entry(entry.place, name, replace(draft, terms=terms), after, entry.name)
        stage.is_implied, stage.is_tracked, stage.left_out = True, entry.is_tracked, entry.left_out
        stages.append(stage)
        draft, after = replace(draft, join_policy=Join.ALL_SUCCESS, not_before=None), (name,)
    entry.draft, entry.after, entry.last_stage = replace(draft, terms=last), after, entry.name
    return stages


def _in_order(earlier: Sequence[Entry], last: Entry) -> list[Entry]:
    """Back from the last along `after`, since a spreadsheet may have sorted the file."""
    rest, stages = {it.name: it for it in earlier}, [last]
    while name := next((it for it in stages[-1].after if it in rest), None):
        stages.append(rest.pop(name))
    return [*rest.values(), *reversed(stages)]


def _require_review_to_bind(stages: Sequence[Entry]) -> None:
    if all(it.draft.terms.stage is not Stage.REVIEW for it in stages):
        return
    for earlier, later in pairwise(stages):
        is_early = later.draft.state is State.DONE and earlier.draft.state is not State.DONE
        if (
            is_early
            or earlier.name not in later.after
            or later.draft.join_policy != Join.ALL_SUCCESS
        ):
            raise Invalid(
                "{}: `{}` is in a chain with a review, so it must come after `{}` has succeeded. "
                "Check its `after`, `join` and `state`.",
                *(later.place.capitalize(), later.name, earlier.name),
            )
