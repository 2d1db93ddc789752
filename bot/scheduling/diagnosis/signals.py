"""Work that should be moving and is not. Each episode is one Slack message, edited as it goes.

# Work that should be moving

Each of these warns after 5 minutes and turns critical after 10. `allocate signals` lists them.

- A mismatch: there is runnable work and a free agent that fits, but no lease.
- A stranded stage: a later stage that nobody takes, or a task that no present agent can run.
- A busy lock: a stage holds or waits for an exclusive resource. A landing queue that is moving does
  not count.
"""

import math

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, duration, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms, notices
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.pacing import Rank
from onelane.bot.scheduling.diagnosis.outlook import survey, takers
from onelane.bot.scheduling.evaluate import shared_obstacles
from onelane.bot.scheduling.queues import id_of
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.records import Level, Rejection, Signal
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import Stage

MISMATCH = "mismatch"
TICK_SECONDS = 30

_STRANDED = "stranded:"
_LOCK = "lock:"
_LEVELS = ((Level.WARNING, 300), (Level.CRITICAL, 600))


def note_round(txn: Transaction, tenant: str, rejections: list[Rejection], *, audit: bool) -> None:
    """An audit does not take the round's word for it that nothing assignable is left."""
    state = txn.model[Allocator]
    signal = state.signal.get((tenant, MISMATCH))
    witness = rejections[0].task_id if rejections else None
    if witness is None and (audit or signal) and tenant not in state.triggered:
        witness = _passed_over(state, tenant)
    if witness and signal is None:
        txn.insert(Signal(txn.next_id(Signal), tenant, MISMATCH, witness, txn.now))
    if rejections:
        first = rejections[0]
        text = say(
            "`{}` was picked for {}, and the claim refused it ({}). This is a defect in Onelane; "
            "other work goes on. See `/allocate rounds`. Restarting the hub rebuilds its model.",
            *(first.task_id, who(first.agent), ", ".join(first.reasons)),
        )
        alarms.sound(txn, AlarmName.LEASE_REJECTED, tenant, text, tenant)
    elif signal and witness is None:
        _end(txn, signal)
        alarms.clear(
            txn,
            AlarmName.LEASE_REJECTED,
            tenant,
            say("tasks are being assigned with none refused."),
        )


def _passed_over(state: Allocator, tenant: str) -> str | None:
    pool = state.pools[tenant]
    if not any(pool.fleet.able(demand) & pool.fleet.free for demand in pool.lines):
        return None
    heads = (state.tasks[id_of(ranks[-1])] for ranks in survey(state, tenant).runnable.values())
    return next((task.key for task in heads if takers(state, task)), None)


def escalate(txn: Transaction) -> None:
    for signal in txn.model[Allocator].signals:
        if signal.holder is None:  # a lock's waits for a fresh look at who has it
            _escalate(txn, signal)


def watch_locks(txn: Transaction, tenant: str) -> None:
    """One signal for each exclusive resource that a stage holds, or waits for."""
    state = txn.model[Allocator]
    waits = _oldest_waits(state, tenant)
    ended = {it.id: it for it in state.signals if it.tenant == tenant and it.holder}
    for reservation in (it for it in state.reservations if it.tenant == tenant):
        task, lease = state.tasks[reservation.task], state.leases[reservation.lease]
        oldest = waits.get(reservation.resource, math.inf)
        if (oldest := min(oldest, lease.started_at) if task.terms.stage else oldest) == math.inf:
            continue
        since = max(oldest, lease.started_at)
        if reservation.moved_at is not None:  # a lander that is getting through its queue
            oldest = since = reservation.moved_at
        subject, holder = _LOCK + reservation.resource, state.agents[lease.agent].name
        if signal := state.signal.get((tenant, subject)):
            del ended[signal.id]
            if oldest > signal.started_at:  # all who were there when it began have been through
                _end(txn, signal)
                signal = None
        if signal is None:
            signal = txn.insert(Signal(txn.next_id(Signal), tenant, subject, task.key, since))
        told = signal.told if signal.level else escalation.person_for(txn, task)
        _escalate(txn, txn.ensure(signal, task_id=task.key, holder=holder, told=told))
    for signal in ended.values():
        _end(txn, signal)


def _oldest_waits(state: Allocator, tenant: str) -> dict[str, float]:
    """By resource: since when a stage has had nothing else in its way."""
    oldest: dict[str, float] = {}
    for line in state.pools[tenant].lines.values():
        for terms, ranks in line.queues.items():
            obstacles = shared_obstacles(state, terms) if terms.stage and terms.exclusive else ()
            if obstacles and all(it.code is Code.RESOURCE_BUSY for it in obstacles):
                since = min(state.tasks[id_of(rank)].ready_at for rank in ranks)
                for _, resource in obstacles:
                    oldest[resource] = min(since, oldest.get(resource, since))
    return oldest


def watch_stages(txn: Transaction, tenant: str) -> None:
    state = txn.model[Allocator]
    stranded = _stranded(state, tenant)
    for stage in Stage:
        signal, task = state.signal.get((tenant, _STRANDED + stage)), stranded.get(stage)
        if signal and (task is None or task.ready_at > signal.started_at + TICK_SECONDS):
            _end(txn, signal)  # the stage has moved since
            signal = None
        if signal and task and signal.task_id != task.key:  # the one that it named has gone
            signal = txn.update(signal, task_id=task.key)
            if signal.level is not Level.WATCHING:
                _show(txn, signal, _warning(signal))
        if task and signal is None:
            since = max(task.ready_at, txn.now - TICK_SECONDS)
            txn.insert(Signal(txn.next_id(Signal), tenant, _STRANDED + stage, task.key, since))


def _stranded(state: Allocator, tenant: str) -> dict[Stage, Task]:
    """Each stage's longest-waiting runnable task. New work behind busy agents is just a backlog."""
    oldest: dict[Stage, Task] = {}
    fleet = state.pools[tenant].fleet
    for terms, ranks in survey(state, tenant).runnable.items():
        stage = terms.stage or Stage.AUTHOR
        if stage is Stage.AUTHOR and fleet.able(terms.demand) & fleet.present:
            continue
        task = state.tasks[id_of(ranks[-1])]
        if stage not in oldest or task.ready_at < oldest[stage].ready_at:
            oldest[stage] = task
    return oldest


def _escalate(txn: Transaction, signal: Signal) -> None:
    reached = [level for level, after in _LEVELS if txn.due(signal.started_at + after)]
    if reached and reached[-1] > signal.level:
        signal = txn.update(signal, level=reached[-1])
        text = _warning(signal)
        if _is_a_landers(txn, signal):
            text = say(
                "{} The lander {} has decided on no change in that time. If it is stuck, restart "
                "it, or free the branch with `/allocate leave {}`.",
                *(text, *[who(signal.holder or "")] * 2),
            )
        elif signal.holder:
            text = say(
                "{} {} holds it now, for `{}`. If that is stuck, an admin's "
                "`/allocate giveback {}` frees the lock, and `/allocate cancel {}` drops the task.",
                *(text, who(signal.holder), *[signal.task_id] * 3),
            )
        _show(txn, signal, text)


def _warning(signal: Signal) -> Text:
    return say(
        "{}: {} since {}. See `/allocate why {}`.",
        *(signal.level.name.title(), _condition(signal), moment(signal.started_at), signal.task_id),
    )


def _is_a_landers(txn: Transaction, signal: Signal) -> bool:
    held = txn.model[Allocator].reserved.get((signal.tenant, signal.subject.removeprefix(_LOCK)))
    return bool(signal.holder and held and held.lander)


def _end(txn: Transaction, signal: Signal) -> None:
    if signal.level is Level.WATCHING and signal.subject != MISMATCH:
        txn.delete(signal)  # an ordinary wait
        return
    txn.update(signal, ended_at=txn.now)
    if signal.level is not Level.WATCHING:
        lasted = duration(txn.now - signal.started_at)
        for topic in _show(txn, signal, say("Resolved: {} for {}.", _condition(signal), lasted)):
            notices.retire(txn, topic)


def _condition(signal: Signal) -> Text:
    if signal.subject == MISMATCH:
        return say("ready work has been waiting beside free agents")
    if signal.holder:
        return say("the lock {} has been busy", signal.subject.removeprefix(_LOCK))
    return say("{} work has been stranded", signal.subject.removeprefix(_STRANDED))


def _show(txn: Transaction, signal: Signal, text: Text) -> list[str]:
    policy = txn.policy
    places = [Address(user=admin) for admin in policy.admins]
    if policy.alarm_channel:
        places = [Address(channel=policy.alarm_channel)]
    if signal.told:
        places = [Address(user=signal.told[1:]), *(it for it in places if it.channel)]
    topics = {f"signal:{signal.id}:{place.channel or place.user}": place for place in places}
    for topic, place in topics.items():
        notices.show(txn, topic, place, text, rank=Rank.ALARM)
    return list(topics)
