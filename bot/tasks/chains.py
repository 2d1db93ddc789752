"""Chains: one ordinary task for each stage. A chain goes by its last stage's id.

# Chains

`--stages author,review:senior,integrate` makes one task for each stage, and `--stages all` is
author, review, integrate, test, publish and finalize. A stage has the task's `--needs`, unless it
names its own after a colon. `--to`, `--after` and `--join` bind only the first stage. Integrate and
publish run one at a time for each project and branch. With a chain's id:

- `hold`, `resume`, `approve`, `cancel`, `retry` and an admin's `done` apply to every stage that is
  not done. So do edits of the title, body, metadata, priority, attempts, project and branch.
- New prerequisites go to the first stage that is not done, and any other edit to the last.
- `why`, `show`, `wait`, `answer`, `changes` and `ask` apply to the stage that it has reached. In
  JSON that stage's reasons are `chain_reasons`.

The stages and their order cannot be edited, so only `task accept` or an admin's `done` skips a
review, and both are recorded. A running task's requirements cannot change.
"""

from collections.abc import Iterable, Sequence, Set
from itertools import pairwise

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid, Refusal, TooLarge
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import graph, lifecycle, lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Join, State, Task
from onelane.bot.tasks.terms import Stage, Terms, serialised
from onelane.bot.tasks.work import NO_WORK, Work

NO_PIPELINE = ("none",)

_MOST_STAGES = 20
_NAMES = tuple(map(str, Stage))


def add(txn: Transaction, draft: Task, stages: Sequence[Terms]) -> list[Task]:
    """Each stage waits for the one before to succeed."""
    first = txn.next_id(Task, len(stages))
    last, key = first + len(stages) - 1, lifecycle.new_key()
    draft = replace(draft, chain=last, work=outlined(None, key, stages))
    chain = []
    for id, terms in enumerate(stages, first):
        chain.append(lifecycle.add(txn, replace(draft, terms=terms, key=key * (id == last)), id))
        draft = replace(draft, join_policy=Join.ALL_SUCCESS, not_before=None)
    for earlier, later in pairwise(chain):
        graph.link(txn, later, earlier)
    return chain


def outlined(work: Work | None, chain_id: str, stages: Iterable[Terms]) -> Work:
    names = tuple(terms.stage or Stage.AUTHOR for terms in stages)
    return replace(work or NO_WORK, chain_id=chain_id, stages=names)


async def outline(txn: Transaction, task: Task) -> Task:
    """Tell a chain's stages what it consists of, if it was stored without that."""
    stages = await lookup.stages_of(txn, task)
    for stage in stages:
        txn.ensure(stage, work=outlined(stage.work, stages[-1].key, (it.terms for it in stages)))
    return txn.latest(task)


def current(stages: Sequence[Task]) -> Task:
    """Where a chain has got to: its first stage that is not done, or else its last."""
    return next((it for it in stages if it.state is not State.DONE), stages[-1])


def newest_work(stages: Iterable[Task]) -> Work:
    """Each stage has a copy, as it was when the stage last had it."""
    return max((it.work or NO_WORK for it in stages), key=lambda it: it.revision, default=NO_WORK)


def checked(words: Sequence[str]) -> tuple[str, ...]:
    """A pipeline as users give it, with `all` spelled out."""
    if len(words) > _MOST_STAGES:
        raise TooLarge("stages has {} items; the limit is {}.", len(words), _MOST_STAGES)
    if tuple(words) == ("all",):
        return _NAMES
    for word in words if tuple(words) != NO_PIPELINE else ():
        name, *needs = word.split(":")
        if name not in _NAMES or "" in needs:
            raise Invalid("There is no stage “{}”. Choose from {}.", word, ", ".join(_NAMES))
    return tuple(words)


def pipeline_for(txn: Transaction, terms: Terms, given: tuple[str, ...]) -> tuple[str, ...]:
    """The one that was given; or, for a task that is not itself a stage, its project's."""
    if given or terms.stage:
        return () if given == NO_PIPELINE else given
    project = txn.model[Backlog].named_project.get((terms.demand.tenant, terms.project))
    return (project and project.stages) or ()


def stages_for(terms: Terms, pipeline: Sequence[str]) -> list[Terms]:
    """`review:senior` is a review stage that needs `senior`, in place of the task's own needs."""
    stages = []
    for word in pipeline:
        name, *needs = word.split(":")
        demand = replace(
            terms.demand,
            needs=tuple(sorted(set(needs or terms.demand.needs))),
            binds_landers=bool(needs) and name == Stage.INTEGRATE,
        )
        stages.append(serialised(replace(terms, demand=demand, stage=Stage(name)), terms))
        terms = replace(terms, demand=replace(terms.demand, target=None))  # --to is for the first
    return stages


async def check_shape(txn: Transaction, task: Task, wanted: Task, dropped: Set[int]) -> None:
    """Refuse an edit that would let a stage run out of turn. `dropped` are prerequisites."""
    is_moved = (wanted.terms.stage, wanted.chain) != (task.terms.stage, task.chain)
    is_loosened = (task.join_policy, wanted.join_policy) == (Join.ALL_SUCCESS, Join.ALL_SETTLED)
    if task.chain is None or not (is_moved or is_loosened or dropped):
        return
    stages = await lookup.stages_of(txn, task)
    ids = [it.id for it in stages]
    if is_moved or not dropped.isdisjoint(ids):
        raise Refusal(
            "{} is in a chain, whose stages and their order cannot change. `/allocate cancel {}`, "
            "and add the one that you want.",
            *(lookup.label(task), stages[-1].key),
        )
    so_far = [it.terms.stage for it in stages[: ids.index(task.id) + 1]]
    if is_loosened and len(so_far) > 1 and Stage.REVIEW in so_far:
        raise Refusal(
            "{} is in a chain with a review, so it runs only if the stage before it succeeds. See "
            "`/allocate why {}`.",
            *(lookup.label(task), stages[-1].key),
        )
