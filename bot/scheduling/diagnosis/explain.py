"""`evaluate`'s reasons in words, each with the command that mends it."""

import asyncio
from collections.abc import Hashable
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from onelane.bot.core.slices import SLICE
from onelane.bot.core.text import Text, count, joined, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.constraints import own_obstacles
from onelane.bot.scheduling.diagnosis import places
from onelane.bot.scheduling.diagnosis.outlook import able_to, pair_counts, prospect
from onelane.bot.scheduling.evaluate import evaluate_task
from onelane.bot.scheduling.reasons import Code, Reason
from onelane.bot.scheduling.results import verdicts
from onelane.bot.scheduling.spending import budgets, rests
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lookup, pushes
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, Join, State, Task
from onelane.bot.tasks.terms import Demand, Stage, Terms, turn_of
from onelane.common.api import RED_MAIN

_ROOTS_SHOWN = 5
_NAMES_SHOWN = 5
DEPENDENCY = (Code.DEPENDENCY_FAILED, Code.DEPENDENCY_PENDING)
_PASSES_BY_ITSELF = {
    Code.LEASED,
    Code.BACKOFF,
    Code.SCHEDULED,
    Code.RESOURCE_BUSY,
    Code.ALL_BUSY,
    Code.ASSIGNABLE,
}
_NOBODY = (Code.NO_AGENTS, Code.NO_CAPABLE_AGENT, Code.AGENTS_OFFLINE)
_MISFITS = {
    Code.CAPABILITY: "with a capability missing",
    Code.TARGET: "other than its target",
    Code.TRUST: "with too little trust",
    Code.PLATFORM: "on another platform",
    Code.ARCH: "on another architecture",
    Code.HARDWARE: "without the hardware",
    Code.STAGE: "doing only other stages",
    Code.RESOURCES: "with too few resources",
    Code.PROJECT: "working only on other projects",
    Code.REPOSITORY: "landing in another repository",
}


class Explanation(Struct, frozen=True):
    code: Code
    task_id: str  # the task that it is true of: the one asked about, or one that it waits for
    message: Text
    mend: Text | None = None

    def describe(self) -> Text:
        return joined((self.message, self.mend or ""), " ")


def reasons_for(state: Allocator, task: Task) -> list[Reason]:
    """A missing agent is worth knowing of even while something else is in the way."""
    found = evaluate_task(state, task)
    if state.state_of(task) is State.OPEN:
        code = prospect(state, task)
        if not found or code is Code.NO_CAPABLE_AGENT:
            found.append(Reason(code))
    return found


def explain(state: Allocator, task: Task) -> list[Explanation]:
    return [
        Explanation(reason.code, task.key, *_words(state, task, reason))
        for reason in reasons_for(state, task)
    ]


async def why(txn: Transaction, task: Task) -> list[Explanation]:
    """The task's own reasons, then those at the root of whatever it waits for."""
    state = txn.model[Allocator]
    found = explain(state, task)
    if state.state_of(task) is not State.OPEN:
        return found
    stuck, moving = await _roots(state, task)
    roots = await lookup.by_id(txn, Task, stuck or moving)
    for root in roots.values():
        for it in explain(state, root):
            if it.code not in DEPENDENCY:
                message = say("Root cause: {}: {}", label(root), it.message)
                found.append(Explanation(it.code, root.key, message, it.mend))
    return found


class _Part(NamedTuple):
    """What a prerequisite has to do with the wait."""

    waits: bool  # for others in its turn
    is_stuck: bool


def _part_of(state: Allocator, task: Task) -> _Part:
    codes = {reason.code for reason in reasons_for(state, task)}
    waits = not codes.isdisjoint(DEPENDENCY)
    return _Part(waits, bool(codes.difference(_PASSES_BY_ITSELF, DEPENDENCY)))


async def _roots(state: Allocator, task: Task) -> tuple[list[int], list[int]]:
    """The nearest prerequisites that need a person, and the nearest that only need time."""
    stuck, moving, rows, graph = list[int](), list[int](), state.tasks.rows, state.graph
    parts: dict[Hashable, _Part] = {}  # tasks with like terms and obstacles have like reasons
    seen, waiters, passable = {task.id}, [task], set[Terms]()
    for waiter in waiters:
        if waiter.id in graph.broken and waiter.join_policy is Join.ALL_SUCCESS:
            stuck.extend(graph.broken[waiter.id])
        end = waiter.id
        # With no other path left to follow, a long chain is crossed without judging each link.
        while waiter is waiters[-1] and (far := state.follow_waits(end, passable, SLICE)) != end:
            end = far
            await asyncio.sleep(0)
        for id in graph.pending.get(end, ()):
            if id in seen:
                continue
            seen.add(id)
            prerequisite = rows[id]
            kind = (prerequisite.terms, *own_obstacles(state.backlog, prerequisite))
            if (part := parts.get(kind)) is None:
                part = parts[kind] = _part_of(state, prerequisite)
                if part.waits and not part.is_stuck:
                    passable.add(prerequisite.terms)
            if part.waits:
                waiters.append(prerequisite)
            if part.is_stuck:
                stuck.append(id)
            elif not part.waits:
                moving.append(id)
            if not len(seen) % SLICE:
                await asyncio.sleep(0)
        if len(stuck) >= _ROOTS_SHOWN:
            break
    return stuck[:_ROOTS_SHOWN], moving[:_ROOTS_SHOWN]


def wanted(demand: Demand) -> Text:
    """Who a demand asks for."""
    parts = [
        *demand.needs,
        *demand.hardware,
        *filter(None, (demand.platform, demand.arch)),
        *(f"{name}={amount}" for name, amount in demand.resources),
        f"trust {demand.trust}" if demand.trust else "",
        f"confinement {demand.confinement}" if demand.confinement else "",
        say("to be {}", who(demand.target)) if demand.target else "",
    ]
    return joined(parts) or say("nothing special")


def _words(state: Allocator, task: Task, reason: Reason) -> tuple[Text, Text | None]:
    key, project = task.key, task.terms.project
    is_queueing = reason.code is Code.LEASED or (
        reason.code is Code.RESOURCE_BUSY and reason.subject == turn_of(task.terms)
    )
    if is_queueing and (place := places.place_of(state, task)):
        return places.words(state, task, place)
    match reason.code:
        case Code.FINISHED if task.state is State.DONE:
            return verdicts.summary(task), None
        case Code.FINISHED:
            ended = say("It failed.") if task.state is State.FAILED else say("It was cancelled.")
            ended = joined((ended, pushes.caveat(task) or ""), " ")
            return ended, say("`/allocate retry {}` opens it again.", key)
        case Code.LEASED:
            lease = state.lease_of[task.id]
            holder = who(state.agents[lease.agent].name)
            return say(
                "{} has been working on it since {}.", holder, moment(lease.started_at)
            ), None
        case Code.ISSUE:
            return say("It waits: {}", decisions.sentence(task.hold_reason or "")), None
        case Code.HELD:
            held = say("It is held: {}", decisions.sentence(task.hold_reason or ""))
            is_escalated = task.hold is not None and task.hold.is_escalation
            return held, decisions.choices(task) if is_escalated else _release(state, task)
        case Code.REPAIR_FINDING:
            names = joined((task.unresolved or ())[:_NAMES_SHOWN])
            mend = say("Mend it with `/allocate repair {} --after ID`, or `--drop`.", key)
            return say("It was imported with a missing or ambiguous dependency: {}.", names), mend
        case Code.ATTEMPTS_SPENT:
            spent = say("It has used {}.", count(task.attempts, "attempt"))
            return spent, say("`/allocate retry {}` gives it more.", key)
        case Code.DEPENDENCY_FAILED:
            broken = count(len(state.graph.broken[task.id]), "failed or cancelled task")
            mend = say("Retry that, or `/allocate edit {} --join all_settled` to go ahead.", key)
            if task.chain or task.terms.stage:  # going ahead could be a way round a review
                mend = say("Retry that, or `/allocate cancel {}`.", task.chain_id)
            return say("It cannot start: it waits for {}.", broken), mend
        case Code.DEPENDENCY_PENDING:
            pending = count(len(state.graph.pending[task.id]), "unfinished task")
            return say("It waits for {}.", pending), None
        case Code.BACKOFF:
            pause = say("It will be tried again {}.", moment(task.not_before or 0))
            return pause, say("`/allocate retry {}` skips the wait.", key)
        case Code.SCHEDULED:
            zone = ZoneInfo(task.start_zone or "UTC")
            start = say("It will start {}.", moment(task.not_before or 0, zone))
            return start, say("`/allocate retry {}` skips the wait.", task.chain_id)
        case Code.PROJECT_UNREGISTERED:
            mend = say("Register it with `/allocate project add {}`.", project)
            return say("Its project, {}, is not registered.", project), mend
        case Code.PROJECT_PAUSED:
            mend = say("`/allocate project resume {}` starts it again.", project)
            return say("Its project, {}, is paused.", project), mend
        case Code.DAILY_BUDGET:
            return budgets.day_in_words(state, state.ledger.budgeted[task.tenant, project])
        case Code.BLOCKER:
            return _blocker_words(state, task, reason.subject)
        case Code.RESOURCE_BUSY:
            user = state.tasks[state.reserved[task.tenant, reason.subject].task]
            lease = state.lease_of[user.id]
            holder, since = who(state.agents[lease.agent].name), moment(lease.started_at)
            in_use = say("{} is in use by {}", reason.subject, label(user))
            return say("{}, which {} has held since {}.", in_use, holder, since), None
    return _fleet_words(state, task, reason.code)


def _release(state: Allocator, task: Task) -> Text:
    """A chain that was held whole is released whole, or it would stop again at its next stage."""
    last = state.tasks.rows.get(task.chain or 0)
    key = last.key if last and last.hold_reason == task.hold_reason else task.key
    verb = "approve" if task.hold is HoldKind.APPROVAL else "resume"
    return say("`/allocate {} {}` releases it.", verb, key)


def _blocker_words(state: Allocator, task: Task, key: str) -> tuple[Text, Text | None]:
    hold = state.hold_on(task.terms, key)
    if hold.unknown:
        return say("It is held, as main could not be checked."), say("See `/redmain status`.")
    owner = say("assigned to {}", who(hold.owner)) if hold.owner else say("which has no owner yet")
    held = say("It is held by the blocker `{}`, {}.", key, owner)
    if key == RED_MAIN:
        return held, say("It resumes when main is green. See `/redmain status`.")
    return held, say("`/blocker clear {}` ends the hold.", key)


def _fleet_words(state: Allocator, task: Task, code: Code) -> tuple[Text, Text | None]:
    demand, fleet = task.terms.demand, state.pools[task.tenant].fleet
    can = f" --can {','.join(demand.needs)}" if demand.needs else ""
    join = say("`/allocate join{}`", can)
    if demand.stage is Stage.INTEGRATE and code in _NOBODY:
        return _no_lander_words(state, task)
    if code is Code.NO_AGENTS:
        return say("No agent has joined."), say("Start a worker, or take it with {}.", join)
    if code is Code.NO_CAPABLE_AGENT:
        counts = _ruled_out(state, task)
        if gave_back := fleet.fit(demand).get(Code.GIVEN_BACK):
            name = who(fleet.agents[fleet.positions.first(gave_back)].name)
            mend = say("Start a worker, or `/allocate edit {} --to {}`.", task.key, name)
            return say("{} gave it back, and nobody else can run it.", name), mend
        if fleet.fit(demand).get(Code.STAGE):
            nobody = say("Nobody who could run it does the {} stage ({}).", demand.stage, counts)
            return nobody, say("Start a worker whose `--stages` include {}.", demand.stage)
        nobody = say("Nobody can run it: it needs {} ({}).", wanted(demand), counts)
        return nobody, say("Add such an agent ({}), or `/allocate edit {}`.", join, task.key)
    able = able_to(state, task.terms)
    absent = (fleet.agents[id] for id in fleet.positions.members(able & ~fleet.present))
    resting = [*islice((it for it in absent if it.rests_until and it.fresh), _NAMES_SHOWN)]
    at_rest = joined((say("{} is {}.", who(it.name), rests.in_words(it)) for it in resting), " ")
    if code is Code.AGENTS_OFFLINE and resting:
        return say("Nobody can run it now. {}", at_rest), rests.mend(resting[0])
    if code is Code.AGENTS_OFFLINE:
        ids = islice(fleet.positions.members(able), _NAMES_SHOWN)
        names = joined(who(fleet.agents[id].name) for id in ids)
        offline = say(
            "All who can run it are silent, unhealthy, draining or have no slots: {}.", names
        )
        return offline, say("Restart one, or take it with {}.", join)
    if code is Code.ASSIGNABLE:
        return say("It is ready, and an agent is free: it is about to start."), None
    agents = count((able & fleet.present).bit_count(), "agent")
    busy = say("It is ready, and all who can run it are busy ({}).", agents)
    return joined((busy, at_rest), " "), say(
        "To move it up: `/allocate edit {} --priority N`.", task.key
    )


def _ruled_out(state: Allocator, task: Task) -> Text:
    """Such as "2 agents with a capability missing"."""
    return joined(
        f"{count(agents, 'agent')} {_MISFITS.get(why) or 'ruled out by ' + why.replace('_', ' ')}"
        for why, agents in pair_counts(state, task).items()
    )


def _no_lander_words(state: Allocator, task: Task) -> tuple[Text, Text | None]:
    counts = _ruled_out(state, task)
    nobody = say(
        "No lander is running for it, and no worker can do its integrate stage{}.",
        counts and say(" ({})", counts),
    )
    return nobody, say(
        "Start `onelane land --verify COMMAND` in a clone of its repository, or a worker whose "
        "`--stages` include integrate."
    )
