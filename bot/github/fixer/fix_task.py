"""Finding a fixer: a red that nobody has taken becomes one task, for an agent that offers to fix.

The allocator leases the task like any other. Its holder is then entered for the election like any
reporter, so there is one owner whichever comes first. Only an owner who started and did not make
main green has spent an attempt: a full machine, or a refused start, is waiting.
"""

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.text import count, lines, plain, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import summary
from onelane.bot.github.state.rows import FixTask, GitHubState, WatchedBranch
from onelane.bot.github.state.rule import Colour
from onelane.bot.messaging import alarms
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers import episodes, ownership, reporters, tenures, vacancies
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.scheduling import fixes, leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Ending as LeaseEnding
from onelane.bot.tasks.rows import Lease, State, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand
from onelane.common.api import RED_MAIN

CAP_ALARM = "red-main-mint-cap"
MOST_ATTEMPTS = 2

_BY = "onelane"
_TASK_ATTEMPTS = 1_000  # the allocator would count leases that ran out before any start
_OWNER_FAILED = (TenureEnding.RELEASED, TenureEnding.ORPHANED, TenureEnding.UNVERIFIED)
_HOLDER_FAILED = (LeaseEnding.FAILED, LeaseEnding.EXPIRED)


def advance(txn: Transaction, branch: WatchedBranch, episode: Episode) -> None:
    fix = txn.model[GitHubState].fix_task_of.get(episode.id)
    if fix is not None:
        _follow_attempt(txn, episode, fix)
        fix = _follow_task(txn, txn.latest(fix))
    episode = txn.latest(episode)
    if fix is not None and fix.reporter is not None:
        if fix.lease not in txn.model[Allocator].leases.rows:
            _withdraw(txn, fix)  # its fix awaits CI, so the task must not go to another agent
    elif not _needs_a_fixer(txn, branch, episode) or (fix is not None and fix.stopped):
        _withdraw(txn, fix)
    elif fix is None or fix.task is None:
        _offer(txn, branch, episode, fix)
    elif (lease := txn.model[Allocator].lease_of.get(fix.task)) and lease.id != fix.lease:
        _enter(txn, episode, fix, lease)


def wind_up(txn: Transaction, fix: FixTask) -> None:
    """Its episode is over."""
    is_green = txn.pending(
        Episode, lambda e: e.id == fix.episode_id and e.ending is TenureEnding.CLEARED
    )
    lease = txn.model[Allocator].lease_of.get(fix.task or 0)
    if lease is not None and is_green and fix.reporter is not None:
        leases.take(txn, lease, LeaseEnding.COMPLETED, _BY)
    else:
        _withdraw(txn, fix)
    alarms.clear(txn, CAP_ALARM, fix.episode_id, say("that red is over."))
    txn.delete(fix)


def _needs_a_fixer(txn: Transaction, branch: WatchedBranch, episode: Episode) -> bool:
    is_taken = episode.id in txn.model[Blockers].tenure_of or episode.offered_to is not None
    is_red = branch.colour is Colour.RED and not vacancies.is_unconfirmed(episode)
    return is_red and not is_taken and vacancies.can_be_claimed(txn, episode)


def _offer(txn: Transaction, branch: WatchedBranch, episode: Episode, fix: FixTask | None) -> None:
    fleet = txn.model[Allocator].pools[episode.tenant].fleet
    if not fleet.able(Demand(episode.tenant, (RED_MAIN,))):
        return
    body = lines(
        say(
            "Start only when `/redmain status` says `yours` for the lane that has your agent's "
            "name. Register the fix with `/redmain pr NUMBER`: no other pull request can merge."
        ),
        summary.what_broke(txn, episode) or "",
        say("Work so far: PR #{}.", episode.pr) if episode.pr else "",
    )
    task = fixes.create_fix(
        txn,
        episode.tenant,
        RED_MAIN,
        f"Fix {episode.title}: {branch.name} of {branch.repository} is red",
        next(iter(branch.rules.projects), DEFAULT_PROJECT),
        body=plain(body),
        metadata={"repo": branch.repository, "item": episode.title, "sha": episode.sha},
        max_attempts=_TASK_ATTEMPTS,
    )
    txn.update(fix or txn.insert(FixTask(txn.next_id(FixTask), episode.id)), task=task.id)


def _withdraw(txn: Transaction, fix: FixTask | None) -> None:
    if fix is not None and fix.task is not None:
        fixes.cancel_fix(txn, fix.task)
        txn.update(fix, task=None)


def _enter(txn: Transaction, episode: Episode, fix: FixTask, lease: Lease) -> None:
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
    tenures.begin(txn, episode, reporter, say("leased the fix"))


def _follow_attempt(txn: Transaction, episode: Episode, fix: FixTask) -> None:
    """This runs in every transaction, so whatever has ended did so in this one."""
    if fix.reporter is None:
        return
    reporter = txn.model[Blockers].reporters[fix.reporter]
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None or tenure.reporter_id != reporter.id:
        ended = txn.pending(Tenure, lambda t: t.reporter_id == reporter.id and t.is_won)
        has_failed = any(each.ending in _OWNER_FAILED for each in ended)
        _end_attempt(txn, episode, fix, reporter, has_failed=has_failed)
        # A holder that gave up will end its own lease, and leave notes for the next.
        has_gone_quiet = has_failed and all(
            each.ending is not TenureEnding.RELEASED for each in ended
        )
        if has_gone_quiet and (lease := txn.model[Allocator].leases.rows.get(fix.lease or 0)):
            leases.take(txn, lease, LeaseEnding.FAILED, _BY)
    elif fix.lease not in txn.model[Allocator].leases.rows:
        _follow_holder(txn, episode, fix, tenure)


def _follow_holder(txn: Transaction, episode: Episode, fix: FixTask, tenure: Tenure) -> None:
    """The lease is over, so nobody is at work. Only a fix that awaits CI keeps the tenure."""
    lease = next(iter(txn.pending(Lease, lambda each: each.id == fix.lease)), None)
    if lease is not None and lease.outcome is LeaseEnding.COMPLETED and tenure.is_won:
        if lease.evidence and lease.evidence.pr:
            ownership.set_pr(txn, tenure, lease.evidence.pr, lease.evidence.branch)
        ownership.mark_fixed(txn, tenure, say("its task is done"))
    if txn.latest(tenure).phase is Phase.VERIFYING:
        return
    has_failed = tenure.is_won and (lease is None or lease.outcome in _HOLDER_FAILED)
    why = say("its fix did not work") if lease is None else say("its lease: {}", lease.outcome)
    tenures.vacate(txn, tenure, TenureEnding.RELEASED if has_failed else TenureEnding.REFUSED, why)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    _end_attempt(txn, episode, fix, reporter, has_failed=has_failed)
    upkeep.advance(txn, episode)


def _end_attempt(
    txn: Transaction, episode: Episode, fix: FixTask, reporter: Reporter, *, has_failed: bool
) -> None:
    # The lane stands only while it holds the task.
    txn.ensure(reporter, turn=Turn.PASSED)
    episodes.allow_a_turn(txn, episode)
    failures = fix.failures + has_failed
    txn.update(fix, reporter=None, failures=failures, stopped=failures >= MOST_ATTEMPTS)
    if failures >= MOST_ATTEMPTS:
        text = say(
            "{} to fix `{}` failed, so no more agents will be started for it. A lane can still "
            "take it with `/redmain report`, or be named with `/redmain assign LANE`.",
            count(failures, "attempt"),
            episode.title,
        )
        alarms.sound(txn, CAP_ALARM, episode.id, text)


def _follow_task(txn: Transaction, fix: FixTask) -> FixTask:
    if fix.task is None or fix.task in txn.model[Allocator].tasks.rows:
        return fix
    # Somebody who cancels the task does not want another in its place.
    cancelled = txn.pending(Task, lambda t: t.id == fix.task and t.state is State.CANCELLED)
    return txn.update(fix, task=None, stopped=fix.stopped or bool(cancelled))
