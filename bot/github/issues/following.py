"""Keeping a chain in line with its issue.

`follow` works from the rows as they stand, so it can be called at any time. It is also a step that
comes before the round, so a hold that is lifted by hand is back before anything is leased.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import plain, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.issues.rows import FollowedIssue, FollowedIssues
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.results import verdicts
from onelane.bot.tasks import approvals, chains, editing, graph, handover, lifecycle, lookup, pushes
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.events import Held
from onelane.bot.tasks.rows import Ending, HoldKind, State, Task
from onelane.bot.tasks.terms import Evidence, Stage

GITHUB = "github"  # who did it, in a task's history

_EDITED = "The issue was edited. Bring the work in line with its title and body as they are now."
_BLOCKERS_NAMED = 5


async def step(txn: Transaction) -> None:
    state = txn.model[FollowedIssues]
    if not state.disturbed:
        return
    async for some in in_slices(sorted(state.disturbed)):
        for issue in filter(None, map(state.of_chain.get, some)):
            if state.watches[issue.watch].label is not None:
                await follow(txn, issue)
    state.disturbed.clear()


async def stages_of(txn: Transaction, issue: FollowedIssue) -> list[Task]:
    """There are none once an ended chain has been forgotten."""
    found = await lookup.by_id(txn, Task, issue.stages)
    return list(found.values()) if len(found) == len(issue.stages) else []


def has_landed(stages: Sequence[Task]) -> bool:
    work = chains.newest_work(stages)
    return work.landed and not work.no_change


def must_reopen(issue: FollowedIssue, stages: Sequence[Task]) -> bool:
    """Whether its landing closed it, and has been reverted."""
    is_reverted = issue.was_landed and not has_landed(stages) and any(it.resident for it in stages)
    return is_reverted and issue.seen.is_labelled and not issue.seen.is_open


async def follow(txn: Transaction, issue: FollowedIssue) -> None:
    stages = await stages_of(txn, issue := txn.ensure(issue, is_settled=False))
    if not stages or issue.is_dropped:
        return
    stage, is_landed = chains.current(stages), has_landed(stages)
    if is_landed or (issue.seen.is_open and not issue.is_stale):
        issue = txn.ensure(issue, was_landed=is_landed)
    if is_landed or stage.state in (State.DONE, State.CANCELLED):
        _hold(txn, stage, None)
    elif must_reopen(issue, stages):
        _hold(txn, stage, "its issue is yet to be reopened, after the revert")
    elif not issue.seen.is_wanted:
        _drop(txn, issue, stages)
    elif stage.state is State.OPEN and issue.rival:
        _stand_aside(txn, issue, stages)
    elif stage.state is State.OPEN:
        await _carry_on(txn, issue, stages)


def _drop(txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]) -> None:
    stage = chains.current(stages)
    # A commit that says "Fixes #7" closes the issue before its lander has reported.
    is_landing = stage.terms.stage is Stage.INTEGRATE and issue.seen.is_closed_by_a_commit
    if pushes.unconfirmed(stage) or (is_landing and _is_running(txn, stage)):
        _hold(txn, stage, None if is_landing else "its issue is closed, or has lost its label")
        return
    txn.update(issue, is_dropped=True)
    unfinished = [it for it in stages if it.resident]
    for it in unfinished:
        graph.stop_waiting(txn, it)
    for it in unfinished:
        leases.cancel(txn, txn.latest(it), GITHUB)


def _stand_aside(txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]) -> None:
    why = (
        f"seat {issue.rival} has taken its issue. If that seat is gone, delete its comment on "
        f"{issue.seen.url}"
    )
    stage = chains.current(stages)
    if (lease := txn.model[Backlog].lease_of.get(stage.id)) and not pushes.unconfirmed(stage):
        leases.take(txn, lease, Ending.REVOKED, GITHUB)
    for it in stages if issue.is_asked else ():
        if it.resident and it.hold is HoldKind.APPROVAL:
            lifecycle.hold(txn, txn.latest(it), Held(it.id, GITHUB, HoldKind.ISSUE, why))
    txn.ensure(issue, is_asked=False)
    _hold(txn, stage, why)


async def _carry_on(txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]) -> None:
    if issue.is_asked and (sponsor := next((it.sponsor for it in stages if it.sponsor), None)):
        issue = txn.update(issue, cleared=issue.applied, is_asked=False)
        stages = [txn.ensure(it, sponsor=sponsor) for it in stages]
    latest = issue.seen.wording.digest
    if _is_running(txn, stage := chains.current(stages)):
        if issue.applied == issue.cleared == latest:
            _hold(txn, stage, _obstacle(issue))
        else:
            _hold(txn, stage, "its issue was edited, which takes effect when this run ends")
        return
    # While members are being asked, the text stays put, so that they approve what they were shown.
    if issue.applied != latest and (issue.cleared == latest or not issue.is_asked):
        await _reword(txn, issue, stages)
        issue, stages = txn.update(issue, applied=latest), [*map(txn.latest, stages)]
    if issue.cleared != issue.applied:
        _ask_for_approval(txn, issue, stages)
        return
    if issue.is_asked:
        txn.update(issue, is_asked=False)
        await approvals.admit(txn, stages[-1], GITHUB)
    _hold(txn, chains.current(stages), _obstacle(issue))


async def _reword(txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]) -> None:
    """Work that was written to the old text goes back to its author."""
    wording, stage = issue.seen.wording, chains.current(stages)
    if (stage.title, stage.body) == (wording.title, wording.body):
        return
    for it in stages:
        wanted = replace(it, title=wording.title, body=wording.body)
        editing.revise(txn, it, wanted, GITHUB, relinked=False)
    if verdicts.since_author(stage, stages):
        if stage.hold is not None and (stage.hold.is_escalation or stage.hold is HoldKind.ISSUE):
            lifecycle.hold(txn, stage, Held(stage.id, GITHUB, HoldKind.ISSUE, "its issue changed"))
            lifecycle.release(txn, txn.latest(stage), GITHUB)
        stage = handover.record(txn, stage, GITHUB, Ending.CHANGES, Evidence(notes=_EDITED))
        await verdicts.send_back(txn, stage, [*map(txn.latest, stages)], GITHUB, _EDITED)


def _ask_for_approval(txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]) -> None:
    free = [it for it in stages if it.resident and it.hold in (None, HoldKind.ISSUE)]
    what = "has been edited since it was" if issue.cleared else "has text that is yet to be"
    why = plain(say("its issue, {}, {} approved", issue.seen.url, what))
    for it in free:
        lifecycle.hold(txn, it, Held(it.id, GITHUB, HoldKind.APPROVAL, why))
    if free and not issue.is_asked:
        txn.update(issue, is_asked=True)
        for it in stages:
            txn.ensure(it, sponsor=None)
        escalation.ask(txn, txn.latest(free[-1]))


def _obstacle(issue: FollowedIssue) -> str | None:
    if blockers := issue.seen.blockers:
        more = ", and more" * (len(blockers) > _BLOCKERS_NAMED)
        return f"its issue is blocked by {', '.join(blockers[:_BLOCKERS_NAMED])}{more}"
    if issue.seen.pause:
        return f"its issue {issue.seen.pause}"
    if issue.is_won:
        return None
    if issue.refusal:
        return f"its issue cannot be claimed, since GitHub refuses the comment: {issue.refusal}"
    return "its issue is yet to be claimed on GitHub, which is done as its turn nears"


def _hold(txn: Transaction, stage: Task, why: str | None) -> None:
    """Anybody else's hold stands. When that ends, the step comes back here."""
    if not (stage := txn.latest(stage)).resident or stage.hold not in (None, HoldKind.ISSUE):
        return
    if why and why != stage.hold_reason:
        lifecycle.hold(txn, stage, Held(stage.id, GITHUB, HoldKind.ISSUE, why))
    elif stage.hold and not why:
        lifecycle.release(txn, stage, GITHUB)


def _is_running(txn: Transaction, stage: Task) -> bool:
    return stage.id in txn.model[Backlog].lease_of or pushes.is_under_way(txn, stage)
