"""Finding a fixer: a red that nobody has taken becomes one task, for an agent that offers to fix.

The allocator leases the task like any other. Its holder is then entered for the election like any
reporter, so there is one owner whichever comes first. Only an owner who started and did not make
main green has spent an attempt: a full machine, or a refused start, is waiting.
"""

from typing import Any

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB, Actor, Address, Role
from onelane.bot.core.text import count, lines, plain, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms, notices
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers import (
    episodes,
    ownership,
    reporters,
    tenures,
    transitions,
    vacancies,
)
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branches,
    Episode,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.scheduling import fixes, leases
from onelane.bot.scheduling.fixing import base_checks, cause_text, causes, delivery, pipeline
from onelane.bot.scheduling.fixing.rows import Cause, FixDelivery, Fixing, FixOrigin, FixTask
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import editing, lookup
from onelane.bot.tasks.rows import Ending as LeaseEnding
from onelane.bot.tasks.rows import Lease, State, Task
from onelane.bot.tasks.terms import Evidence
from onelane.bot.tasks.work import NO_WORK
from onelane.common.api import RED_MAIN

MOST_ATTEMPTS = 2

_TASK_ATTEMPTS = 1_000  # the allocator would count leases that ran out before any start
_OWNER_FAILED = (TenureEnding.RELEASED, TenureEnding.ORPHANED, TenureEnding.UNVERIFIED)
_HOLDER_FAILED = (LeaseEnding.FAILED, LeaseEnding.EXPIRED, LeaseEnding.NO_CHANGE)

_START = say(
    "Start only when `/redmain status` says `yours` for the lane that has your agent's name."
)
_REGISTER_IT = say("Register the fix with `/redmain pr NUMBER`: no other pull request can merge.")
_LEAVE_IT = say(
    "Leave the fix in your worktree, or report its commit, and it is landed before any other "
    "change. If you open a pull request yourself, register it with `/redmain pr NUMBER`."
)


async def advance(txn: Transaction, episode: Episode) -> None:
    fixing, state = txn.model[Fixing], txn.model[Allocator]
    fix = fixing.fix_task_of.get(episode.id)
    if fix is not None:
        if not _handed_in(txn, episode):
            await _follow_attempt(txn, episode, fix)
        if under_way := _handed_in(txn, episode):
            _follow_rework(txn, episode, fix, under_way)
            return
        fix = await _follow_task(txn, txn.latest(fix))
        await _brief_again(txn, episode, fix)
    episode = txn.latest(episode)
    if fix is not None and fix.reporter is not None:
        if fix.lease not in state.leases.rows:
            await _withdraw(txn, fix)  # its fix awaits CI, so the task must not go to another agent
    elif not _needs_a_fixer(txn, episode) or (fix is not None and fix.stopped):
        await _withdraw(txn, fix)
    elif fix is None or fix.task is None:
        if fixing.has_a_fixer(episode.tenant):
            _offer(txn, episode, fix)
    elif (lease := state.lease_of.get(fix.task)) and lease.id != fix.lease:
        tenures.begin(txn, episode, _enter(txn, episode, fix, lease), say("leased the fix"))


async def wind_up(txn: Transaction, fix: FixTask) -> None:
    """Its episode is over."""
    episode = (await lookup.by_id(txn, Episode, [fix.episode_id])).get(fix.episode_id)
    is_green = episode is not None and episode.ending is TenureEnding.CLEARED
    lease = txn.model[Allocator].lease_of.get(fix.task or 0)
    if lease is not None and is_green and fix.reporter is not None:
        leases.take(txn, lease, LeaseEnding.COMPLETED, THE_HUB)
    await _withdraw(txn, fix)
    alarms.clear(txn, AlarmName.FIXERS_FAILED, fix.episode_id, say("that red is over."))
    txn.delete(txn.latest(fix))


def _handed_in(txn: Transaction, episode: Episode) -> FixDelivery | None:
    under_way = txn.model[Fixing].delivery_of.get(episode.id)
    return under_way if under_way and under_way.origin is FixOrigin.FIXER else None


def _needs_a_fixer(txn: Transaction, episode: Episode) -> bool:
    """A lane's word alone drafts nobody: CI or a lander must have seen the failure."""
    blockers = txn.model[Blockers]
    if episode.id in blockers.tenure_of or episode.offered_to is not None:
        return False
    ci = blockers.ci.of(episode.branch_id)
    if not ((ci and ci.is_red) or txn.model[Fixing].failures_in[episode.id]):
        return False
    return not vacancies.is_unconfirmed(episode) and vacancies.can_be_claimed(txn, episode)


def _offer(txn: Transaction, episode: Episode, fix: FixTask | None) -> None:
    branch, cause = txn.model[Branches][episode.branch_id or 0], causes.of(txn, episode)
    route = pipeline.route_for(txn, branch, episode)
    place = f"{branch.name or 'main'} of {branch.repository}" if branch.repository else "main"
    task = fixes.create_fix(
        txn,
        episode.tenant,
        RED_MAIN,
        f"Fix {episode.title}: {place} is red",
        route.project,
        body=_body(episode, cause, is_landed_for_it=bool(route.stages)),
        metadata={"repo": branch.repository, "item": episode.title, "sha": episode.sha}
        | _as_data(cause),
        max_attempts=_TASK_ATTEMPTS,
        then=route.stages,
    )
    if worker := _writer_of(cause):
        txn.update(task, work=replace(task.work or NO_WORK, preferred=worker))
    fix = fix or txn.insert(FixTask(txn.next_id(FixTask), episode.id))
    txn.update(fix, task=task.id, briefed=cause.revision if cause else 0)


async def _brief_again(txn: Transaction, episode: Episode, fix: FixTask) -> None:
    """Logs come after the red. A holder learns of the edit at its next renewal."""
    cause = causes.of(txn, episode)
    if cause is None or cause.revision == fix.briefed or fix.task is None:
        return
    stages = await _stages(txn, fix)
    body = _body(episode, cause, is_landed_for_it=len(stages) > 1)
    for stage in (it for it in stages if it.resident):
        wanted = replace(stage, body=body, metadata=(stage.metadata or {}) | _as_data(cause))
        editing.revise(txn, stage, wanted, THE_HUB, relinked=False)
    txn.update(fix, briefed=cause.revision)


def _body(episode: Episode, cause: Cause | None, *, is_landed_for_it: bool) -> str:
    so_far = f"PR #{episode.pr}" if episode.pr else episode.fix_branch
    body = lines(
        _START,
        _LEAVE_IT if is_landed_for_it else _REGISTER_IT,
        cause_text.in_full(cause) if cause else "",
        episode.setback or "",
        say("Work so far: {}.", so_far) if so_far else "",
    )
    return plain(body)


def _as_data(cause: Cause | None) -> dict[str, Any]:
    if cause is None:
        return {}
    return {
        "last_green": cause.commits.last_green,
        "suspects": [it.sha for it in cause.commits.suspects],
        "culprit": cause.commits.culprit and cause.commits.culprit.sha,
        "awaits_logs": any(it.is_awaited for it in cause.failures),
    }


def _writer_of(cause: Cause | None) -> str | None:
    """The worker that wrote the culprit, or else the latest suspect that this seat landed."""
    if cause and (culprit := cause.commits.culprit) and culprit.worker:
        return culprit.worker
    suspects = cause.commits.suspects if cause and cause.commits.last_green else ()
    return next((it.worker for it in reversed(suspects) if it.worker), None)


async def _stages(txn: Transaction, fix: FixTask) -> list[Task]:
    found = await lookup.by_id(txn, Task, [fix.task or 0])
    return await lookup.stages_of(txn, found[fix.task]) if fix.task in found else []


async def _withdraw(txn: Transaction, fix: FixTask | None) -> None:
    if fix is not None and fix.task is not None:
        delivery.cancel(txn, await _stages(txn, fix))
        txn.update(fix, task=None)


def _enter(txn: Transaction, episode: Episode, fix: FixTask, lease: Lease) -> Reporter:
    agent = txn.model[Allocator].agents[lease.agent]
    lane = Actor(
        account=agent.account,
        role=Role.MEMBER,
        lane=agent.name,
        is_person=agent.is_person,
        lease=lease.id,
        address=Address(user=agent.account[1:]) if agent.account.startswith("@") else None,
    )
    reporter = reporters.join(txn, episode, lane)
    txn.update(fix, lease=lease.id, reporter=reporter.id)
    return reporter


def _follow_rework(
    txn: Transaction, episode: Episode, fix: FixTask, under_way: FixDelivery
) -> None:
    """It goes to its author if that has room. Any other agent takes over the same claim."""
    lease = txn.model[Allocator].lease_of.get(fix.task or 0)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if lease is None or tenure is None:
        return
    txn.delete(txn.latest(under_way))
    reporter = _enter(txn, episode, fix, lease)
    if tenure.phase is Phase.VERIFYING:
        tenure = transitions.apply(txn, tenure, Move.FIX_FAILED)
    if reporter.id == tenure.reporter_id:
        txn.update(tenure, alive_at=txn.now)
    else:
        tenures.pass_on(txn, tenure, reporter, TenureEnding.HANDED_OVER, say("leased the rework"))


async def _follow_attempt(txn: Transaction, episode: Episode, fix: FixTask) -> None:
    """Endings are looked up, since they may have come while this step was set aside."""
    if fix.reporter is None:
        return
    reporter = txn.model[Blockers].reporters[fix.reporter]
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None or tenure.reporter_id != reporter.id:
        ended = [it for it in await _last_tenure(txn, reporter) if it.is_won]
        has_failed = any(each.ending in _OWNER_FAILED for each in ended)
        _end_attempt(txn, episode, fix, reporter, has_failed=has_failed)
        # A holder that gave up will end its own lease, and leave notes for the next.
        has_gone_quiet = has_failed and all(
            each.ending is not TenureEnding.RELEASED for each in ended
        )
        if has_gone_quiet and (lease := txn.model[Allocator].leases.rows.get(fix.lease or 0)):
            leases.take(txn, lease, LeaseEnding.FAILED, THE_HUB)
    elif fix.lease not in txn.model[Allocator].leases.rows:
        await _follow_holder(txn, episode, fix, tenure)


async def _last_tenure(txn: Transaction, reporter: Reporter) -> list[Tenure]:
    found = await txn.current(
        Tenure, lambda it: it.reporter_id == reporter.id, "tenures_of", reporter.id
    )
    return sorted(found, key=lambda it: it.id)[-1:]


async def _follow_holder(txn: Transaction, episode: Episode, fix: FixTask, tenure: Tenure) -> None:
    """The lease is over, so nobody is at work. Only a finished fix keeps the tenure."""
    lease = None
    if fix.lease is not None and fix.task is not None:
        lease = (await lookup.by_id(txn, Lease, [fix.lease])).get(fix.lease)
        fix = txn.update(fix, lease=None)  # so that its ending is acted on once
    if lease is not None and lease.outcome is LeaseEnding.COMPLETED and tenure.is_won:
        if await _hand_in(txn, episode, fix, tenure, lease.evidence or Evidence()):
            return
        ownership.mark_fixed(txn, tenure, say("its task is done"))
    if txn.latest(tenure).phase is Phase.VERIFYING:
        return
    has_failed = tenure.is_won and (lease is None or lease.outcome in _HOLDER_FAILED)
    why = say("its fix did not work") if lease is None else say("its lease: {}", lease.outcome)
    tenures.vacate(txn, tenure, TenureEnding.RELEASED if has_failed else TenureEnding.REFUSED, why)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    _end_attempt(txn, episode, fix, reporter, has_failed=has_failed)
    upkeep.advance(txn, episode)


async def _hand_in(
    txn: Transaction, episode: Episode, fix: FixTask, tenure: Tenure, left: Evidence
) -> bool:
    """Send the fixer's work down the pipeline, unless it is seeing to the landing itself."""
    stages = await _stages(txn, fix)
    is_rework = bool(stages[0].work and stages[0].work.round)
    landers_pr = tenure.pr if is_rework else None
    if left.pr:
        ownership.set_pr(txn, tenure, left.pr, left.branch)
    tenure, main = txn.latest(tenure), txn.model[Branches][episode.branch_id or 0]
    has_work = not base_checks.is_about(main, left.branch) if left.branch else left.commit
    if not has_work or tenure.phase is Phase.VERIFYING or tenure.pr != landers_pr:
        return False
    if onward := delivery.up_to_landing(stages):
        delivery.begin(txn, tenure, onward, FixOrigin.FIXER)
        return True
    news = say(
        "{} left a fix for `{}` on {}, and nothing here lands changes. Unless it has pushed the "
        "fix itself, merge that; and start `onelane land` for next time.",
        *(who(tenure.lane), episode.title, left.branch or left.commit),
    )
    notices.tell_admins(txn, news)
    return False


def _end_attempt(
    txn: Transaction, episode: Episode, fix: FixTask, reporter: Reporter, *, has_failed: bool
) -> None:
    # The lane stands only while it holds the task.
    txn.ensure(reporter, turn=Turn.PASSED)
    episodes.allow_a_turn(txn, episode)
    failures = fix.failures + has_failed
    txn.update(
        fix, reporter=None, failures=failures, stopped=fix.stopped or failures >= MOST_ATTEMPTS
    )
    if failures >= MOST_ATTEMPTS:
        text = say(
            "{} to fix `{}` failed, so no more agents will be started for it. A lane can still "
            "take it with `/redmain report`, or be named with `/redmain assign LANE`.",
            count(failures, "attempt"),
            episode.title,
        )
        alarms.sound(txn, AlarmName.FIXERS_FAILED, episode.id, text, episode.tenant)


async def _follow_task(txn: Transaction, fix: FixTask) -> FixTask:
    if fix.task is None or fix.task in txn.model[Allocator].tasks.rows:
        return fix
    # Somebody who cancels the task does not want another in its place.
    ended = await lookup.by_id(txn, Task, [fix.task])
    cancelled = any(it.state is State.CANCELLED for it in ended.values())
    await _withdraw(txn, fix)
    return txn.update(fix, stopped=fix.stopped or cancelled)
