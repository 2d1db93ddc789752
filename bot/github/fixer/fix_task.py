"""Finding a fixer: a red that nobody has taken becomes one task, for an agent that offers to fix.

The allocator leases the task like any other. Its holder is then entered for the election like any
reporter, so there is one owner whichever comes first. Only an owner who started and did not make
main green has spent an attempt: a full machine, or a refused start, is waiting.
"""

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.text import count, lines, plain, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import summary
from onelane.bot.github.ci.rule import Colour
from onelane.bot.github.rows import Branch, Mint, Watch
from onelane.bot.messaging import alarms
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers import episodes, ownership, reporters, tenures, vacancies
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Ending,
    Episode,
    Phase,
    Reporter,
    Tenure,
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
_OWNER_FAILED = (Ending.RELEASED, Ending.ORPHANED, Ending.UNVERIFIED)
_HOLDER_FAILED = (LeaseEnding.FAILED, LeaseEnding.EXPIRED)


def advance(txn: Transaction, branch: Branch, episode: Episode) -> None:
    mint = txn.model[Watch].mint_of.get(episode.id)
    if mint is not None:
        _follow_attempt(txn, episode, mint)
        mint = _follow_task(txn, txn.latest(mint))
    episode = txn.latest(episode)
    if mint is not None and mint.reporter is not None:
        if mint.lease not in txn.model[Allocator].leases.rows:
            _withdraw(txn, mint)  # its fix awaits CI, so the task must not go to another agent
    elif not _needs_a_fixer(txn, branch, episode) or (mint is not None and mint.stopped):
        _withdraw(txn, mint)
    elif mint is None or mint.task is None:
        _offer(txn, branch, episode, mint)
    elif (lease := txn.model[Allocator].lease_of.get(mint.task)) and lease.id != mint.lease:
        _enter(txn, episode, mint, lease)


def wind_up(txn: Transaction, mint: Mint) -> None:
    """Its episode is over."""
    is_green = txn.pending(
        Episode, lambda e: e.id == mint.episode_id and e.ending is Ending.CLEARED
    )
    lease = txn.model[Allocator].lease_of.get(mint.task or 0)
    if lease is not None and is_green and mint.reporter is not None:
        leases.take(txn, lease, LeaseEnding.COMPLETED, _BY)
    else:
        _withdraw(txn, mint)
    alarms.clear(txn, CAP_ALARM, mint.episode_id, say("that red is over."))
    txn.delete(mint)


def _needs_a_fixer(txn: Transaction, branch: Branch, episode: Episode) -> bool:
    is_taken = episode.id in txn.model[Blockers].tenure_of or episode.offered_to is not None
    is_red = branch.colour is Colour.RED and not vacancies.is_unconfirmed(episode)
    return is_red and not is_taken and vacancies.can_be_claimed(txn, episode)


def _offer(txn: Transaction, branch: Branch, episode: Episode, mint: Mint | None) -> None:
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
    txn.update(mint or txn.insert(Mint(txn.next_id(Mint), episode.id)), task=task.id)


def _withdraw(txn: Transaction, mint: Mint | None) -> None:
    if mint is not None and mint.task is not None:
        fixes.cancel_fix(txn, mint.task)
        txn.update(mint, task=None)


def _enter(txn: Transaction, episode: Episode, mint: Mint, lease: Lease) -> None:
    agent = txn.model[Allocator].agents[lease.agent]
    lane = Actor(
        account=agent.account,
        role=Role.MEMBER,
        lane=agent.name,
        is_person=agent.is_person,
        address=Address(user=agent.account[1:]) if agent.account.startswith("@") else None,
    )
    reporter = reporters.join(txn, episode, lane)
    txn.update(mint, lease=lease.id, reporter=reporter.id)
    tenures.begin(txn, episode, reporter, say("leased the fix"))


def _follow_attempt(txn: Transaction, episode: Episode, mint: Mint) -> None:
    """This runs in every transaction, so whatever has ended did so in this one."""
    if mint.reporter is None:
        return
    reporter = txn.model[Blockers].reporters[mint.reporter]
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None or tenure.reporter_id != reporter.id:
        ended = txn.pending(Tenure, lambda t: t.reporter_id == reporter.id and t.is_won)
        has_failed = any(each.ending in _OWNER_FAILED for each in ended)
        _end_attempt(txn, episode, mint, reporter, has_failed=has_failed)
        # A holder that gave up will end its own lease, and leave notes for the next.
        has_gone_quiet = has_failed and all(each.ending is not Ending.RELEASED for each in ended)
        if has_gone_quiet and (lease := txn.model[Allocator].leases.rows.get(mint.lease or 0)):
            leases.take(txn, lease, LeaseEnding.FAILED, _BY)
    elif mint.lease not in txn.model[Allocator].leases.rows:
        _follow_holder(txn, episode, mint, tenure)


def _follow_holder(txn: Transaction, episode: Episode, mint: Mint, tenure: Tenure) -> None:
    """The lease is over, so nobody is at work. Only a fix that awaits CI keeps the tenure."""
    lease = next(iter(txn.pending(Lease, lambda each: each.id == mint.lease)), None)
    if lease is not None and lease.outcome is LeaseEnding.COMPLETED and tenure.is_won:
        if lease.evidence and lease.evidence.pr:
            ownership.set_pr(txn, tenure, lease.evidence.pr, lease.evidence.branch)
        ownership.mark_fixed(txn, tenure, say("its task is done"))
    if txn.latest(tenure).phase is Phase.VERIFYING:
        return
    has_failed = tenure.is_won and (lease is None or lease.outcome in _HOLDER_FAILED)
    why = say("its fix did not work") if lease is None else say("its lease: {}", lease.outcome)
    tenures.vacate(txn, tenure, Ending.RELEASED if has_failed else Ending.REFUSED, why)
    reporter = txn.model[Blockers].reporters[tenure.reporter_id]
    _end_attempt(txn, episode, mint, reporter, has_failed=has_failed)
    upkeep.advance(txn, episode)


def _end_attempt(
    txn: Transaction, episode: Episode, mint: Mint, reporter: Reporter, *, has_failed: bool
) -> None:
    # The lane stands only while it holds the task.
    txn.ensure(reporter, turn=Turn.PASSED)
    episodes.allow_a_turn(txn, episode)
    failures = mint.failures + has_failed
    txn.update(mint, reporter=None, failures=failures, stopped=failures >= MOST_ATTEMPTS)
    if failures >= MOST_ATTEMPTS:
        text = say(
            "{} to fix `{}` failed, so no more agents will be started for it. A lane can still "
            "take it with `/redmain report`, or be named with `/redmain assign LANE`.",
            count(failures, "attempt"),
            episode.title,
        )
        alarms.sound(txn, CAP_ALARM, episode.id, text)


def _follow_task(txn: Transaction, mint: Mint) -> Mint:
    if mint.task is None or mint.task in txn.model[Allocator].tasks.rows:
        return mint
    # Somebody who cancels the task does not want another in its place.
    cancelled = txn.pending(Task, lambda t: t.id == mint.task and t.state is State.CANCELLED)
    return txn.update(mint, task=None, stopped=mint.stopped or bool(cancelled))
