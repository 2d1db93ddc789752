"""A fix on its way through review to main, while its owner keeps the red.

Only this chain is exempt from the hold, and only for as long as that owner's tenure is sound.
However a delivery ends, its chain is no longer a fix, so a retry of it waits like any other task.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.text import Text, duration, plain, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import (
    episodes,
    ownership,
    reporters,
    tenures,
    timeline,
    transitions,
)
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    Happening,
    Phase,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.scheduling import fixes, leases
from onelane.bot.scheduling.fixing import cause_text
from onelane.bot.scheduling.fixing.rows import FixDelivery, Fixing, FixOrigin
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, editing, lookup, pushes
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.rows import HoldKind, State, Task
from onelane.bot.tasks.terms import Stage
from onelane.common.api import RED_MAIN

# How long one stage may take, in TTLs.
_UNATTENDED = 2
_IN_ALL = 8


def may_land(txn: Transaction, task: Task) -> bool:
    """Whether this stage lands the fix of an owner who may work right now."""
    for delivery in txn.model[Fixing].deliveries if Blockers in txn.model else ():
        if delivery.integrate == task.id and (tenure := _tenure_of(txn, delivery)):
            episode = txn.model[Blockers].episodes[delivery.episode_id]
            return tenure.is_won and not episodes.rivals_of(txn, episode)
    return False


def up_to_landing(stages: Sequence[Task]) -> Sequence[Task]:
    """A chain as far as its first integrate stage that is not done. With none, it is empty."""
    for number, stage in enumerate(stages, start=1):
        if stage.terms.stage is Stage.INTEGRATE and stage.state is not State.DONE:
            return stages[:number]
    return ()


def begin(txn: Transaction, tenure: Tenure, stages: Sequence[Task], origin: FixOrigin) -> None:
    """`stages` end with the one that lands it."""
    last, current = stages[-1], chains.current(stages)
    whose = (tenure.episode_id, tenure.reporter_id, origin)
    what = (last.chain_id, last.id, last.priority)
    txn.insert(FixDelivery(txn.next_id(FixDelivery), *whose, *what, current.id, txn.now))
    for stage in stages:
        _mark(txn, stage, RED_MAIN, fixes.PRIORITY)
    txn.ensure(txn.model[Blockers].episodes[tenure.episode_id], setback=None)
    timeline.note(txn, tenure, Happening.REF, say("the fix is task {}", last.chain_id))


async def advance(txn: Transaction, episode: Episode, delivery: FixDelivery) -> None:
    state, tenure = txn.model[Allocator], _tenure_of(txn, delivery)
    if tenure is None and not _stands_again(txn, episode, delivery):
        await withdraw(txn, delivery)
        return
    stage = state.tasks.rows.get(delivery.stage)
    if stage is None or stage.id in state.graph.pending:
        stage = chains.current(await _stages(txn, delivery))
    if stage.id != delivery.stage:
        delivery = txn.update(delivery, stage=stage.id, stage_at=txn.now, idle_at=None)
    if stage.state is State.DONE:
        await _await_the_verdict(txn, delivery, stage)
    elif why := _setback(delivery, stage) or _delay(txn, delivery, stage):
        await _give_up(txn, episode, delivery, stage, why)
    elif tenure is not None and tenure.is_won and stage.id == delivery.integrate:
        _follow_the_landing(txn, tenure, stage)


async def withdraw(txn: Transaction, delivery: FixDelivery) -> None:
    """A chain that somebody else added carries on as an ordinary task."""
    stages = await _end(txn, delivery)
    if delivery.origin is not FixOrigin.TASK:
        cancel(txn, stages)
    if delivery.origin is FixOrigin.FIXER:
        txn.update(txn.model[Fixing].fix_task_of[delivery.episode_id], task=None)


async def leave_to_the_lander(txn: Transaction, delivery: FixDelivery) -> None:
    """It is no longer a fix, and only git can say whether it has landed."""
    *_, landing = await _end(txn, delivery)
    _mark(txn, landing, None, landing.priority)


def cancel(txn: Transaction, stages: Sequence[Task]) -> None:
    """What is left of a chain that the hub made, unless a lander may already have pushed it."""
    for stage in map(txn.latest, reversed(stages)):
        if stage.terms.stage is Stage.INTEGRATE and stage.state is not State.DONE:
            stage = _mark(txn, stage, None, stage.priority)
        if stage.resident and not pushes.unconfirmed(stage):
            leases.cancel(txn, stage, THE_HUB)


def _tenure_of(txn: Transaction, delivery: FixDelivery) -> Tenure | None:
    tenure = txn.model[Blockers].tenure_of.get(delivery.episode_id)
    return tenure if tenure and tenure.reporter_id == delivery.reporter else None


def _stands_again(txn: Transaction, episode: Episode, delivery: FixDelivery) -> bool:
    """Whether its owner has only been paused, and is first at the next election."""
    blockers = txn.model[Blockers]
    is_taken = episode.id in blockers.tenure_of or episodes.rivals_of(txn, episode)
    return blockers.reporters[delivery.reporter].turn is Turn.FIRST and not is_taken


async def _stages(txn: Transaction, delivery: FixDelivery) -> list[Task]:
    last = (await lookup.by_id(txn, Task, [delivery.integrate]))[delivery.integrate]
    stages = await lookup.stages_of(txn, last)
    return stages[: [it.id for it in stages].index(last.id) + 1]


def _mark(txn: Transaction, stage: Task, fixed: str | None, priority: int) -> Task:
    stage = txn.latest(stage)
    wanted = replace(stage, terms=replace(stage.terms, fixes=fixed), priority=priority)
    editing.revise(txn, stage, wanted, THE_HUB, relinked=False)
    return txn.latest(stage)


async def _end(txn: Transaction, delivery: FixDelivery) -> list[Task]:
    stages = await _stages(txn, delivery)
    if delivery.origin is FixOrigin.TASK:
        stages = [_mark(txn, stage, None, delivery.priority) for stage in stages]
    txn.delete(txn.latest(delivery))
    if delivery.episode_id in txn.model[Blockers].episodes.rows and (
        tenure := _tenure_of(txn, delivery)
    ):
        txn.update(tenure, alive_at=txn.now, asked_at=None)
    return stages


def _follow_the_landing(txn: Transaction, tenure: Tenure, stage: Task) -> None:
    """So that GitHub's gate lets the fix through, and its commit is not taken for a stray merge."""
    lease = txn.model[Allocator].lease_of.get(stage.id)
    if lease and lease.evidence and lease.evidence.pr:
        ownership.set_pr(txn, tenure, lease.evidence.pr, None)
    if pushes.is_under_way(txn, stage):
        ownership.mark_fixed(txn, tenure, say("task {} is landing", stage.chain_id))


async def _await_the_verdict(txn: Transaction, delivery: FixDelivery, landed: Task) -> None:
    await _end(txn, delivery)
    if (tenure := _tenure_of(txn, delivery)) is None:
        return
    why = say("task {} is done", landed.chain_id)
    if not tenure.is_won:
        tenures.vacate(txn, tenure, TenureEnding.REFUSED, why)
    elif tenure.phase is Phase.VERIFYING:
        transitions.apply(txn, tenure, Move.FIXED)  # its time runs from now
    else:
        ownership.mark_fixed(txn, tenure, why)


def _setback(delivery: FixDelivery, stage: Task) -> Text | None:
    if stage.state is State.CANCELLED:
        return say("it was cancelled")
    if stage.state is State.FAILED:
        return say("its {} stage failed", stage.terms.stage)
    has_no_author = delivery.origin in (FixOrigin.BRANCH, FixOrigin.REVERT)
    if has_no_author and stage.terms.stage is Stage.AUTHOR:
        return say("it was sent back for changes")
    if delivery.origin is not FixOrigin.TASK and stage.hold in (HoldKind.REWORK, HoldKind.STALLED):
        return say("it kept coming back")
    return None


def _delay(txn: Transaction, delivery: FixDelivery, stage: Task) -> Text | None:
    """A stage that waits for a person has as long as one that somebody is working on."""
    ttl, name = txn.policy.timing.ttl, stage.terms.stage
    is_attended = stage.id in txn.model[Allocator].lease_of or stage.hold is not None
    if episodes.merge_stop(txn, stage.tenant) is not None:  # so the wait is not the fix's fault
        is_attended = True
        if txn.due(delivery.stage_at + ttl):
            delivery = txn.update(delivery, stage_at=txn.now)
    idle_at = None if is_attended else delivery.idle_at or txn.now
    txn.ensure(delivery, idle_at=idle_at)
    if idle_at is not None and txn.due(idle_at + _UNATTENDED * ttl):
        return say("nobody took its {} stage for {}", name, duration(_UNATTENDED * ttl))
    if txn.due(delivery.stage_at + _IN_ALL * ttl):
        return say("its {} stage was not done within {}", name, duration(_IN_ALL * ttl))
    return None


async def _give_up(
    txn: Transaction, episode: Episode, delivery: FixDelivery, stage: Task, why: Text
) -> None:
    """A lane that came forward keeps the red, and may try again. An agent's attempt is over."""
    await withdraw(txn, delivery)
    if stage.work and stage.work.branch and delivery.origin is not FixOrigin.BRANCH:
        txn.update(episode, fix_branch=stage.work.branch)
    setback = say("The last fix did not land, because {}: see `/allocate show {}`.", why, stage.key)
    txn.update(episode, setback=plain(setback))
    why = say("task {} did not land the fix, because {}", delivery.chain_id, why)
    tenure = _tenure_of(txn, delivery)
    if tenure is not None and tenure.phase is Phase.VERIFYING:
        tenure = transitions.apply(txn, tenure, Move.FIX_FAILED)
    if delivery.origin is FixOrigin.FIXER:
        if stage.state is State.CANCELLED:  # whoever did that does not want another in its place
            txn.update(txn.model[Fixing].fix_task_of[episode.id], stopped=True)
        if tenure is not None:
            ending = TenureEnding.RELEASED if tenure.is_won else TenureEnding.REFUSED
            tenures.vacate(txn, tenure, ending, why)
        return
    owner = txn.model[Blockers].reporters[delivery.reporter]
    timeline.add(txn, episode.id, Happening.REF, owner.lane, why)
    if delivery.origin is FixOrigin.REVERT:
        return  # whoever asked for it is told, with the owner
    news = say(
        "`{}` is still yours, but {}. Say {} again, or {}.",
        *(episode.title, why),
        reporters.command(episode, "land", owner.lane, "BRANCH"),
        reporters.command(episode, "release", owner.lane),
    )
    cause_text.tell_lane(txn, owner, news, last_words(stage))


def last_words(stage: Task) -> Text | str:
    """For the owner alone: people from other organisations can read the timeline."""
    last = stage.history[-1] if stage.history else None
    if last is None or last.evidence is None or not last.evidence.notes:
        return ""
    return say("{} said: {}", who(last.agent), decisions.quoted(last.evidence.notes))
